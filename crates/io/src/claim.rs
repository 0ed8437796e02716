//! A temporary file or directory that cannot outlive its run for long.
//!
//! Its owner removes it on any failure or signal. The owner also holds a lock on it, which the
//! kernel drops even on SIGKILL, so that a later run can tell a leftover from a live one.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::process::{remove, temporaries};

/// What to create, with its permissions before the umask.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A file.
    File(u32),
    /// A directory.
    Directory(u32),
}

/// A locked temporary path, removed when dropped.
pub struct Claim {
    path: PathBuf,
    handle: Arc<File>,
}

impl Claim {
    /// Creates `path`, in place of any leftover. Fails with `WouldBlock` if a live run holds it.
    pub fn new(path: PathBuf, kind: Kind) -> io::Result<Claim> {
        let mut temporaries = temporaries();
        let (mut attempt, mut tries) = (create_locked(&path, kind), 0);
        // Another run that is clearing leftovers holds the lock for a moment, and may take a path that
        // we have made and not yet locked.
        while tries < 50
            && attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        {
            std::thread::sleep(Duration::from_millis(1));
            (attempt, tries) = (create_locked(&path, kind), tries + 1);
        }
        let handle = attempt?.into();
        temporaries.push(path.clone());
        Ok(Claim { path, handle })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file or directory.
    pub fn handle(&self) -> &Arc<File> {
        &self.handle
    }

    /// Gives the path its lasting name.
    pub fn rename(self, target: &Path) -> io::Result<()> {
        let mut temporaries = temporaries();
        fs::rename(&self.path, target)?;
        temporaries.retain(|path| *path != self.path);
        Ok(())
    }

    /// Swaps the path with `target` in one step, and removes what was there.
    pub fn exchange(self, target: &Path) -> io::Result<()> {
        // The old directory is about to get the claimed name, where it must not pass for a leftover.
        let old = open_for_locking(target)?;
        _ = old.try_lock();
        let swapped = {
            let _no_signal = temporaries();
            renameat_with(CWD, &self.path, CWD, target, RenameFlags::EXCHANGE)
        };
        drop(self);
        swapped.map_err(|error| match error {
            Errno::INVAL => io::Error::other("its file system cannot swap directories in one step"),
            _ => error.into(),
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut temporaries = temporaries();
        if let Some(at) = temporaries.iter().position(|path| *path == self.path) {
            // What cannot be removed now is a leftover for the next run.
            _ = remove(&temporaries.swap_remove(at));
        }
    }
}

fn create_locked(path: &Path, kind: Kind) -> io::Result<File> {
    let raced = |error: io::Error| {
        if error.kind() == ErrorKind::NotFound { ErrorKind::WouldBlock.into() } else { error }
    };
    let create = || match kind {
        Kind::File(mode) => OpenOptions::new().write(true).create_new(true).mode(mode).open(path),
        Kind::Directory(mode) => DirBuilder::new()
            .mode(mode)
            .create(path)
            .and_then(|()| open_for_locking(path).map_err(raced)),
    };
    let handle = create().or_else(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            let leftover = open_for_locking(path).map_err(raced)?;
            lock(&leftover, path)?;
            remove(path).and_then(|()| create())
        }
        _ => Err(error),
    });
    let handle = handle.map_err(|error| {
        if error.kind() == ErrorKind::AlreadyExists { ErrorKind::WouldBlock.into() } else { error }
    })?;
    lock(&handle, path).map(|_| handle)
}

fn open_for_locking(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// Returns whether it is locked. A file system without locks loses the guard against a second run.
fn lock(handle: &File, path: &Path) -> io::Result<bool> {
    let locked = handle.try_lock();
    // Another run may have taken the path for a leftover before we locked it.
    let ours = handle.metadata()?.ino();
    if matches!(locked, Err(TryLockError::WouldBlock))
        || !fs::symlink_metadata(path).is_ok_and(|named| named.ino() == ours)
    {
        return Err(ErrorKind::WouldBlock.into());
    }
    Ok(locked.is_ok())
}

/// Removes what killed runs have left in `directory`, among its `first` so many entries. It passes
/// over what is in use, is another user's, or cannot be locked.
pub fn clear_leftovers(directory: &Path, first: usize, is_claimed_name: impl Fn(&[u8]) -> bool) {
    let entries = fs::read_dir(directory).into_iter().flatten().take(first).flatten();
    for entry in entries.filter(|entry| is_claimed_name(entry.file_name().as_encoded_bytes())) {
        let path = entry.path();
        if let Ok(handle) = open_for_locking(&path)
            && lock(&handle, &path).unwrap_or(false)
        {
            _ = remove(&path);
        }
    }
}
