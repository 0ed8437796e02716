//! Resolves a destination to a file and, where possible, stages it under a temporary name nearby.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrtools_record::show;
use rustix::fs::{Access, Mode, OFlags, openat};
use walkdir::WalkDir;

use super::access::{PRIVATE, open_to_readers, take_access, take_access_of_parts};
use super::names::{PREVIEW, STAGED, SUCCESS, is_temporary, is_written_by_jobs, part_name};
use crate::descriptor::{duplicate, identity, is_pipe, is_stdout, parent_of};
use crate::locked_temp::{LockedTempPath, TempKind, clear_leftovers};
use crate::{Input, linux};

/// The open file behind an output: staged and renamed on success, or else written directly.
pub struct Target {
    pub file: Arc<File>,
    /// The hidden temporary file or directory, and its final path. `None` if written directly.
    staging: Option<(LockedTempPath, PathBuf)>,
    is_directory: bool,
    overwrites: bool,
}

impl Target {
    pub fn of_file(file: impl Into<Arc<File>>) -> Target {
        Target { file: file.into(), staging: None, is_directory: false, overwrites: false }
    }

    pub fn stdout() -> io::Result<Target> {
        duplicate(io::stdout()).map(Target::of_file)
    }

    /// Opens a file output. If `is_private`, only its owner may read it until
    /// [`Target::open_to_readers`] is called.
    pub fn file(path: &Path, is_private: bool) -> io::Result<Target> {
        let old = match fs::metadata(path) {
            Ok(old) => Some(old),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        match (follow_links(path), old) {
            (Some(place), None) => Target::replacing(place, None, is_private),
            (Some(place), Some(old)) if old.is_file() => {
                Target::replacing(place, Some(old), is_private)
            }
            (_, old) => Target::direct(path, old),
        }
    }

    /// Stages a file that will be renamed to `place`. `old` describes any file that is there now.
    fn replacing(place: PathBuf, old: Option<Metadata>, is_private: bool) -> io::Result<Target> {
        if place.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(ErrorKind::IsADirectory.into());
        }
        if old.is_some() {
            // A rename would get round the file's write protection.
            rustix::fs::access(&place, Access::WRITE_OK)?;
        }
        clear_leftovers_beside(&place);
        let temp = if is_private {
            stage(&place, STAGED, TempKind::File(PRIVATE))?
        } else {
            stage_file(&place, STAGED, old)?
        };
        let file = Arc::clone(temp.handle());
        Ok(Target { staging: Some((temp, place)), ..Target::of_file(file) })
    }

    /// Opens a device, a pipe or an open descriptor, to be written directly.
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
        // Missing parent directories are created only on success, so stage in the nearest existing
        // ancestor.
        let has_parent = |path: &&Path| parent_of(path).exists();
        let sibling = place.ancestors().find(has_parent).filter(|sibling| *sibling != place);
        let sibling =
            sibling.map_or(place.clone(), |sibling| sibling.with_file_name(hashed(&place)));
        let old = replaceable(&place, overwrites)?;
        clear_leftovers_beside(&sibling);
        let temp = stage(
            &sibling,
            STAGED,
            TempKind::Directory(if old.is_some() { 0o700 } else { 0o777 }),
        )?;
        if let Some(old) = old {
            if old.dev() != temp.handle().metadata()?.dev() {
                return Err(io::Error::other(
                    "it is a mount point, which --overwrite cannot replace; name a directory in it",
                ));
            }
            temp.check_exchange()?;
            // It stays private until its files have the modes of the old ones.
            take_access(temp.handle(), &old)?;
            temp.handle().set_permissions(fs::Permissions::from_mode(old.mode() & !0o077))?;
        }
        File::create_new(temp.path().join(SUCCESS))?;
        let part = File::create_new(temp.path().join(part_name(0)))?;
        Ok(Target {
            file: part.into(),
            staging: Some((temp, place)),
            is_directory: true,
            overwrites,
        })
    }

    pub fn is_staged(&self) -> bool {
        self.staging.is_some()
    }

    pub fn staged_directory(&self) -> Option<&Path> {
        self.staging.as_ref().filter(|_| self.is_directory).map(|(temp, _)| temp.path())
    }

    /// Opens one of a directory's part files for appending.
    pub fn open_part(&self, index: usize) -> io::Result<File> {
        // Open relative to the handle: without working locks, another run may have taken over the
        // name.
        let (temp, _) = self.staging.as_ref().ok_or(ErrorKind::NotADirectory)?;
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::CLOEXEC;
        Ok(openat(temp.handle(), part_name(index), flags, Mode::from_raw_mode(0o666))?.into())
    }

    pub fn open_to_readers(&self, inputs: &[Input]) -> io::Result<()> {
        self.staging.iter().try_for_each(|(_, place)| open_to_readers(&self.file, place, inputs))
    }

    pub fn preview(&self, content: &[u8]) -> io::Result<()> {
        let Some((_, place)) = &self.staging else { return Ok(()) };
        let temp = stage_file(place, PREVIEW, fs::metadata(place).ok())?;
        temp.handle().as_ref().write_all(content)?;
        temp.rename(place)
    }

    pub fn own_files(&self) -> Vec<(u64, u64)> {
        let replaced = self.staging.iter().map(|(_, place)| fs::metadata(place));
        let files = replaced.chain([self.file.metadata()]).flatten();
        files.filter(|file| file.is_file() || file.is_dir()).map(|file| identity(&file)).collect()
    }

    pub fn is_named_pipe(&self) -> bool {
        is_pipe(&self.file) && !self.file.metadata().is_ok_and(|file| is_stdout(&file))
    }

    pub fn sync(&self) -> io::Result<()> {
        let Some((temp, place)) = &self.staging else { return Ok(()) };
        if self.is_directory {
            if let Some(old) = replaceable(place, self.overwrites)? {
                take_access_of_parts(temp.path(), place)?;
                take_access(temp.handle(), &old)?;
            }
            for entry in WalkDir::new(temp.path()).min_depth(1) {
                let entry = entry?;
                if entry.file_type().is_file() || entry.file_type().is_dir() {
                    File::open(entry.path())?.sync_all()?;
                }
            }
        }
        temp.handle().sync_all()
    }

    pub fn publish(self) -> io::Result<()> {
        let Some((temp, place)) = self.staging else { return Ok(()) };
        fs::create_dir_all(parent_of(&place))?;
        if self.is_directory && replaceable(&place, self.overwrites)?.is_some() {
            temp.exchange(&place)?;
        } else {
            temp.rename(&place)?;
        }
        // The result is in place by now, and not every directory can be opened or synced.
        _ = File::open(parent_of(&place)).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

/// Returns the metadata of the existing directory at `place`, if any. Fails if it may not be
/// replaced.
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

fn stage_file(place: &Path, suffix: &str, old: Option<Metadata>) -> io::Result<LockedTempPath> {
    let temp = stage(place, suffix, TempKind::File(if old.is_some() { PRIVATE } else { 0o666 }))?;
    old.map_or(Ok(()), |old| take_access(temp.handle(), &old))?;
    Ok(temp)
}

/// The absolute path that writing to `path` would replace. `None` for what is written in place.
pub fn replaced_path(path: &Path) -> Option<PathBuf> {
    if fs::metadata(path).is_ok_and(|old| !old.is_file() && !old.is_dir()) {
        return None;
    }
    let place = std::path::absolute(follow_links(path)?).ok()?;
    place.ancestors().find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(place.strip_prefix(existing).ok()?))
    })
}

/// Follows symbolic links from `path`, even to a target that does not exist. Returns `None` for a
/// link to an open descriptor, whose file must be written to, not replaced.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut place = path.to_owned();
    while let Ok(next) = fs::read_link(&place) {
        let parent = parent_of(&place);
        if linux::is_descriptor_directory(parent) {
            return None;
        }
        place = parent.join(next);
    }
    Some(place)
}

/// Removes leftover temporary outputs of any name from the directory of `place`, since a killed run
/// may have used a different output name, such as a dated one.
fn clear_leftovers_beside(place: &Path) {
    /// Limits the scan in a directory with very many entries.
    const MOST_ENTRIES: usize = 10_000;
    clear_leftovers(parent_of(place), MOST_ENTRIES, is_temporary);
}

fn hashed(path: &Path) -> String {
    foldhash::fast::FixedState::default().hash_one(path).to_string()
}

/// Creates and locks the hidden temporary path beside `place`. The name is the same in every run,
/// so a killed run's leftover is found without a search, and two runs cannot write one output at
/// once.
fn stage(place: &Path, suffix: &str, kind: TempKind) -> io::Result<LockedTempPath> {
    let name = place.file_name().ok_or(ErrorKind::InvalidFilename)?;
    let mut dotted = OsString::from(".");
    if name.len() < 200 {
        dotted.push(name);
    } else {
        dotted.push(hashed(name.as_ref()));
    }
    dotted.push(suffix);
    LockedTempPath::new(place.with_file_name(dotted), kind).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => io::Error::other("another run is writing it"),
        _ => error,
    })
}
