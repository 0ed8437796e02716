//! Detects whether a file is still being written, as opposed to just lacking its final LF.

use std::fs::{File, Metadata};

use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_getfl};

use crate::linux::has_writer;

/// If writers cannot be detected, a file counts as finished once it is unchanged for this long.
const QUIET_TIME: Duration = Duration::from_secs(2);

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
