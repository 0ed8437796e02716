//! Helpers for file descriptors, file identity and parent directories.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's device and inode.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Duplicates a descriptor, such as a standard stream, as an owned `File`.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The directory that `path` is in.
pub fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether this is the file that standard output goes to.
pub fn is_stdout(file: &Metadata) -> bool {
    let stdout = duplicate(io::stdout()).and_then(|stdout| stdout.metadata());
    stdout.is_ok_and(|stdout| identity(&stdout) == identity(file))
}
