//! Helpers for file descriptors, file identity and parent directories.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::io::Errno;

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

/// Whether another process may be reading or writing the other end.
pub fn is_pipe(file: impl AsFd) -> bool {
    let kind = rustix::fs::fstat(file).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

/// Waits up to `within` for `file` to be readable, and returns whether it is. A `poll` error counts
/// as readable, leaving the read to report it.
pub fn has_data(file: &File, within: Duration) -> bool {
    let timeout = Timespec::try_from(within).unwrap_or_default();
    poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&timeout)) != Ok(0)
}

/// As `write_all`, but it also waits for a pipe that our parent made non-blocking.
pub fn write_fully(file: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(file, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&file, PollFlags::OUT)], None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
