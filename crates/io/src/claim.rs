//! A temporary file or directory that cannot outlive its run for long.
//!
//! Its owner removes it on any failure or signal. The owner also holds a lock on it, which the
//! kernel drops even on SIGKILL, so that a later run can tell a leftover from a live one.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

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
    handle: File,
}

impl Claim {
    /// Creates `path`, in place of any leftover. Fails with `WouldBlock` if a live run holds it.
    pub fn new(path: PathBuf, kind: Kind) -> io::Result<Claim> {
        let mut temporaries = temporaries();
        let handle = match create(&path, kind) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                remove_leftover(&path)?;
                create(&path, kind)?
            }
            created => created?,
        };
        lock(&handle, &path)?;
        temporaries.push(path.clone());
        Ok(Claim { path, handle })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file or directory.
    pub fn handle(&self) -> &File {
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

fn create(path: &Path, kind: Kind) -> io::Result<File> {
    match kind {
        Kind::File(mode) => OpenOptions::new().write(true).create_new(true).mode(mode).open(path),
        Kind::Directory(mode) => {
            DirBuilder::new().mode(mode).create(path)?;
            open_for_locking(path)
        }
    }
}

fn open_for_locking(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn lock(handle: &File, path: &Path) -> io::Result<()> {
    // A file system without locks loses only the guard against a second run.
    let is_held = matches!(handle.try_lock(), Err(TryLockError::WouldBlock));
    // Another run may have taken the path for a leftover before we locked it.
    let ours = handle.metadata()?.ino();
    if is_held || !fs::symlink_metadata(path).is_ok_and(|named| named.ino() == ours) {
        return Err(ErrorKind::WouldBlock.into());
    }
    Ok(())
}

/// Removes `path` unless a live run holds it.
pub fn remove_leftover(path: &Path) -> io::Result<()> {
    let handle = open_for_locking(path)?;
    lock(&handle, path)?;
    remove(path)
}
