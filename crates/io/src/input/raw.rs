//! The bytes of a stream before any decoding.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::sync::Arc;

use mrtools_record::Error;

use super::context::ReadContext;
use super::file::{Input, Opened};
use crate::cancellation::POLL_INTERVAL;
use crate::descriptor::{has_data, is_pipe};
use crate::linux::widen_pipe;

/// The longest run of NULs skipped in a pipe. A longer run may be endless, so it counts as a line.
const MAX_PIPED_NULS: u64 = 1 << 30;

impl Opened {
    /// How many NULs before a line are skipped without counting towards its length.
    pub(super) fn max_nuls(&self) -> u64 {
        match self {
            Opened::File(_) => u64::MAX,
            Opened::Live(pipe) if is_pipe(pipe) => MAX_PIPED_NULS,
            Opened::Live(_) => 0,
        }
    }
}

/// A reader of an input's undecoded bytes, which counts them and names the input in errors.
pub struct RawReader<'a> {
    input: &'a Input,
    opened: Opened,
    offset: u64,
    context: Arc<ReadContext<'a>>,
}

impl<'a> RawReader<'a> {
    pub(super) fn new(
        input: &'a Input,
        opened: &Opened,
        context: Arc<ReadContext<'a>>,
    ) -> RawReader<'a> {
        if let Opened::Live(pipe) = opened {
            widen_pipe(pipe.as_fd());
        }
        RawReader { input, opened: opened.clone(), offset: 0, context }
    }

    fn read_live(&self, mut pipe: &File, buffer: &mut [u8]) -> io::Result<usize> {
        let is_cancelled = || self.context.resources.cancellation.is_cancelled();
        loop {
            // An idle `tail -f` must not keep us from ending when another thread has failed.
            let read = if has_data(pipe, POLL_INTERVAL) {
                pipe.read(buffer)
            } else {
                Err(ErrorKind::WouldBlock.into())
            };
            match read {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                // The writer may have stopped because it failed, so this is not a clean end of
                // file.
                Ok(0) if is_cancelled() => {}
                read => return read,
            }
            if is_cancelled() {
                return Err(io::Error::other(Error::Cancelled));
            }
        }
    }
}

impl Read for RawReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match &self.opened {
            Opened::File(file) => file.read_at(buffer, self.offset),
            Opened::Live(pipe) => self.read_live(pipe, buffer),
        };
        let count = read.map_err(|error| {
            io::Error::other(Error::from_io(error, || self.input.cannot_read()))
        })?;
        self.offset += count as u64;
        self.context.count_read(count);
        Ok(count)
    }
}
