//! Detects whether a file is still being written, as opposed to just lacking its final LF.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_getfl, fstatfs};

/// If writers cannot be detected, a file counts as finished once it is unchanged for this long.
const QUIET_TIME: Duration = Duration::from_secs(2);

/// The magic numbers of NFS, CIFS and SMB2, which cannot see writers on other machines and may
/// refuse any lease.
const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];

/// Whether `file`, which had this metadata, has a writer or has grown since.
pub fn is_being_written(file: &File, metadata: &Metadata) -> bool {
    // A read-write descriptor means a temporary file, which was complete before it became an input.
    if fcntl_getfl(file).is_ok_and(|flags| flags.contains(OFlags::RDWR)) {
        return false;
    }
    let timeout = match has_writer(file) {
        Some(true) => return true,
        Some(false) => Duration::ZERO,
        None => {
            let age = metadata.modified().ok().and_then(|modified| modified.elapsed().ok());
            age.map_or(Duration::ZERO, |age| QUIET_TIME.saturating_sub(age))
        }
    };
    grows_within(file, metadata.len(), timeout)
}

/// Whether the file is longer than `len`, or becomes so within `timeout`.
pub fn grows_within(file: &File, len: u64, timeout: Duration) -> bool {
    let deadline = Instant::now() + timeout;
    while !file.metadata().is_ok_and(|now| now.len() > len) {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Whether any process has the file open for writing: Linux grants a read lease only if none has.
/// Returns `None` if unknown: on a network file system, or unless we are root or the file's owner.
#[allow(unsafe_code)]
fn has_writer(file: &File) -> Option<bool> {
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
