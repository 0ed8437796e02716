//! Where in the input a block's bytes come from.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use mrtools_record::{Context, Error, Result, Text};

use super::Input;

/// The place of a block.
#[derive(Clone)]
pub struct Place<'a> {
    pub input: &'a Input,
    /// The block's number among all blocks of the run.
    pub number: u64,
    /// The index in the block's text at which its lines start. Never 0.
    pub start: usize,
    /// The offset of that byte in the input, after decoding.
    pub offset: u64,
    pub lines_before: LinesBefore,
}

/// How many lines of the input come before a block.
#[derive(Clone)]
pub enum LinesBefore {
    Counted(u64),
    /// They are counted only if a message needs it: in this file, from this position on.
    In(Arc<File>, u64),
}

impl Place<'_> {
    /// The input's name and the number of the block's line at `index`.
    fn locate(&self, index: usize) -> Result<String> {
        let before = match &self.lines_before {
            LinesBefore::Counted(count) => *count,
            LinesBefore::In(file, origin) => {
                count_lines(file, *origin, self.offset).context(|| self.input.cannot_read())?
            }
        };
        Ok(format!("{}:{}", self.input.name(), before + index as u64 + 1))
    }

    /// An error about the block's line at `index`.
    pub fn error(&self, index: usize, message: impl std::fmt::Display) -> Error {
        match self.locate(index) {
            Ok(location) => Error::new(format_args!("{location}: {message}")),
            Err(error) => error,
        }
    }

    /// Ends the input's last line, which has no LF. Refuses an input whose lines end in CR alone.
    pub fn ends_without_newline(&self, text: &mut Text) -> Result<()> {
        let lines = &(**text)[self.start..];
        let is_all_of_input = self.offset == 0 && !lines.contains(&b'\n');
        if is_all_of_input && lines.trim_ascii_end().contains(&b'\r') {
            return Err(self.error(0, CR_REMEDY));
        }
        match text.strip_suffix("\n\u{feff}".as_bytes()) {
            // A BOM with nothing after it is an empty file, not an empty line.
            Some(before) => text.truncate(before.len() + 1),
            None => text.push(b'\n'),
        }
        Ok(())
    }
}

const CR_REMEDY: &str =
    "lines seem to end in CR (carriage return) alone; convert them with tr '\\r' '\\n'";

fn count_lines(file: &File, origin: u64, length: u64) -> std::io::Result<u64> {
    const STEP: u64 = 256 << 10;
    let mut buffer = vec![0; STEP as usize];
    let mut count = 0;
    for done in (0..length).step_by(STEP as usize) {
        let piece = &mut buffer[..STEP.min(length - done) as usize];
        file.read_exact_at(piece, origin + done)?;
        count += memchr::memchr_iter(b'\n', piece).count() as u64;
    }
    Ok(count)
}
