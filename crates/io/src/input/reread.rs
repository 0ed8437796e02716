//! Support for reading an input more than once.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use mrtools_record::scan::{count_lines, leading_nuls};
use mrtools_record::{Context, Result, fail};

use super::encoding::is_encoded;
use super::file::{Input, Opened};
use super::plan::{LINE_MARGIN, too_long};
use crate::Resources;
use crate::spill::cannot_spill;

impl Input {
    /// Returns the input as a file that can be split and reread. A pipe is first copied to the
    /// spill directory.
    pub fn rereadable(&self, max_line: usize, resources: &Resources) -> Result<Input> {
        if !self.is_live() {
            return Ok(self.clone());
        }
        let opened = self.open()?;
        let Opened::Live(pipe) = &opened else { unreachable!("the input is live") };
        let directory = &resources.spill_directory;
        let mut copy = tempfile::tempfile_in(directory).context(|| cannot_spill(directory))?;
        let failure = || format!("{}, or {}", self.cannot_read(), cannot_spill(directory));
        let is_whole = copy_lines(pipe, &mut copy, max_line, opened.max_nuls()).context(failure)?;
        if let Err(lines) = is_whole {
            fail!("{}:{}: {}", self.name(), lines + 1, too_long(max_line));
        }
        Ok(Input { origin: Input::of_file(&self.path, copy)?.origin, ..self.clone() })
    }

    /// Returns enough of the file's first bytes to detect its encoding.
    pub fn head(&self) -> Result<Vec<u8>> {
        Ok(self.open_file()?.head().context(|| self.cannot_read())?.bytes.to_vec())
    }

    /// Visits the raw bytes that determine the input's lines: its range, the byte before it, and
    /// the rest of a last line that extends past it.
    pub fn for_each_stored(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let file = self.open_file()?;
        let mut buffer = vec![0; 128 << 10];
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

/// Copies `from` to `to`. It stops at a line longer than `max_line`, which could otherwise fill the
/// disk, and then returns `Ok(Err(n))`, where `n` lines precede that one.
fn copy_lines(
    mut from: &File,
    to: &mut File,
    max_line: usize,
    max_nuls: u64,
) -> io::Result<Result<(), u64>> {
    let mut piece = Vec::new();
    let mut is_text = None;
    // Counts of complete lines, and of the leading NULs and other bytes of the unfinished line.
    let mut lines = 0;
    let mut nuls = 0;
    let mut unfinished = 0;
    while Read::by_ref(&mut from).take(1 << 20).read_to_end(&mut piece)? > 0 {
        if leading_nuls(&piece) == piece.len() {
            let end = to.seek(io::SeekFrom::Current(piece.len() as i64))?;
            to.set_len(end)?;
        } else {
            to.write_all(&piece)?;
        }
        if *is_text.get_or_insert_with(|| !is_encoded(&piece)) {
            let mut last = &piece[..];
            if let Some(newline) = memchr::memrchr(b'\n', &piece) {
                lines += count_lines(&piece);
                nuls = 0;
                unfinished = 0;
                last = &piece[newline + 1..];
            }
            let hole = if unfinished == 0 && nuls < max_nuls { leading_nuls(last) } else { 0 };
            nuls += hole as u64;
            unfinished += last.len() - hole;
        }
        if unfinished > max_line + LINE_MARGIN {
            return Ok(Err(lines));
        }
        piece.clear();
    }
    Ok(Ok(()))
}
