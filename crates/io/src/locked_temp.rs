//! A temporary file or directory, locked while in use and removed on drop.
//!
//! The owner removes it on any failure or signal. The kernel releases the lock even on SIGKILL, so
//! a later run can tell a leftover from a path in use. Locks may be unsupported, or invisible to
//! other machines, so before publishing a path we check that it is still the file we created.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::descriptor::identity;
use crate::linux;
use crate::process::{remove, temporaries};

/// What to create, with its permissions before the umask.
#[derive(Clone, Copy)]
pub enum TempKind {
    /// A file.
    File(u32),
    /// A directory.
    Directory(u32),
}

/// A locked temporary path, removed when dropped.
pub struct LockedTempPath {
    path: PathBuf,
    handle: Arc<File>,
}

impl LockedTempPath {
    /// Creates and locks `path`, replacing any leftover. Fails with `WouldBlock` if a live run
    /// holds it. If `path` exists and locks are unsupported, creates a unique name beside it
    /// instead.
    pub fn new(path: PathBuf, kind: TempKind) -> io::Result<LockedTempPath> {
        let mut temporaries = temporaries();
        let mut attempt = create_locked(&path, kind);
        // Retry: another run that is clearing leftovers holds the lock briefly, and may remove a
        // path that we have created but not yet locked.
        for _ in 0..50 {
            if attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                std::thread::sleep(Duration::from_millis(1));
                attempt = create_locked(&path, kind);
            }
        }
        let (path, handle) = attempt?;
        temporaries.push(path.clone());
        Ok(LockedTempPath { path, handle: handle.into() })
    }

    /// The current path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file or directory.
    pub fn handle(&self) -> &Arc<File> {
        &self.handle
    }

    /// Renames the path to `target`, after which it is no longer removed on drop.
    pub fn rename(mut self, target: &Path) -> io::Result<()> {
        self.make_private()?;
        let mut temporaries = temporaries();
        fs::rename(&self.path, target)?;
        temporaries.retain(|path| *path != self.path);
        Ok(())
    }

    /// Atomically swaps the directory with `target`, and removes the old contents of `target`.
    pub fn exchange(mut self, target: &Path) -> io::Result<()> {
        self.make_private()?;
        // Lock the old directory, so that it is not mistaken for a leftover once it has the
        // temporary name.
        let old = open_for_locking(target)?;
        _ = old.try_lock();
        let _no_signal = temporaries();
        swap(&self.path, target)?;
        self.handle = old.into();
        Ok(())
    }

    /// Fails if the directory's file system could not do [`LockedTempPath::exchange`].
    pub fn check_exchange(&self) -> io::Result<()> {
        let [one, other] = ["one", "other"].map(|name| self.path.join(name));
        fs::create_dir(&one)?;
        fs::create_dir(&other)?;
        swap(&one, &other)?;
        fs::remove_dir(one)?;
        fs::remove_dir(other)
    }

    /// Renames the path to a unique name. Fails if another run has replaced the file.
    fn make_private(&mut self) -> io::Result<()> {
        let replaced = || io::Error::other("another run has taken its temporary file");
        let mut temporaries = temporaries();
        if !is_at(&self.handle, &self.path) {
            return Err(replaced());
        }
        let private = unique_beside(&self.path);
        fs::rename(&self.path, &private)?;
        temporaries.retain(|path| *path != self.path);
        temporaries.push(private.clone());
        self.path = private;
        if is_at(&self.handle, &self.path) { Ok(()) } else { Err(replaced()) }
    }
}

impl Drop for LockedTempPath {
    fn drop(&mut self) {
        let mut temporaries = temporaries();
        if let Some(at) = temporaries.iter().position(|path| *path == self.path) {
            temporaries.swap_remove(at);
            if is_at(&self.handle, &self.path) {
                // What cannot be removed now is a leftover for the next run.
                _ = remove(&self.path);
            }
        }
    }
}

fn swap(one: &Path, other: &Path) -> io::Result<()> {
    linux::exchange(one, other).map_err(|error| match error.kind() {
ErrorKind::Unsupported => io::Error::other(
            "its file system cannot swap directories in one step, as --overwrite must; name a new directory, or use -o",
        ),
        _ => error,
    })
}

/// Returns a random hidden name in the same directory that ends with the file name of `path`.
fn unique_beside(path: &Path) -> PathBuf {
    let mut name = OsString::from(format!(".{:016x}", RandomState::new().hash_one(path)));
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name)
}

/// Whether `path` still names the open file `handle`.
fn is_at(handle: &File, path: &Path) -> bool {
    let [ours, named] = [handle.metadata(), fs::symlink_metadata(path)];
    ours.is_ok_and(|ours| named.is_ok_and(|named| identity(&ours) == identity(&named)))
}

/// Creates and locks `path`, or a unique name beside it. Returns the path used and its handle.
fn create_locked(path: &Path, kind: TempKind) -> io::Result<(PathBuf, File)> {
    let raced = |error: io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::AlreadyExists => ErrorKind::WouldBlock.into(),
        _ => error,
    };
    let create = |path: &Path| {
        let handle = match kind {
            TempKind::File(mode) => {
                OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?
            }
            TempKind::Directory(mode) => {
                DirBuilder::new().mode(mode).create(path)?;
                open_for_locking(path).map_err(raced)?
            }
        };
        lock(&handle, path).map(|_| (path.to_owned(), handle))
    };
    match create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_cleared = remove_if_abandoned(path).map_err(raced)?;
            if is_cleared { create(path).map_err(raced) } else { create(&unique_beside(path)) }
        }
        created => created,
    }
}

/// Opens `path` for writing, which NFS requires for a lock, or else (as for a directory) read-only.
fn open_for_locking(path: &Path) -> io::Result<File> {
    let open = |writes: bool| {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        OpenOptions::new().read(!writes).write(writes).custom_flags(flags).open(path)
    };
    open(true).or_else(|_| open(false))
}

/// Tries to lock `handle`. Returns false if the file system has no locks, and fails with
/// `WouldBlock` if another run holds the lock or has removed `path`.
fn lock(handle: &File, path: &Path) -> io::Result<bool> {
    let locked = handle.try_lock();
    // Another run may have removed the path as a leftover before we locked it.
    if matches!(locked, Err(TryLockError::WouldBlock)) || !is_at(handle, path) {
        return Err(ErrorKind::WouldBlock.into());
    }
    Ok(locked.is_ok())
}

/// Removes `path` if it can be locked, which shows that no run is using it. Returns false if locks
/// are unsupported.
fn remove_if_abandoned(path: &Path) -> io::Result<bool> {
    let handle = open_for_locking(path)?;
    if !lock(&handle, path)? {
        return Ok(false);
    }
    // Rename first, so that an owner whose lock we cannot see cannot publish a half-deleted
    // directory.
    let private = unique_beside(path);
    fs::rename(path, &private)?;
    remove(&private).map(|()| true)
}

/// Removes the temporary paths of killed runs, checking at most `first` entries of `directory`.
/// Skips any that are in use, belong to another user or cannot be locked.
pub fn clear_leftovers(directory: &Path, first: usize, is_temp_name: impl Fn(&[u8]) -> bool) {
    let entries = fs::read_dir(directory).into_iter().flatten().take(first).flatten();
    for entry in entries.filter(|entry| is_temp_name(entry.file_name().as_encoded_bytes())) {
        _ = remove_if_abandoned(&entry.path());
    }
}
