//! Shared code for the formats that have one row per line.

use mrtools_io::Block;
use mrtools_record::{Reject, Result, Span, Text};

use super::field::Field;
use super::parser::{LineChunk, Rows, SourceParser};
use crate::time::Clock;

/// A format in which each line is one row.
pub(super) trait LineFormat: Send {
    /// Prepares for a block's lines.
    fn start(&mut self, _block: &Block<'_>) {}
    /// Parses `line` and stores in `row` the requested fields that it has. Returns how many records
    /// the line represents, or why it is bad. If it returns 0, it leaves `row` unchanged.
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String>;
    /// As [`SourceParser::similar_name`].
    fn similar_name(&self, _field: usize) -> Option<String> {
        None
    }
}

/// Adapts a [`LineFormat`] to [`SourceParser`] by parsing one line at a time.
pub(super) struct EachLine<F>(pub F);

impl<F: LineFormat> SourceParser for EachLine<F> {
    fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.0.start(block);
        Ok(())
    }

    fn similar_name(&self, field: usize) -> Option<String> {
        self.0.similar_name(field)
    }

    fn parse_lines(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        _: Option<LineChunk>,
        rows: &mut Rows,
    ) -> Option<usize> {
        let width = rows.fields.len();
        let mut found = vec![Span::ABSENT; lines.len() * width];
        for (index, &line) in lines.iter().enumerate() {
            let row = &mut found[rows.lines.len() * width..][..width];
            match self.0.parse(block.text, line, row) {
                Ok(1) => {}
                Ok(0) => continue,
                Ok(count) => rows.repeats.push((rows.lines.len() as u32, count)),
                Err(reason) => rows.rejects.push(Reject { row: index, reason }),
            }
            rows.lines.push(index as u32);
        }
        found.truncate(rows.lines.len() * width);
        // Transpose in a separate pass: loading a span right after its two halves were stored would
        // stall the CPU.
        for (field, column) in rows.fields.iter_mut().enumerate() {
            column.extend(found.chunks_exact(width).map(|row| row[field]));
        }

        None
    }
}

/// Copies the requested `fields` from `found`, a format's fixed fields, into `row`. `found[time]`
/// is the timestamp, which is parsed and reformatted only if it is requested.
#[inline(always)]
pub(super) fn pick_fields(
    found: &[Span],
    time: usize,
    fields: &[Field],
    clock: &Clock,
    text: &mut Text,
    row: &mut [Span],
) -> Result<(), String> {
    for (slot, field) in row.iter_mut().zip(fields) {
        *slot = match field.number() {
            Some(number) if number - 1 == time => {
                let instant = clock.read(&text[found[time]], None)?;
                instant.map_or(Span::ABSENT, |instant| {
                    text.build(|text| crate::time::write(instant, text))
                })
            }
            Some(number) => found[number - 1],
            None => found[time],
        };
    }
    Ok(())
}

/// A parsing position in a line; `rest` is the part not yet consumed.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub text: &'t Text,
    pub rest: Span,
}

impl<'t> Cursor<'t> {
    #[inline]
    pub fn bytes(&self) -> &'t [u8] {
        &self.text[self.rest]
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Span {
        let taken = self.rest.part(0..len);
        self.rest.start = taken.end;
        taken
    }

    /// Skips any spaces.
    #[inline]
    pub fn skip_spaces(&mut self) {
        while self.eat(b" ").is_some() {}
    }

    /// Consumes `expected` if it is next.
    #[inline]
    pub fn eat(&mut self, expected: &[u8]) -> Option<()> {
        self.bytes().starts_with(expected).then(|| self.rest.start += expected.len() as u32)
    }

    /// Consumes and returns the bytes before the next `one` or `other`, or all the rest if neither
    /// occurs.
    #[inline]
    pub fn until_either(&mut self, one: u8, other: u8) -> Span {
        let start = self.rest.start as usize;
        let end = mrtools_record::scan::find_either(
            self.text.padded(),
            start..self.rest.end as usize,
            one,
            other,
        );
        self.take(end - start)
    }

    /// Consumes through the next `end` and returns the bytes before it, or all the rest if there is
    /// no `end`.
    #[inline]
    pub fn until(&mut self, end: u8) -> Span {
        let taken = self.until_either(end, end);
        self.rest.start += u32::from(!self.rest.is_empty());
        taken
    }

    /// Consumes a double-quoted string and returns its contents, with backslash escapes left in.
    #[inline(always)]
    pub fn quoted(&mut self) -> Option<Span> {
        self.eat(b"\"")?;
        let start = self.rest.start;
        loop {
            let end = self.until_either(b'"', b'\\').end;
            if self.eat(b"\"").is_some() {
                return Some(Span { start, end });
            }
            self.take(self.bytes().get(..2)?.len());
        }
    }
}
