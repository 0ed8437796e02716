//! Non-blocking writes to the standard input of a child, which may never read it.

use std::os::fd::AsFd;
use std::process::ChildStdin;

use mrtools_record::{Context, Error, Result};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::activity::ChildActivity;
use crate::Sink;
use crate::cancellation::POLL_INTERVAL;
use crate::linux::widen_pipe;

/// A pipe's buffer is enlarged only after this many bytes, since Linux limits each user's total.
pub const NARROW_BYTES: u64 = 256 << 10;

/// How much of its input a child took.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputTaken {
    /// Bytes of input available to the child.
    pub offered: u64,
    /// Bytes written to the pipe before the child closed it.
    pub taken: u64,
}

/// A sink for a child's standard input. Once the child closes the pipe or exits, further bytes are
/// discarded; its exit status decides whether that is a failure.
pub struct Stdin<'a> {
    pipe: ChildStdin,
    input_taken: Mutex<InputTaken>,
    activity: &'a ChildActivity,
}

impl<'a> Stdin<'a> {
    pub fn new(pipe: ChildStdin, activity: &'a ChildActivity) -> Result<Stdin<'a>> {
        rustix::io::ioctl_fionbio(&pipe, true).context(|| "cannot write to a program")?;
        Ok(Stdin { pipe, input_taken: Mutex::default(), activity })
    }

    pub fn close(self) -> InputTaken {
        self.input_taken.into_inner()
    }
}

impl Sink for Stdin<'_> {
    fn write(&self, mut bytes: &[u8]) -> Result<()> {
        let mut input_taken = self.input_taken.lock();
        let is_open = input_taken.taken == input_taken.offered;
        input_taken.offered += bytes.len() as u64;
        while !self.activity.is_cancelled() {
            if !is_open || bytes.is_empty() || self.activity.has_ended() {
                return Ok(());
            }
            match rustix::io::write(&self.pipe, bytes) {
                Ok(count) => {
                    if (input_taken.taken..input_taken.taken + count as u64).contains(&NARROW_BYTES)
                    {
                        widen_pipe(self.pipe.as_fd());
                    }
                    input_taken.taken += count as u64;
                    bytes = &bytes[count..];
                    self.activity.note();
                }
                Err(Errno::AGAIN | Errno::INTR) => {
                    let timeout = Timespec::try_from(POLL_INTERVAL).ok();
                    _ = poll(&mut [PollFd::new(&self.pipe, PollFlags::OUT)], timeout.as_ref());
                }
                Err(Errno::PIPE) => return Ok(()),
                Err(error) => return Err(error).context(|| "cannot write to a program"),
            }
        }
        Err(Error::Cancelled)
    }
}
