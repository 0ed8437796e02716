//! Finds the file behind a destination, and stages it beside its place where that is possible.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::Access;

use crate::claim::{Claim, Kind};
use crate::descriptor::{duplicate, identity};
use crate::process;

pub struct Target {
    pub file: Arc<File>,
    /// The dot file or directory being written, and the name that it is to get.
    staging: Option<(Claim, PathBuf)>,
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Target {
    pub fn stdout() -> io::Result<Target> {
        Ok(Target { file: duplicate(io::stdout())?.into(), staging: None })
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
        let claim = stage(&place, Kind::File(if old.is_some() { 0o600 } else { 0o666 }))?;
        if let Some(old) = old {
            // Only root may give a file away, and others only to a group of theirs.
            _ = fchown(claim.handle(), Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(claim.handle(), None, Some(old.gid())));
            claim.handle().set_permissions(old.permissions())?;
        }
        Ok(Target { file: claim.handle().try_clone()?.into(), staging: Some((claim, place)) })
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
        Ok(Target { file: file.into(), staging: None })
    }

    pub fn directory(path: &Path) -> io::Result<Target> {
        let place = path.components().collect::<PathBuf>();
        if fs::symlink_metadata(&place).is_ok() {
            return Err(io::Error::other("it exists already; remove it or name a new directory"));
        }
        // Missing parents are made only on success, so until then it is staged above them.
        let stands_in = |path: &&Path| parent_of(path).exists();
        let beside = place.ancestors().find(stands_in).filter(|beside| *beside != place);
        let claim = stage(
            &beside.map_or(place.clone(), |beside| beside.with_file_name(hashed(&place))),
            Kind::Directory(0o777),
        )?;
        File::create_new(claim.path().join("_SUCCESS"))?;
        let part = File::create_new(part_path(claim.path(), 0))?;
        Ok(Target { file: part.into(), staging: Some((claim, place)) })
    }

    /// Opens one of a directory's part files for appending.
    pub fn open_part(&self, index: usize) -> io::Result<File> {
        let (claim, _) = self.staging.as_ref().ok_or(ErrorKind::NotADirectory)?;
        OpenOptions::new().append(true).create(true).open(part_path(claim.path(), index))
    }

    pub fn own_files(&self) -> Vec<(u64, u64)> {
        let replaced = self.staging.iter().map(|(_, place)| fs::metadata(place));
        let files = replaced.chain([self.file.metadata()]).flatten();
        files.filter(Metadata::is_file).map(|file| identity(&file)).collect()
    }

    pub fn is_named_pipe(&self) -> bool {
        let of = |file: &File| file.metadata().ok().as_ref().map(identity);
        process::is_pipe(&self.file)
            && duplicate(io::stdout()).is_ok_and(|out| of(&out) != of(&self.file))
    }

    pub fn sync(&self) -> io::Result<()> {
        let Some((claim, _)) = &self.staging else { return Ok(()) };
        self.file.sync_all()?;
        claim.handle().sync_all()
    }

    pub fn publish(self) -> io::Result<()> {
        let Some((claim, place)) = self.staging else { return Ok(()) };
        fs::create_dir_all(parent_of(&place))?;
        claim.rename(&place)?;
        // The result is in place by now, and not every directory can be opened or synced.
        _ = File::open(parent_of(&place)).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

fn part_path(directory: &Path, index: usize) -> PathBuf {
    directory.join(format!("part-{index:05}"))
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

fn hashed(path: &Path) -> String {
    foldhash::fast::FixedState::default().hash_one(path).to_string()
}

/// Claims the dot name beside `place`. It is the same in every run, so a run finds its killed
/// predecessor's leftover without a search, and two runs cannot write one output at once.
fn stage(place: &Path, kind: Kind) -> io::Result<Claim> {
    let name = place.file_name().ok_or(ErrorKind::InvalidFilename)?;
    let mut dotted = OsString::from(".");
    if name.len() < 200 {
        dotted.push(name);
    } else {
        dotted.push(hashed(name.as_ref()));
    }
    dotted.push(".mrtools-tmp");
    Claim::new(place.with_file_name(dotted), kind).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => io::Error::other("another run, or another option, is writing it"),
        _ => error,
    })
}
