//! CSV as in RFC 4180: where its records end, and their fields.

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};
use crate::{Span, Text};

/// Follows the quotes through a block, to tell which LFs end records. That cannot be known from
/// the middle of a file, so one thread does this much, and the fields are cut in parallel.
#[derive(Clone, Default)]
pub struct Quotes {
    /// Where the last whole record ends, after its LF.
    pub whole: usize,
    /// The LFs that are inside quotes.
    pub quoted_newlines: Vec<u32>,
    /// Closing quotes with more text after them, and a quote that is never closed.
    pub flaws: Vec<u32>,
    scanned: usize,
    opened_at: Option<usize>,
    closed_at: usize,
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
        for start in (self.scanned..end).step_by(64) {
            let (window, inside) = (Window::load(simd, bytes, start), low_bits(end - start));
            let (quotes, newlines) = (window.equal(b'"') & inside, window.equal(b'\n') & inside);
            if quotes == 0 && self.opened_at.is_none() {
                let past_last = start + 64 - newlines.leading_zeros() as usize;
                self.whole = if newlines == 0 { self.whole } else { past_last };
                continue;
            }
            let mut marks = quotes | newlines;
            while marks != 0 {
                self.pass(bytes, start + marks.trailing_zeros() as usize, separator);
                marks &= marks - 1;
            }
        }
        self.scanned = self.scanned.max(end);
    }

    #[inline(always)]
    fn pass(&mut self, bytes: &[u8], at: usize, separator: u8) {
        match (bytes[at], self.opened_at) {
            (b'\n', None) => self.whole = at + 1,
            (b'\n', Some(_)) => self.quoted_newlines.push(at as u32),
            // Within a field a quote is text, as in 5" disk. A doubled one closes and reopens.
            (_, None) => {
                let before = bytes[at - 1];
                let opens = before == separator || before == b'\n' || self.closed_at == at - 1;
                if opens || bytes[..at].ends_with("\u{feff}".as_bytes()) {
                    self.opened_at = Some(at);
                }
            }
            (_, Some(_)) => {
                (self.opened_at, self.closed_at) = (None, at);
                let after = bytes[at + 1];
                if after != separator
                    && after != b'\n'
                    && after != b'"'
                    && bytes[at + 1..at + 3] != *b"\r\n"
                {
                    self.flaws.push(at as u32);
                }
            }
        }
    }

    /// Whether a quote is open.
    pub fn is_open(&self) -> bool {
        self.opened_at.is_some()
    }

    /// The input has ended, and so does any record whose quote is still open.
    pub fn finish(&mut self) {
        if let Some(at) = self.opened_at.take() {
            self.flaws.push(at as u32);
            self.quoted_newlines.pop();
            self.whole = self.scanned;
        }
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
        let (base, mut input, mut count) = (text.len(), &self.record[..], 0);
        loop {
            self.ends.resize(self.ends.len().max(2 * count + 16), 0);
            let (result, read, written, ended) =
                self.reader.read_record(input, text.spare(input.len()), &mut self.ends[count..]);
            text.advance(written);
            (input, count) = (&input[read..], count + ended);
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
