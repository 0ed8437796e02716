//! Buffers a child's output into whole lines.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};

use mrtools_record::{Context, Result, Text};

use super::stdin::NARROW_BYTES;
use crate::linux::widen_pipe;

/// A line-buffered reader of a child's standard output or standard error.
pub struct LineReader {
    /// `None` after end of file.
    pub pipe: Option<File>,
    /// The start of a line whose end has not been read.
    pub unfinished: Text,
    /// Set if a lone CR also ends a line.
    line_ends: Option<LineEnds>,
    /// Total bytes read from the pipe.
    read: u64,
}

impl LineReader {
    pub fn new(pipe: Option<impl Into<OwnedFd>>, cr_ends_line: bool) -> LineReader {
        let pipe = pipe.map(|pipe| pipe.into().into());
        let line_ends = cr_ends_line.then(LineEnds::default);
        LineReader { pipe, unfinished: Text::default(), line_ends, read: 0 }
    }

    /// Whether enough has been read that the pipe's buffer has been enlarged.
    pub fn is_wide(&self) -> bool {
        self.read > NARROW_BYTES
    }

    /// Reads once and passes any completed lines to `take`. Returns the number of bytes read.
    pub fn read(&mut self, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<usize> {
        let (Some(pipe), text) = (&mut self.pipe, &mut self.unfinished) else { return Ok(0) };
        // Reads start small, to avoid zeroing a large buffer for a short task.
        let start = text.len();
        let room = self.read.clamp(8 << 10, 256 << 10) as usize;
        let new = &mut text.spare(room)[..room];
        let count = match pipe.read(new) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(0),
            read => read.context(|| "cannot read from a program")?,
        };
        if (self.read..self.read + count as u64).contains(&NARROW_BYTES) {
            widen_pipe(pipe.as_fd());
        }
        self.read += count as u64;
        let kept = self.line_ends.as_mut().map_or(count, |ends| ends.unify(&mut new[..count]));
        text.advance(kept);
        if count == 0 {
            self.pipe = None;
            if !text.is_empty() {
                text.push(b'\n');
            }
        }
        if let Some(newline) = memchr::memrchr(b'\n', &(**text)[start..]) {
            let whole = start + newline + 1;
            take(&(**text)[..whole])?;
            text.copy_within(whole.., 0);
            text.truncate(text.len() - whole);
        }
        Ok(count)
    }

    /// Passes any unfinished line to `take`, with an LF appended.
    pub fn cut_line(&mut self, take: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
        let mut line = std::mem::take(&mut self.unfinished);
        line.push(b'\n');
        if line.len() > 1 { take(&line) } else { Ok(()) }
    }
}

/// Normalizes line endings by Hadoop's rule: LF, CRLF and a lone CR each end a line.
#[derive(Default)]
struct LineEnds {
    follows_cr: bool,
}

impl LineEnds {
    /// Converts the line endings in the next chunk to LF, in place. Returns the chunk's new length.
    fn unify(&mut self, bytes: &mut [u8]) -> usize {
        if !self.follows_cr && memchr::memchr(b'\r', bytes).is_none() {
            return bytes.len();
        }
        let mut kept = 0;
        for at in 0..bytes.len() {
            let byte = bytes[at];
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.follows_cr && byte == b'\n'));
            self.follows_cr = byte == b'\r';
        }
        kept
    }
}
