//! What the formats with one row to a line have in common.

use mrtools_io::Block;
use mrtools_record::{Reject, Result, Span, Text};

use super::{Field, Piece, Rows, SourceParser};
use crate::time::Clock;

/// A format in which each line is one row.
pub(super) trait LineFormat: Send {
    /// Prepares for a block's lines.
    fn start(&mut self, _block: &Block<'_>) {}
    /// Sets those of the plan's fields that `line` has, or says what is wrong with it. Returns how
    /// many records the line stands for. If none, it leaves `row` as it is.
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String>;
    /// As [`SourceParser::similar_name`].
    fn similar_name(&self, _field: usize) -> Option<String> {
        None
    }
}

pub(super) struct EachLine<F>(pub F);

impl<F: LineFormat> SourceParser for EachLine<F> {
    fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.0.start(block);
        Ok(())
    }

    fn similar_name(&self, field: usize) -> Option<String> {
        self.0.similar_name(field)
    }

    fn cut(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        _: Option<Piece>,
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
        // Reading a span straight after its halves were stored would stall.
        for (field, column) in rows.fields.iter_mut().enumerate() {
            column.extend(found.chunks_exact(width).map(|row| row[field]));
        }

        None
    }
}

/// Sets `row` to the wanted ones of a format's fixed fields. The one at `time` is a stamp, which is
/// read and rewritten only if it is wanted.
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

/// Reads a line from the front.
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

    /// Passes any spaces.
    #[inline]
    pub fn skip_spaces(&mut self) {
        while self.eat(b" ").is_some() {}
    }

    /// Passes `expected` if it is next.
    #[inline]
    pub fn eat(&mut self, expected: &[u8]) -> Option<()> {
        self.bytes().starts_with(expected).then(|| self.rest.start += expected.len() as u32)
    }

    /// What stands before the next of these two bytes, or else the rest.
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

    /// What stands before the next `end`, which is passed too, or else the rest.
    #[inline]
    pub fn until(&mut self, end: u8) -> Span {
        let taken = self.until_either(end, end);
        self.rest.start += u32::from(!self.rest.is_empty());
        taken
    }

    /// What stands between double quotes, with its backslash escapes left in.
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
