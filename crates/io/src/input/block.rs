//! A block of input lines, the unit of work that the reader gives to a stage.

use std::fmt::Display;
use std::ops::Range;

use bstr::ByteSlice;
use mrtools_record::marks::ABORT;
use mrtools_record::scan::csv::QuoteScanner;
use mrtools_record::scan::{Lines, MIN_HOLE};
use mrtools_record::{Error, Reject, Result, Span, Text, fail, show};

use super::bad::BadLineLog;
use super::file::Input;
use super::line_counts::LineCounts;
use super::plan::{ReadPlan, too_long};
use super::position::BlockPosition;
use crate::OrderedOutput;
use crate::codec::{Codec, GZIP_MAGIC};

/// Zero or more whole lines of one input.
pub struct Block<'a> {
    /// The bytes of the lines. A stage may append computed fields after them.
    pub text: &'a mut Text,
    /// The lines.
    pub lines: &'a Lines,
    /// The stage counts each line here as blank, filtered or used, unless it rejects it.
    pub counts: &'a mut LineCounts,
    /// The separator of its input, if that is CSV.
    pub csv_separator: Option<u8>,
    position: BlockPosition<'a>,
    bad_lines: &'a BadLineLog,
    /// The indexes of the rejected lines.
    rejected: Vec<usize>,
}

impl<'a> Block<'a> {
    pub(super) fn new(
        position: BlockPosition<'a>,
        text: &'a mut Text,
        lines: &'a mut Lines,
        counts: &'a mut LineCounts,
        bad_lines: &'a BadLineLog,
        plan: &ReadPlan,
    ) -> Result<Block<'a>> {
        lines.is_verbatim = plan.is_verbatim;
        position.index(text, lines);
        counts.read += lines.spans.len() as u64;
        counts.dropped_nuls += lines.dropped_nuls + position.hole.len + position.trailing_nuls;
        if !plan.is_verbatim || position.is_cut_short {
            check(&position, text, lines, plan.max_line)?;
        }
        counts.header += position.drop_headers(text, lines)? as u64;
        let csv_separator = position.input.csv_separator(plan);
        Ok(Block { text, lines, counts, csv_separator, position, bad_lines, rejected: Vec::new() })
    }

    /// The block's number. A run's blocks count from 0 without a gap.
    pub fn number(&self) -> u64 {
        self.position.number
    }

    /// The ordering key of the block's first record: the block number in the high 32 bits, leaving
    /// the low 32 for a record's index in the block.
    pub fn first_position(&self) -> u64 {
        self.number() << 32
    }

    /// The input that the block is from.
    pub fn input(&self) -> &'a Input {
        self.position.input
    }

    /// Returns a line's byte offset in its decoded input. The first line's is 0, even after a BOM.
    pub fn offset(&self, index: usize) -> u64 {
        let start = self.lines.spans[index].start;
        let offset = self.position.offset_of(start);
        let follows_bom = offset < MIN_HOLE as u64
            && self.position.offset == 0
            && !self.text.padded()[1..start as usize].contains(&b'\n');
        if follows_bom { 0 } else { offset }
    }

    /// The results of the reader's scan for CSV quotes.
    pub fn quotes(&self) -> &QuoteScanner {
        &self.position.quotes
    }

    /// Returns all the lines with their LFs as one slice, if the stored bytes can be printed as is.
    pub fn verbatim(&self) -> Option<&[u8]> {
        let printed: usize = self.lines.spans.iter().map(|line| line.len() + 1).sum();
        Some(&(**self.text)[self.position.start..]).filter(|stored| stored.len() == printed)
    }

    /// Divides the lines into batches of about `bytes` each, so that a batch's columns stay in the
    /// L1 cache. A longer line is a batch of its own.
    pub fn batches(&self, bytes: usize) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let spans = &self.lines.spans;
        let mut next = 0;
        std::iter::from_fn(move || {
            let limit = spans.get(next)?.start as usize + bytes;
            let count =
                spans[next..].partition_point(|line: &Span| line.end as usize <= limit).max(1);
            next += count;
            Some(next - count..next)
        })
    }

    /// Returns an error that names the file and line number of the line at `index`.
    pub fn error(&self, index: usize, message: impl Display) -> Error {
        self.position.error(self.text, self.lines.spans[index].start as usize, message)
    }

    /// Declares a line bad. This fails unless bad lines are being skipped.
    pub fn reject(&mut self, index: usize, reason: &str) -> Result<()> {
        self.bad_lines.admit(&self.position, self.text, self.lines.spans[index], reason)?;
        self.counts.bad += 1;
        self.rejected.push(index);
        Ok(())
    }

    /// Rejects several lines, in order and once each. Row numbers are relative to line `first`.
    pub fn reject_all(&mut self, first: usize, mut rejects: Vec<Reject>) -> Result<()> {
        rejects.sort_by_key(|reject| reject.row);
        rejects.dedup_by_key(|reject| reject.row);
        rejects.iter().try_for_each(|reject| self.reject(first + reject.row, &reject.reason))
    }

    /// Writes the rejected lines to `bad_file`, if there is one.
    pub(super) fn finish(mut self, bad_file: Option<&OrderedOutput<'_>>) -> Result<()> {
        let Some(bad_file) = bad_file else { return Ok(()) };
        self.rejected.sort_unstable();
        bad_file.write_chunk(self.number(), |out| {
            for &index in &self.rejected {
                out.text.extend_from(self.text, self.lines.spans[index]);
                out.text.end_line();
            }
            Ok(())
        })
    }
}

/// Checks for errors that are fatal under any bad-line policy: compressed data after text, an
/// earlier stage's abort line, or an overlong line.
fn check(position: &BlockPosition<'_>, text: &Text, lines: &Lines, max_line: usize) -> Result<()> {
    if !lines.has_control && text.len() <= max_line && !position.is_cut_short {
        return Ok(());
    }
    let [has_gzip, has_abort] =
        [GZIP_MAGIC, ABORT].map(|needle| lines.has_control && text.contains_str(needle));
    for &span in &lines.spans {
        let error = |message: String| Err(position.error(text, span.start as usize, message));
        // Gzip data or an abort mark can start mid-line, if the preceding text had no final LF.
        let find =
            |needle, is_near: bool| is_near.then(|| text[span].split_once_str(needle)).flatten();
        let codec = match find(GZIP_MAGIC, has_gzip) {
            Some(_) => Some(Codec::Gzip),
            None => Codec::in_place_of_line(&(**text)[span.start as usize..]),
        };
        if let Some(codec) = codec {
            let remedy = "name the files as arguments instead of joining them with cat";
            return error(format!("{} data follows text; {remedy}", codec.name()));
        }
        if let Some((_, cause)) = find(ABORT, has_abort) {
            let input = position.input.name();
            let cause = show::visible(cause);
            fail!("{input} is incomplete: an earlier stage failed ({cause})");
        }
        if span.len() > max_line || (position.is_cut_short && lines.spans.last() == Some(&span)) {
            return error(too_long(max_line));
        }
    }
    if position.is_cut_short {
        Err(position.error(text, text.len(), "the line is too long"))
    } else {
        Ok(())
    }
}
