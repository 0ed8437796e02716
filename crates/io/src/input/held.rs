//! Inputs that stay the same while a task reads them more than once.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use mrtools_record::{Context, Result};

use super::{Input, LINE_MARGIN, is_encoded};
use crate::Resources;
use crate::spill::cannot_spill;

impl Input {
    /// The input as a file that can be cut and read again. A pipe is copied to the spill directory.
    pub fn rereadable(&self, max_line: usize, resources: &Resources) -> Result<Input> {
        if !self.shares_offset() && !self.is_live() {
            return Ok(self.clone());
        }
        let mut file = self.open().context(|| self.cannot_read())?;
        if self.is_live() || file.stream_position().context(|| self.cannot_read())? > 0 {
            let directory = &resources.spill_directory;
            let mut copy = tempfile::tempfile_in(directory).context(|| cannot_spill(directory))?;
            let failure = || format!("{}, or {}", self.cannot_read(), cannot_spill(directory));
            copy_lines(&file, &mut copy, max_line).context(failure)?;
            file = copy.into();
        }
        Ok(Input { held: Some(file), ..self.clone() })
    }

    /// The input with its file open, so that a rotation cannot put another in its place.
    pub fn opened(&self) -> Result<Input> {
        Ok(Input { held: Some(self.file()?), ..self.clone() })
    }

    fn file(&self) -> Result<Arc<File>> {
        self.held.clone().map_or_else(|| self.open(), Ok).context(|| self.cannot_read())
    }

    /// Enough of a file's start to tell its encoding.
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = [0; 16];
        let count = self.file()?.read_at(&mut head, 0).context(|| self.cannot_read())?;
        Ok(head[..count].into())
    }

    /// Visits the bytes on which its lines depend, as they are stored: those of its range, the
    /// one before it, and the rest of a last line that has grown past it since.
    pub fn for_each_stored(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (file, mut buffer) = (self.file()?, vec![0; 128 << 10]);
        let range = self.range.clone().unwrap_or(0..u64::MAX);
        let mut at = range.start.saturating_sub(1);
        loop {
            let count = file.read_at(&mut buffer, at).context(|| self.cannot_read())?;
            let last = range.end.saturating_sub(at + 1).min(count as u64) as usize;
            let newline = memchr::memchr(b'\n', &buffer[last..count]);
            visit(&buffer[..newline.map_or(count, |newline| last + newline + 1)])?;
            if count == 0 || newline.is_some() {
                return Ok(());
            }
            at += count as u64;
        }
    }
}

/// Stops in a line that is sure to be refused, which could otherwise fill the disk.
fn copy_lines(mut from: &File, to: &mut File, max_line: usize) -> io::Result<()> {
    let (mut piece, mut unfinished, mut is_text) = (Vec::new(), 0, None);
    while unfinished <= max_line + LINE_MARGIN
        && Read::by_ref(&mut from).take(1 << 20).read_to_end(&mut piece)? > 0
    {
        to.write_all(&piece)?;
        if *is_text.get_or_insert_with(|| !is_encoded(&piece)) {
            unfinished = memchr::memrchr(b'\n', &piece)
                .map_or(unfinished + piece.len(), |newline| piece.len() - newline - 1);
        }
        piece.clear();
    }
    Ok(())
}
