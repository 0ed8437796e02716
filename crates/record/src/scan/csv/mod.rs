//! CSV as in RFC 4180: where its records end, and their fields.

mod separator;

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};
use crate::{Span, Text};
pub use separator::{Ambiguity, declared_separator, header_separator};

/// Follows the quotes through a block, to tell which LFs end records. That cannot be known from
/// the middle of a file, so one thread does this much, and the fields are cut in parallel.
#[derive(Clone, Default)]
pub struct Quotes {
    /// Where the last whole record ends, after its LF.
    pub whole: usize,
    /// The LFs that are inside quotes.
    pub quoted_newlines: Vec<u32>,
    /// The opening quotes of fields that do not end at their closing quote. Such a field ends with
    /// its first line, so one stray quote does not take the following records with it.
    pub flaws: Vec<u32>,
    /// The quotes that are text, in fields that do not start with one.
    pub literals: Vec<u32>,
    scanned: usize,
    is_open: bool,
    /// Where the latest quoted field starts, and its latest closing quote.
    opened_at: usize,
    closed_at: usize,
    /// Where the latest field starts that is known to end properly, though its end is not in sight.
    confirmed_at: usize,
}

impl Quotes {
    /// For a text whose records start at `start`, which follows an LF.
    pub fn new(start: usize) -> Quotes {
        Quotes { whole: start, scanned: start, closed_at: usize::MAX, ..Quotes::default() }
    }

    /// Goes on to `end`, which follows an LF.
    pub fn scan(&mut self, text: &Text, end: usize, separator: u8) {
        dispatch!(Level::new(), simd => self.scan_with(simd, text.padded(), end, separator));
    }

    #[inline(always)]
    fn scan_with<S: Simd>(&mut self, simd: S, bytes: &[u8], end: usize, separator: u8) {
        'windows: while self.scanned < end {
            let start = self.scanned;
            self.scanned = end.min(start + 64);
            let window = Window::load(simd, bytes, start);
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
                    self.give_up_field(bytes);
                    continue 'windows;
                }
                marks &= marks - 1;
            }
        }
    }

    /// Passes a quote or an LF. Returns false if it is a closing quote with more text after it.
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

    /// Marks the latest quoted field as flawed, and goes back to the end of its first line.
    #[cold]
    fn give_up_field(&mut self, bytes: &[u8]) {
        let start = self.opened_at;
        self.flaws.push(start as u32);
        self.quoted_newlines
            .truncate(self.quoted_newlines.partition_point(|&newline| (newline as usize) < start));
        self.scanned =
            start + memchr::memchr(b'\n', &bytes[start..]).expect("whole lines are scanned");
        self.is_open = false;
        self.closed_at = usize::MAX;
    }

    /// Whether a quote is open.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// The input ends at the end of `text`, so a quote that is still open will never be closed.
    pub fn finish(&mut self, text: &Text, separator: u8) {
        while self.is_open {
            self.give_up_and_rescan(text, separator);
        }
    }

    /// Takes the open field for a flawed one, and goes through the lines after its first again.
    pub fn give_up_and_rescan(&mut self, text: &Text, separator: u8) {
        let end = self.scanned;
        self.give_up_field(text);
        self.scan(text, end, separator);
    }

    /// A search for the end of the open field, unless that is known to be a proper one.
    pub fn unconfirmed_field(&self, separator: u8) -> Option<QuotedField> {
        (self.confirmed_at != self.opened_at)
            .then_some(QuotedField { separator, state: QuoteState::Text })
    }

    /// Notes that the open field ends properly.
    pub fn confirm_field(&mut self) {
        self.confirmed_at = self.opened_at;
    }

    /// The part of `text` that has not been gone through.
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
    Flawed,
}

/// Looks for the end of an open field, in bytes that come in pieces and are not kept.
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
    /// Goes through the next bytes. `None` if the field goes on after them.
    pub fn scan(&mut self, bytes: &[u8]) -> Option<FieldEnd> {
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (QuoteState::Text, b'"') => QuoteState::Quote,
                (QuoteState::Text, _) | (QuoteState::Quote, b'"') => QuoteState::Text,
                (QuoteState::Quote, b'\r') => QuoteState::QuoteAndCr,
                (QuoteState::Quote, _) if byte == self.separator => return Some(FieldEnd::Closed),
                (_, b'\n') => return Some(FieldEnd::Closed),
                _ => return Some(FieldEnd::Flawed),
            };
        }
        None
    }

    /// How the field ends if the input ends here.
    pub fn finish(mut self) -> FieldEnd {
        self.scan(b"\n").unwrap_or(FieldEnd::Flawed)
    }
}

/// Cuts records into fields.
pub struct CsvFields {
    reader: csv_core::Reader,
    record: Vec<u8>,
    ends: Vec<usize>,
    fields: Vec<Span>,
}

impl CsvFields {
    /// A cutter at this separator.
    pub fn new(separator: u8) -> CsvFields {
        let reader =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        CsvFields { reader, record: Vec::new(), ends: Vec::new(), fields: Vec::new() }
    }

    /// The fields of a record, unquoted at the end of `text`. A CRLF inside quotes becomes LF.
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
