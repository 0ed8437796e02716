//! RFC 4180 CSV: finds record boundaries, and splits records into fields.

mod separator;

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};
use crate::{Padded, Span, Text};
pub use separator::{Ambiguity, declared_separator, header_separator};

/// Tracks quoting through a block, to tell which LFs end records. The quoting state cannot be known
/// in the middle of a file, so one thread runs this scan, and the fields are split in parallel.
#[derive(Clone, Default)]
pub struct QuoteScanner {
    /// The offset just past the LF of the last complete record.
    pub whole: usize,
    /// Offsets of the LFs inside quotes.
    pub quoted_newlines: Vec<u32>,
    /// Offsets of the opening quotes of malformed fields, which do not end at a closing quote. Such
    /// a field is ended with its first line, so that one stray quote does not affect later records.
    pub malformed_fields: Vec<u32>,
    /// Offsets of literal quotes, in fields that do not start with a quote.
    pub literals: Vec<u32>,
    scanned: usize,
    is_open: bool,
    /// Where the latest quoted field starts, and its latest closing quote.
    opened_at: usize,
    closed_at: usize,
    /// Start of the latest field that is known to close properly, although the scan has not reached
    /// its end.
    confirmed_at: usize,
}

impl QuoteScanner {
    /// Creates a scanner for a text whose records begin at `start`, which must follow an LF.
    pub fn new(start: usize) -> QuoteScanner {
        QuoteScanner {
            whole: start,
            scanned: start,
            closed_at: usize::MAX,
            ..QuoteScanner::default()
        }
    }

    /// Continues the scan up to `end`, which must follow an LF.
    pub fn scan(&mut self, text: &Text, end: usize, separator: u8) {
        dispatch!(Level::new(), simd => self.scan_with(simd, text.padded(), end, separator));
    }

    #[inline(always)]
    fn scan_with<S: Simd>(&mut self, simd: S, text: Padded<'_>, end: usize, separator: u8) {
        let bytes = text.with_padding();
        'windows: while self.scanned < end {
            let start = self.scanned;
            self.scanned = end.min(start + 64);
            let window = Window::load(simd, text, start);
            let inside = low_bits(end - start);
            let quotes = window.equal(b'"') & inside;
            let newlines = window.equal(b'\n') & inside;
            if quotes == 0 && !self.is_open {
                let past_last = start + 64 - newlines.leading_zeros() as usize;
                self.whole = if newlines == 0 { self.whole } else { past_last };
                continue;
            }
            let mut marks = quotes | newlines;
            while marks != 0 {
                let at = start + marks.trailing_zeros() as usize;
                if !self.pass(bytes, at, separator) {
                    self.mark_malformed(bytes);
                    continue 'windows;
                }
                marks &= marks - 1;
            }
        }
    }

    /// Processes the quote or LF at `at`. Returns false for a closing quote with more text after
    /// it.
    #[inline(always)]
    fn pass(&mut self, bytes: &[u8], at: usize, separator: u8) -> bool {
        match (bytes[at], self.is_open) {
            (b'\n', false) => self.whole = at + 1,
            (b'\n', true) => self.quoted_newlines.push(at as u32),
            // A doubled quote closes and reopens.
            (_, false) if self.closed_at == at - 1 => self.is_open = true,
            // Within a field a quote is text, as in 5" disk.
            (_, false) => {
                let before = bytes[at - 1];
                if before == separator
                    || before == b'\n'
                    || bytes[..at].ends_with("\u{feff}".as_bytes())
                {
                    self.is_open = true;
                    self.opened_at = at;
                } else {
                    self.literals.push(at as u32);
                }
            }
            (_, true) => {
                self.is_open = false;
                self.closed_at = at;
                let after = bytes[at + 1];
                return after == separator
                    || after == b'\n'
                    || after == b'"'
                    || bytes[at + 1..at + 3] == *b"\r\n";
            }
        }
        true
    }

    /// Marks the latest quoted field as malformed, and rewinds the scan to the end of its first
    /// line.
    #[cold]
    fn mark_malformed(&mut self, bytes: &[u8]) {
        let start = self.opened_at;
        self.malformed_fields.push(start as u32);
        self.quoted_newlines
            .truncate(self.quoted_newlines.partition_point(|&newline| (newline as usize) < start));
        self.scanned =
            start + memchr::memchr(b'\n', &bytes[start..]).expect("whole lines are scanned");
        self.is_open = false;
        self.closed_at = usize::MAX;
    }

    /// Whether the scan is inside a quoted field.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Ends the scan at the end of the input. A field that is still open is marked as malformed.
    pub fn finish(&mut self, text: &Text, separator: u8) {
        while self.is_open {
            self.give_up_and_rescan(text, separator);
        }
    }

    /// Marks the open field as malformed, and rescans from the end of its first line.
    pub fn give_up_and_rescan(&mut self, text: &Text, separator: u8) {
        let end = self.scanned;
        self.mark_malformed(text);
        self.scan(text, end, separator);
    }

    /// Returns a scanner that looks ahead for the end of the open field, or `None` if the field is
    /// already known to close properly.
    pub fn unconfirmed_field(&self, separator: u8) -> Option<QuotedField> {
        (self.confirmed_at != self.opened_at)
            .then_some(QuotedField { separator, state: QuoteState::Text })
    }

    /// Records that the open field is known to close properly.
    pub fn confirm_field(&mut self) {
        self.confirmed_at = self.opened_at;
    }

    /// Returns the part of `text` that has not been scanned yet.
    pub fn unscanned<'t>(&self, text: &'t Text) -> &'t [u8] {
        &(**text)[self.scanned..]
    }
}

/// How a quoted field ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldEnd {
    /// At a quote that a separator or the end of a line follows.
    Closed,
    /// At a quote with more text after it, or not at all.
    Malformed,
}

/// A streaming search for the end of an open quoted field. It does not buffer its input.
pub struct QuotedField {
    separator: u8,
    state: QuoteState,
}

/// What a [`QuotedField`] has seen last.
#[derive(Clone, Copy)]
enum QuoteState {
    Text,
    Quote,
    QuoteAndCr,
}

impl QuotedField {
    /// Scans the next bytes. Returns `None` if the field has not ended yet.
    pub fn scan(&mut self, bytes: &[u8]) -> Option<FieldEnd> {
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (QuoteState::Text, b'"') => QuoteState::Quote,
                (QuoteState::Text, _) | (QuoteState::Quote, b'"') => QuoteState::Text,
                (QuoteState::Quote, b'\r') => QuoteState::QuoteAndCr,
                (QuoteState::Quote, _) if byte == self.separator => return Some(FieldEnd::Closed),
                (_, b'\n') => return Some(FieldEnd::Closed),
                _ => return Some(FieldEnd::Malformed),
            };
        }
        None
    }

    /// How the field ends if the input ends here.
    pub fn finish(mut self) -> FieldEnd {
        self.scan(b"\n").unwrap_or(FieldEnd::Malformed)
    }
}

/// Splits CSV records into unquoted fields.
pub struct CsvFields {
    reader: csv_core::Reader,
    record: Vec<u8>,
    ends: Vec<usize>,
    fields: Vec<Span>,
}

impl CsvFields {
    /// Creates a parser for this separator.
    pub fn new(separator: u8) -> CsvFields {
        let reader =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        CsvFields { reader, record: Vec::new(), ends: Vec::new(), fields: Vec::new() }
    }

    /// Appends the record's unquoted fields to `text`, and returns their spans. A CRLF inside
    /// quotes becomes LF.
    pub fn split(&mut self, text: &mut Text, record: Span) -> &[Span] {
        self.record.clear();
        let mut rest = &text[record];
        while let Some(at) = memchr::memchr(b'\r', rest) {
            self.record.extend(&rest[..at + usize::from(rest.get(at + 1) != Some(&b'\n'))]);
            rest = &rest[at + 1..];
        }
        self.record.extend(rest);
        self.reader.reset();
        let base = text.len();
        let mut input = &self.record[..];
        let mut count = 0;
        loop {
            self.ends.resize(self.ends.len().max(2 * count + 16), 0);
            let (result, read, written, ended) =
                self.reader.read_record(input, text.spare(input.len()), &mut self.ends[count..]);
            text.advance(written);
            input = &input[read..];
            count += ended;
            if matches!(result, ReadRecordResult::Record | ReadRecordResult::End) {
                break;
            }
        }
        let starts = std::iter::once(&0).chain(&self.ends);
        self.fields.clear();
        self.fields.extend(
            starts.zip(&self.ends[..count]).map(|(start, end)| Span::new(base + start, base + end)),
        );
        &self.fields
    }
}
