//! Where in the input a block's bytes come from, and how they divide into lines.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};

use mrtools_record::scan::csv::{QuoteScanner, declared_separator};
use mrtools_record::scan::{Lines, MIN_HOLE, count_lines, leading_nuls};
use mrtools_record::{Context, Error, Result, Span, Text};

use super::file::Input;
use super::snapshot::OpenFile;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A block's position in its input, and what was found while reading it.
pub struct BlockPosition<'a> {
    pub input: &'a Input,
    /// The block's number among all blocks of the run.
    pub number: u64,
    /// The index in the block's text at which its lines start. The byte before it is an LF.
    pub start: usize,
    /// The offset of that byte in the input, after decoding.
    pub offset: u64,
    pub lines_before: LinesBefore,
    /// What is known of the quotes, if the input is CSV.
    pub quotes: QuoteScanner,
    /// Whether reading stopped in the last line because that is too long.
    pub is_cut_short: bool,
    pub hole: Hole,
    /// How many NULs were dropped from the end of the input.
    pub trailing_nuls: u64,
}

/// A run of NULs before one of a block's lines, left out of its text since it may be gigabytes
/// long.
#[derive(Clone, Copy)]
pub struct Hole {
    /// The index in the text at which they were taken out.
    pub at: usize,
    pub len: u64,
}

/// How many lines of the input come before a block.
pub enum LinesBefore {
    Counted(u64),
    /// Not counted yet. They are counted in this file only if an error message needs a line number.
    In(OpenFile),
}

impl<'a> BlockPosition<'a> {
    pub fn new(
        input: &'a Input,
        number: u64,
        start: usize,
        offset: u64,
        lines_before: LinesBefore,
    ) -> Self {
        BlockPosition {
            input,
            number,
            start,
            offset,
            lines_before,
            quotes: QuoteScanner::new(start),
            is_cut_short: false,
            hole: Hole { at: start, len: 0 },
            trailing_nuls: 0,
        }
    }

    /// The offset in the input of the byte at `index` in the block's text.
    pub fn offset_of(&self, index: u32) -> u64 {
        let hole = if index as usize > self.hole.at { self.hole.len } else { 0 };
        self.offset + hole + u64::from(index) - self.start as u64
    }

    /// Removes all but `MIN_HOLE` leading NULs from the unfinished line at `line_start`, and
    /// records them in `hole`.
    pub fn shorten_hole(&mut self, text: &mut Text, line_start: usize) {
        let excess = leading_nuls(&(**text)[line_start..]).saturating_sub(MIN_HOLE);
        if excess > 0 {
            text.copy_within(line_start + excess.., line_start);
            text.truncate(text.len() - excess);
            self.hole = Hole { at: line_start, len: self.hole.len + excess as u64 };
        }
    }

    /// Finds the block's lines. A CSV record with LFs in quotes is one line.
    pub fn index(&self, text: &mut Text, lines: &mut Lines) {
        lines.index(text, self.start);
        lines.join_at(&self.quotes.quoted_newlines);
    }

    /// Removes the input's preamble and any repeats of its header, and returns the number of lines
    /// removed. Repeats of a one-column header are kept, since a value could equal it.
    pub fn drop_headers(&self, text: &mut Text, lines: &mut Lines) -> Result<usize> {
        let Some(preamble) = self.input.preamble.get().filter(|preamble| preamble.end > 0) else {
            return Ok(0);
        };
        let repeatable = preamble.header.as_ref().filter(|header| header.has_several_columns());
        let mut reordered = None;
        let count = lines.remove(text, |text, line: Span| {
            self.offset_of(line.start) < preamble.end
                || (preamble.has_separator_line && declared_separator(&text[line]).is_some())
                || repeatable.is_some_and(|header| {
                    let is_header = header.is_repeated_by(&text[line]);
                    if is_header && header.line != text[line] {
                        reordered.get_or_insert(line);
                    }
                    is_header
                })
        });
        let why = "the header comes again in another order, letter case or separator; name the files as arguments instead of joining them with cat";
        reordered.map_or(Ok(count), |line| Err(self.error(text, line.start as usize, why)))
    }

    /// An error about the line that starts at `index` in the block's text.
    pub fn error(&self, text: &Text, index: usize, message: impl Display) -> Error {
        let within = count_lines(&text.padded().with_padding()[self.start..index]);
        let before = match &self.lines_before {
            LinesBefore::Counted(count) => Ok(*count),
            LinesBefore::In(file) => {
                lines_in(file, self.offset).context(|| self.input.cannot_read())
            }
        };
        match before {
            Ok(before) => {
                Error::new(format_args!("{}:{}: {message}", self.input.name(), before + within + 1))
            }
            Err(error) => error,
        }
    }

    /// Terminates the block's last line, at the end of the input or where reading was cut short.
    /// Trailing NULs are dropped, unless there are more than `max_line`, which counts as an
    /// overlong line.
    pub fn end_last_line(&mut self, text: &mut Text, max_line: usize) -> Result<()> {
        let last_start = memchr::memrchr(b'\n', text).map_or(0, |newline| newline + 1);
        let nuls = leading_nuls(&(**text)[last_start..]);
        if nuls >= MIN_HOLE && last_start + nuls == text.len() {
            let taken_out = if self.hole.at == last_start { self.hole.len } else { 0 };
            self.is_cut_short |= taken_out + nuls as u64 > max_line as u64;
            if !self.is_cut_short {
                self.trailing_nuls = nuls as u64;
                text.truncate(last_start);
            }
        }
        end_last_line(text, self.start, self.offset == 0)
            .map_err(|why| self.error(text, self.start, why))
    }
}

/// Gives the last line an LF if it lacks one. Refuses an input whose lines end in CR alone.
pub fn end_last_line(
    text: &mut Text,
    start: usize,
    is_first_block: bool,
) -> Result<(), &'static str> {
    let last_start = memchr::memrchr(b'\n', text).map_or(0, |newline| newline + 1);
    let last = &(**text)[last_start..];
    if is_first_block && last_start == start && last.trim_ascii_end().contains(&b'\r') {
        return Err(
            "lines seem to end in CR (carriage return) alone; convert them with tr '\\r' '\\n'",
        );
    }
    if last.chunks(BOM.len()).all(|chunk| chunk == BOM) {
        // A BOM with nothing after it is an empty file, not an empty line.
        text.truncate(last_start);
    } else {
        text.push(b'\n');
    }
    Ok(())
}

/// Counts the lines in the first `length` bytes of `file`.
fn lines_in(file: &OpenFile, length: u64) -> std::io::Result<u64> {
    let mut reader = BufReader::with_capacity(256 << 10, file.reader_at(0).take(length));
    let mut count = 0;
    while let piece @ [_, ..] = reader.fill_buf()? {
        count += count_lines(piece);
        let len = piece.len();
        reader.consume(len);
    }
    Ok(count)
}
