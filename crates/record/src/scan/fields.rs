//! Extracts selected fields from lines.

use bstr::ByteSlice;
use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};
use crate::{Padded, Span, Text};

/// A field separator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Runs of spaces and tabs, which are ignored at the ends of a line.
    Blanks,
    /// One byte.
    Byte(u8),
    /// Several bytes.
    Bytes(Vec<u8>),
}

impl Separator {
    /// A tab, which separates the fields of a record.
    pub const TAB: Separator = Separator::Byte(b'\t');

    /// Returns a column for each field number in `wanted`, which must be ascending and count from
    /// 1. A line without that field gets [`Span::ABSENT`].
    pub fn columns(&self, text: &Text, lines: &[Span], wanted: &[usize]) -> Vec<Vec<Span>> {
        self.columns_with(Level::new(), text, lines, wanted)
    }

    pub(super) fn columns_with(
        &self,
        level: Level,
        text: &Text,
        lines: &[Span],
        wanted: &[usize],
    ) -> Vec<Vec<Span>> {
        let padded = text.padded();
        match self {
            _ if wanted.is_empty() => Vec::new(),
            Separator::Blanks => dispatch!(level, simd => pick(
                lines,
                wanted,
                #[inline(always)]
                |line| BlankFields::new(simd, padded, line),
            )),
            Separator::Byte(byte) => dispatch!(level, simd => pick(
                lines,
                wanted,
                #[inline(always)]
                |line| ByteFields::<_, false>::new(simd, padded, line, *byte),
            )),
            Separator::Bytes(_) => pick(lines, wanted, |line| self.fields(text, line)),
        }
    }

    /// Returns field number `back` counted from the end of `line`, where 1 is the last field, or
    /// [`Span::ABSENT`].
    pub fn field_from_end(&self, text: &Text, line: Span, back: usize) -> Span {
        let bytes = &text[line];
        let found = match self {
            Separator::Blanks => {
                bytes.rsplit(is_blank).filter(|field| !field.is_empty()).nth(back - 1)
            }
            Separator::Byte(separator) => bytes.rsplit(|byte| byte == separator).nth(back - 1),
            Separator::Bytes(_) => {
                let before = self.fields(text, line).count().checked_sub(back);
                before
                    .and_then(|before| self.fields(text, line).nth(before))
                    .map(|field| &text[field])
            }
        };
        found.map_or(Span::ABSENT, |field| text.span_of(field))
    }

    /// Iterates over the fields of one line. It always searches from the front, so that a separator
    /// that can overlap itself splits the same way whichever field is asked for.
    pub fn fields<'a>(&'a self, text: &'a Text, line: Span) -> impl Iterator<Item = Span> + 'a {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let mut from = rest?;
            let (found, width) = match self {
                Separator::Blanks => {
                    from.start += text[from].iter().position(|byte| !is_blank(byte))? as u32;
                    (text[from].iter().position(is_blank), 1)
                }
                Separator::Byte(byte) => (text[from].find_byte(*byte), 1),
                Separator::Bytes(bytes) => (text[from].find(bytes), bytes.len()),
            };
            rest = found.map(|at| from.part(at + width..from.len()));
            Some(from.part(0..found.unwrap_or(from.len())))
        })
    }
}

/// As [`Separator::columns`], for CSV records whose quotes all open or close a field. The fields
/// keep their quotes.
pub fn quoted_columns(
    text: &Text,
    lines: &[Span],
    wanted: &[usize],
    separator: u8,
) -> Vec<Vec<Span>> {
    dispatch!(Level::new(), simd => pick(
        lines,
        wanted,
        #[inline(always)]
        |line| ByteFields::<_, true>::new(simd, text.padded(), line, separator),
    ))
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Builds the `wanted` columns, using `fields_of` to iterate over each line's fields.
#[inline(always)]
fn pick<F: Iterator<Item = Span>>(
    lines: &[Span],
    wanted: &[usize],
    fields_of: impl Fn(Span) -> F,
) -> Vec<Vec<Span>> {
    let mut columns: Vec<_> = wanted.iter().map(|_| vec![Span::ABSENT; lines.len()]).collect();
    // One and two columns are the common cases. Their own loops keep the columns in registers.
    match (wanted, &mut columns[..]) {
        (&[first], [firsts]) => {
            for (&line, slot) in lines.iter().zip(firsts) {
                *slot = advance(&mut fields_of(line), first);
            }
        }
        (&[first, second], [firsts, seconds]) => {
            for ((&line, first_slot), second_slot) in lines.iter().zip(firsts).zip(seconds) {
                let mut fields = fields_of(line);
                *first_slot = advance(&mut fields, first);
                *second_slot = advance(&mut fields, second - first);
            }
        }
        (_, columns) => {
            for (row, &line) in lines.iter().enumerate() {
                let mut fields = fields_of(line);
                let mut passed = 0;
                for (&number, column) in wanted.iter().zip(&mut *columns) {
                    column[row] = advance(&mut fields, number - passed);
                    passed = number;
                }
            }
        }
    }
    columns
}

/// Advances by `steps` fields and returns the last, or [`Span::ABSENT`]. `Iterator::nth` would not
/// be inlined into `dispatch!`.
#[inline(always)]
fn advance(fields: &mut impl Iterator<Item = Span>, mut steps: usize) -> Span {
    loop {
        let Some(field) = fields.next() else { return Span::ABSENT };
        steps -= 1;
        if steps == 0 {
            return field;
        }
    }
}

/// Iterates over fields with a one-byte separator. If `QUOTED`, a separator inside quotes (after an
/// odd number of them) is ignored.
struct ByteFields<'a, S, const QUOTED: bool> {
    simd: S,
    padded: Padded<'a>,
    separator: u8,
    line_end: usize,
    field_start: usize,
    window: usize,
    /// Mask of the remaining field ends in the window. The end of the line counts as one.
    ends: u64,
    /// All ones if the window ends inside quotes.
    in_quotes: u64,
}

impl<'a, S: Simd, const QUOTED: bool> ByteFields<'a, S, QUOTED> {
    #[inline(always)]
    fn new(simd: S, padded: Padded<'a>, line: Span, separator: u8) -> Self {
        let window = line.start as usize;
        let line_end = line.end as usize;
        let mut fields = Self {
            simd,
            padded,
            separator,
            line_end,
            field_start: window,
            window,
            ends: 0,
            in_quotes: 0,
        };
        fields.load();
        fields
    }

    #[inline(always)]
    fn load(&mut self) {
        let inside = low_bits(self.line_end - self.window);
        let window = Window::load(self.simd, self.padded, self.window);
        let mut found = window.equal(self.separator);
        if QUOTED {
            let odd = [1, 2, 4, 8, 16, 32]
                .iter()
                .fold(window.equal(b'"'), |odd, shift| odd ^ odd << shift);
            found &= !(odd ^ self.in_quotes);
            self.in_quotes ^= (odd as i64 >> 63) as u64;
        }
        self.ends = (found & inside) | inside.wrapping_add(1);
    }
}

impl<S: Simd, const QUOTED: bool> Iterator for ByteFields<'_, S, QUOTED> {
    type Item = Span;

    #[inline(always)]
    fn next(&mut self) -> Option<Span> {
        while self.ends == 0 {
            self.window += 64;
            if self.window > self.line_end {
                return None;
            }
            self.load();
        }
        let end = self.window + self.ends.trailing_zeros() as usize;
        self.ends &= self.ends - 1;
        let field = Span::new(self.field_start, end);
        self.field_start = end + 1;
        Some(field)
    }
}

/// Iterates over fields separated by runs of spaces and tabs.
struct BlankFields<'a, S> {
    simd: S,
    padded: Padded<'a>,
    line_end: usize,
    window: usize,
    /// Mask of the remaining field starts and ends in the window.
    edges: u64,
    /// 1 if the window ends inside a field.
    in_field: u64,
}

impl<'a, S: Simd> BlankFields<'a, S> {
    #[inline(always)]
    fn new(simd: S, padded: Padded<'a>, line: Span) -> Self {
        let window = line.start as usize;
        let line_end = line.end as usize;
        let mut fields = Self { simd, padded, line_end, window, edges: 0, in_field: 0 };
        fields.load();
        fields
    }

    #[inline(always)]
    fn load(&mut self) {
        let window = Window::load(self.simd, self.padded, self.window);
        let blanks = window.equal(b' ') | window.equal(b'\t');
        let filled = !blanks & low_bits(self.line_end - self.window);
        self.edges = filled ^ (filled << 1 | self.in_field);
        self.in_field = filled >> 63;
    }

    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            self.window += 64;
            if self.window > self.line_end {
                return None;
            }
            self.load();
        }
        let edge = self.window + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<S: Simd> Iterator for BlankFields<'_, S> {
    type Item = Span;

    #[inline(always)]
    fn next(&mut self) -> Option<Span> {
        Some(Span::new(self.next_edge()?, self.next_edge()?))
    }
}
