//! Calls on files and pipes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::Path;

use rustix::fs::{
    CWD, FallocateFlags, RenameFlags, SeekFrom, fallocate, fstatfs, renameat_with, seek,
};
use rustix::io::Errno;

/// The magic numbers of NFS, CIFS and SMB2, which cannot see writers on other machines and may
/// refuse any lease.
const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];

/// Enlarges a pipe's buffer to 1 MiB, so that its reader and writer block less often.
pub fn widen_pipe(file: BorrowedFd<'_>) {
    // This fails harmlessly if `file` is not a pipe or the user's pipe buffer quota is used up.
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}

/// Starts writing the file's changed pages to disk. It does not wait, and leaves any error to the
/// next sync.
#[allow(unsafe_code)]
pub fn start_writeback(file: &File) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Frees the disk space of `range`, if the file system can.
pub fn punch_hole(file: &File, range: Range<u64>) {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    _ = fallocate(file, flags, range.start, range.end - range.start);
}

/// Returns the first offset from `offset` on that is not in a known hole, or `None` if only a hole
/// follows. It moves the file's position.
pub fn next_data(file: &File, offset: u64) -> Option<u64> {
    match seek(file, SeekFrom::Data(offset)) {
        Err(Errno::NXIO) => None,
        found => Some(found.unwrap_or(offset)),
    }
}

/// Swaps two paths in one step. Fails with `Unsupported` if their file system cannot.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).map_err(|error| match error {
        Errno::INVAL | Errno::NOSYS | Errno::NOTSUP => io::ErrorKind::Unsupported.into(),
        _ => error.into(),
    })
}

/// Whether the links in `directory` stand for open descriptors, as those behind `/dev/stdout` do.
pub fn is_descriptor_directory(directory: &Path) -> bool {
    directory.canonicalize().is_ok_and(|directory| directory.starts_with("/proc"))
}

/// Whether any process has the file open for writing: Linux grants a read lease only if none has.
/// Returns `None` if unknown: on a network file system, or unless we are root or the file's owner.
#[allow(unsafe_code)]
pub fn has_writer(file: &File) -> Option<bool> {
    /// Not in the `libc` crate.
    const F_SETSIG: libc::c_int = 10;
    if NETWORK_FILE_SYSTEMS.contains(&(fstatfs(file).ok()?.f_type as u32)) {
        return None;
    }
    let control = |command, argument: libc::c_int| {
        // SAFETY: these commands take a number, and touch none of our memory.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    };
    // Use SIGURG for a lease break: the default, SIGIO, would kill us if a writer opened the file.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) => (error.kind() == io::ErrorKind::WouldBlock).then_some(true),
    }
}
