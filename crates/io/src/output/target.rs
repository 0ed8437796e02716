//! Finds the file behind a destination, and stages it beside its place where that is possible.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrtools_record::show;
use rustix::fs::Access;
use walkdir::WalkDir;

use crate::claim::{Claim, Kind, clear_leftovers};
use crate::codec::Codec;
use crate::descriptor::{duplicate, identity};
use crate::process;

const STAGED: &str = ".mrtools-tmp";
const PREVIEW: &str = ".mrtools-preview";

pub struct Target {
    pub file: Arc<File>,
    /// The dot file or directory being written, and the name that it is to get.
    staging: Option<(Claim, PathBuf)>,
    is_directory: bool,
    overwrites: bool,
}

/// The empty file that marks a job's output directory as whole.
pub const SUCCESS: &str = "_SUCCESS";

/// The name of a part file.
pub fn part_name(index: usize) -> String {
    format!("part-{index:05}")
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Target {
    pub fn of_file(file: impl Into<Arc<File>>) -> Target {
        Target { file: file.into(), staging: None, is_directory: false, overwrites: false }
    }

    pub fn stdout() -> io::Result<Target> {
        duplicate(io::stdout()).map(Target::of_file)
    }

    pub fn file(path: &Path) -> io::Result<Target> {
        let old = match fs::metadata(path) {
            Ok(old) => Some(old),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        match (follow_links(path), old) {
            (Some(place), None) => Target::replacing(place, None),
            (Some(place), Some(old)) if old.is_file() => Target::replacing(place, Some(old)),
            (_, old) => Target::direct(path, old),
        }
    }

    fn replacing(place: PathBuf, old: Option<Metadata>) -> io::Result<Target> {
        if place.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(ErrorKind::IsADirectory.into());
        }
        if old.is_some() {
            // A rename would get round the file's write protection.
            rustix::fs::access(&place, Access::WRITE_OK)?;
        }
        clear_leftovers_beside(&place);
        let claim = stage_file(&place, STAGED, old)?;
        let file = Arc::clone(claim.handle());
        Ok(Target { staging: Some((claim, place)), ..Target::of_file(file) })
    }

    /// A device, a pipe or an open descriptor.
    fn direct(path: &Path, old: Option<Metadata>) -> io::Result<Target> {
        let wanted = old.as_ref().map(identity);
        // Opening /dev/stderr anew would not share its offset, and fails for a socket.
        let mut streams = [duplicate(io::stdout()), duplicate(io::stderr())].into_iter().flatten();
        let file =
            match streams.find(|stream| stream.metadata().ok().as_ref().map(identity) == wanted) {
                Some(stream) => stream,
                None => OpenOptions::new().append(true).open(path)?,
            };
        Ok(Target::of_file(file))
    }

    pub fn directory(path: &Path, overwrites: bool) -> io::Result<Target> {
        let mut place = path.components().collect::<PathBuf>();
        if overwrites && place.exists() {
            place = place.canonicalize()?;
        }
        // Missing parents are made only on success, so until then it is staged above them.
        let stands_in = |path: &&Path| parent_of(path).exists();
        let beside = place.ancestors().find(stands_in).filter(|beside| *beside != place);
        let beside = beside.map_or(place.clone(), |beside| beside.with_file_name(hashed(&place)));
        let old = replaceable(&place, overwrites)?;
        clear_leftovers_beside(&beside);
        let claim = stage(&beside, STAGED, Kind::Directory(0o777))?;
        old.map_or(Ok(()), |old| take_access(&claim, &old))?;
        File::create_new(claim.path().join(SUCCESS))?;
        let part = File::create_new(claim.path().join(part_name(0)))?;
        Ok(Target {
            file: part.into(),
            staging: Some((claim, place)),
            is_directory: true,
            overwrites,
        })
    }

    pub fn is_staged(&self) -> bool {
        self.staging.is_some()
    }

    pub fn staged_directory(&self) -> Option<&Path> {
        self.staging.as_ref().filter(|_| self.is_directory).map(|(claim, _)| claim.path())
    }

    /// Opens one of a directory's part files for appending.
    pub fn open_part(&self, index: usize) -> io::Result<File> {
        let directory = self.staged_directory().ok_or(ErrorKind::NotADirectory)?;
        OpenOptions::new().append(true).create(true).open(directory.join(part_name(index)))
    }

    pub fn preview(&self, content: &[u8]) -> io::Result<()> {
        let Some((_, place)) = &self.staging else { return Ok(()) };
        let claim = stage_file(place, PREVIEW, fs::metadata(place).ok())?;
        claim.handle().as_ref().write_all(content)?;
        claim.rename(place)
    }

    pub fn own_files(&self) -> Vec<(u64, u64)> {
        let replaced = self.staging.iter().map(|(_, place)| fs::metadata(place));
        let files = replaced.chain([self.file.metadata()]).flatten();
        files.filter(|file| file.is_file() || file.is_dir()).map(|file| identity(&file)).collect()
    }

    pub fn is_named_pipe(&self) -> bool {
        let of = |file: &File| file.metadata().ok().as_ref().map(identity);
        process::is_pipe(&self.file)
            && duplicate(io::stdout()).is_ok_and(|out| of(&out) != of(&self.file))
    }

    pub fn sync(&self) -> io::Result<()> {
        let Some((claim, _)) = &self.staging else { return Ok(()) };
        if self.is_directory {
            for entry in WalkDir::new(claim.path()).min_depth(1) {
                let entry = entry?;
                if entry.file_type().is_file() || entry.file_type().is_dir() {
                    File::open(entry.path())?.sync_all()?;
                }
            }
        }
        claim.handle().sync_all()
    }

    pub fn publish(self) -> io::Result<()> {
        let Some((claim, place)) = self.staging else { return Ok(()) };
        fs::create_dir_all(parent_of(&place))?;
        if self.is_directory && replaceable(&place, self.overwrites)?.is_some() {
            claim.exchange(&place)?;
        } else {
            claim.rename(&place)?;
        }
        // The result is in place by now, and not every directory can be opened or synced.
        _ = File::open(parent_of(&place)).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

/// The directory at `place`, if there is one. It is an error if that may not be replaced.
fn replaceable(place: &Path, overwrites: bool) -> io::Result<Option<Metadata>> {
    let Ok(old) = fs::symlink_metadata(place) else { return Ok(None) };
    if !overwrites {
        return Err(io::Error::other("it exists already; remove it or name a new directory"));
    }
    let refusal =
        |why| io::Error::other(format!("--overwrite replaces only a job's output, and {why}"));
    let mut is_empty = true;
    for entry in fs::read_dir(place)? {
        let entry = entry?;
        let name = entry.file_name();
        if !entry.file_type()?.is_file() || !name.to_str().is_some_and(is_written_by_jobs) {
            return Err(refusal(format!("it holds {}", show::excerpt(name.as_encoded_bytes()))));
        }
        is_empty = false;
    }
    if !is_empty && !place.join(SUCCESS).exists() {
        return Err(refusal(format!("it has no {SUCCESS}")));
    }
    Ok(Some(old))
}

/// Whether we or Hadoop, with its checksums and codecs, give this name to a file of a job's output.
fn is_written_by_jobs(name: &str) -> bool {
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    let stem = Codec::of_extension(name.as_ref()).and(name.rsplit_once('.'));
    let number = stem.map_or(name, |(stem, _)| stem).strip_prefix("part-");
    name == SUCCESS || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn stage_file(place: &Path, suffix: &str, old: Option<Metadata>) -> io::Result<Claim> {
    let claim = stage(place, suffix, Kind::File(if old.is_some() { 0o600 } else { 0o666 }))?;
    old.map_or(Ok(()), |old| take_access(&claim, &old))?;
    Ok(claim)
}

/// Gives a new file the owner and mode of the one that it is to replace.
fn take_access(claim: &Claim, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away, and others only to a group of theirs.
    _ = fchown(claim.handle(), Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(claim.handle(), None, Some(old.gid())));
    claim.handle().set_permissions(old.permissions())
}

/// Where the symbolic links from `path` end, even if nothing is there yet. `None` if they lead to
/// one of a process's descriptors, whose file must be written to and not replaced.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut place = path.to_owned();
    while let Ok(next) = fs::read_link(&place) {
        let parent = parent_of(&place);
        if parent.canonicalize().is_ok_and(|parent| parent.starts_with("/proc")) {
            return None;
        }
        place = parent.join(next);
    }
    Some(place)
}

/// The killed run may have had another name for its output, such as one with its date.
fn clear_leftovers_beside(place: &Path) {
    /// Bounds the cost to a job that is one of very many in a directory.
    const MOST_ENTRIES: usize = 10_000;
    clear_leftovers(parent_of(place), MOST_ENTRIES, |name| {
        name.starts_with(b".") && [STAGED, PREVIEW].iter().any(|end| name.ends_with(end.as_bytes()))
    });
}

fn hashed(path: &Path) -> String {
    foldhash::fast::FixedState::default().hash_one(path).to_string()
}

/// Claims the dot name beside `place`. It is the same in every run, so a run finds its killed
/// predecessor's leftover without a search, and two runs cannot write one output at once.
fn stage(place: &Path, suffix: &str, kind: Kind) -> io::Result<Claim> {
    let name = place.file_name().ok_or(ErrorKind::InvalidFilename)?;
    let mut dotted = OsString::from(".");
    if name.len() < 200 {
        dotted.push(name);
    } else {
        dotted.push(hashed(name.as_ref()));
    }
    dotted.push(suffix);
    Claim::new(place.with_file_name(dotted), kind).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => io::Error::other("another run, or another option, is writing it"),
        _ => error,
    })
}
