//! `-files` and `-archives`: builds the working directory in which programs run.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use mrtools_io::{Codec, Resources, SpillDirectory};
use mrtools_record::{Context, Result, fail, show};

use super::conf::Conf;
use super::options::Options;
use crate::paths::local_path;

/// The size limit for copying a non-executable file rather than linking to it. On a cluster every
/// shipped file is executable; a copy can be made so without changing the user's file.
const LARGEST_SCRIPT: u64 = 1 << 20;

/// A file or archive to put in the programs' working directory under `name`.
#[derive(Debug)]
pub struct Shipped {
    path: PathBuf,
    name: PathBuf,
    is_archive: bool,
}

/// Returns the files and archives to ship. Fails if two different files would get the same name.
pub fn shipped(options: &Options, conf: &Conf) -> Result<Vec<Shipped>> {
    // Hadoop stores each option in a property, so the property applies only without the option.
    let lists = |option, property| {
        let stored = conf.get(property).filter(|list| !options.has(option) && !list.is_empty());
        options.all(option).chain(stored)
    };
    let files = (lists("files", "tmpfiles").take(1))
        .chain(options.all("file"))
        .chain(lists("cacheFile", "mapreduce.job.cache.files"))
        .map(|list| (list, false));
    let archives = (lists("archives", "tmparchives").take(1))
        .chain(lists("cacheArchive", "mapreduce.job.cache.archives"))
        .map(|list| (list, true));
    let mut all: Vec<Shipped> = Vec::new();
    for (list, is_archive) in files.chain(archives) {
        for uri in list.split(',') {
            let (path, name) =
                uri.split_once('#').map_or((uri, None), |(path, name)| (path, Some(name)));
            let path = percent_encoding::percent_decode_str(local_path(path)?).decode_utf8_lossy();
            let shown = show::visible(path.as_bytes());
            let name = PathBuf::from(
                name.map(Path::new)
                    .or(Path::new(&*path).file_name().map(Path::new))
                    .unwrap_or(Path::new("")),
            );
            let path = fs::canonicalize(&*path).context(|| format!("cannot ship {shown}"))?;
            match all.iter().find(|other| other.name == name) {
                _ if name.file_name() != Some(name.as_os_str()) => {
                    fail!("cannot ship {shown}: its link needs a plain name")
                }
                Some(other) if other.path != path => {
                    fail!("cannot ship {shown}: another file is called {} too", show::path(&name))
                }
                Some(_) => {}
                None => all.push(Shipped { path, name, is_archive }),
            }
        }
    }
    Ok(all)
}

impl Shipped {
    /// Unpacks, copies or symlinks the file into `directory`.
    fn place(&self, directory: &Path) -> io::Result<()> {
        let place = directory.join(&self.name);
        let name = self.path.to_string_lossy().to_lowercase();
        let is_archive = |extensions: &[&str]| {
            self.is_archive && extensions.iter().any(|extension| name.ends_with(extension))
        };
        let file = fs::metadata(&self.path)?;
        if is_archive(&[".zip", ".jar"]) {
            Ok(zip::ZipArchive::new(File::open(&self.path)?)?.extract(place)?)
        } else if is_archive(&[".tgz", ".tar.gz"]) {
            tar::Archive::new(Codec::Gzip.decoder(File::open(&self.path)?)?).unpack(place)
        } else if is_archive(&[".tar"]) {
            tar::Archive::new(File::open(&self.path)?).unpack(place)
        } else if file.is_file()
            && file.permissions().mode() & 0o100 == 0
            && file.len() <= LARGEST_SCRIPT
        {
            fs::copy(&self.path, &place)?;
            fs::set_permissions(place, fs::Permissions::from_mode(0o700))
        } else {
            symlink(&self.path, place)
        }
    }
}

/// Creates a working directory with the shipped files, plus symlinks to everything else in the
/// current directory, which programs can see under Hadoop's local runner. Returns `None` if nothing
/// is shipped, since programs can then run in the current directory.
pub fn prepare(shipped: &[Shipped], resources: &Resources) -> Result<Option<SpillDirectory>> {
    if shipped.is_empty() {
        return Ok(None);
    }

    let directory = SpillDirectory::new(resources)?;
    for each in shipped {
        each.place(directory.path())
            .context(|| format!("cannot ship {}", show::path(&each.path)))?;
    }
    for entry in std::env::current_dir().and_then(fs::read_dir).into_iter().flatten().flatten() {
        // This fails if a shipped file has the same name, in which case the shipped file wins.
        _ = symlink(entry.path(), directory.path().join(entry.file_name()));
    }
    Ok(Some(directory))
}
