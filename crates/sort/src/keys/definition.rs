//! `-k F[.C][opts][,F[.C][opts]]`: which part of a line a key is.

use std::str::FromStr;

use mrtools_record::{Span, Text};

/// How a key's text is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collation {
    /// By its bytes.
    #[default]
    Bytes,
    /// `n`: as a decimal at its start.
    Numeric,
    /// `g`: as a floating-point number at its start.
    General,
    /// `h`: as a size such as `2K`.
    Human,
    /// `V`: as a name with version numbers in it.
    Version,
}

/// A key's option letters, or the equivalent global flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyOptions {
    /// `n`, `g`, `h`, `V` or none.
    pub collation: Collation,
    /// `f`: lower case counts as upper case.
    pub folds_case: bool,
    /// `r`: the order is reversed.
    pub is_reversed: bool,
    /// `b`: blanks at the start of a field are skipped.
    pub skips_blanks: bool,
}

impl KeyOptions {
    /// Whether the key sorts by its raw bytes, and so needs no encoding.
    pub(super) fn is_plain(self) -> bool {
        KeyOptions { skips_blanks: false, ..self } == KeyOptions::default()
    }
}

/// The start or the end of a key: one `F[.C]` of a `-k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    /// Counted from 1.
    pub field: usize,
    /// Counted from 1. With 0, a key starts or ends where the field does.
    pub byte: usize,
    pub skips_blanks: bool,
}

impl Position {
    pub const FIRST: Position = Position { field: 1, byte: 0, skips_blanks: false };

    /// Returns the index in `text` that is `bytes` into the field, after any skipped blanks, and at
    /// most the line's end.
    #[inline]
    fn locate(self, text: &Text, line: Span, field: Span, bytes: usize) -> usize {
        let rest = Span {
            start: if field == Span::ABSENT { line.end } else { field.start },
            end: line.end,
        };
        let blanks = text[rest]
            .iter()
            .take_while(|byte| self.skips_blanks && matches!(byte, b' ' | b'\t'))
            .count();
        rest.start as usize + rest.len().min(blanks + bytes)
    }
}

/// One parsed `-k` option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyDefinition {
    pub(super) start: Position,
    /// `None` extends the key to the end of the line.
    pub(super) end: Option<Position>,
    pub(super) options: KeyOptions,
}

impl KeyDefinition {
    /// Returns the field in which the key starts, counted from 1.
    pub fn first_field(&self) -> usize {
        self.start.field
    }

    /// Whether the key ends within the first `fields` fields.
    pub fn is_within(&self, fields: usize) -> bool {
        self.end.is_some_and(|end| end.field <= fields)
    }

    /// Returns the key with `options` applied, unless it has options of its own.
    pub(super) fn or(self, options: KeyOptions) -> KeyDefinition {
        let with_blanks = |position| Position { skips_blanks: options.skips_blanks, ..position };
        if self.options != KeyOptions::default() {
            return self;
        }
        KeyDefinition { start: with_blanks(self.start), end: self.end.map(with_blanks), options }
    }

    /// Returns the key's span in `line`, given the fields in which it starts and ends.
    #[inline]
    pub(super) fn cut(&self, text: &Text, line: Span, first: Span, last: Option<Span>) -> Span {
        let start = self.start.locate(text, line, first, self.start.byte.saturating_sub(1));
        let end = match self.end.zip(last) {
            None | Some((_, Span::ABSENT)) => line.end as usize,
            Some((Position { byte: 0, .. }, last)) => last.end as usize,
            Some((end, last)) => end.locate(text, line, last, end.byte),
        };
        Span::new(start, end.max(start))
    }
}

impl FromStr for KeyDefinition {
    type Err = String;

    fn from_str(text: &str) -> Result<KeyDefinition, String> {
        let mut options = KeyOptions::default();
        let (start, end) =
            text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let start = parse_position(start, 1, &mut options)?;
        let end = end.map(|end| parse_position(end, 0, &mut options)).transpose()?;
        Ok(KeyDefinition { start, end, options })
    }
}

fn parse_position(
    text: &str,
    least_byte: u32,
    options: &mut KeyOptions,
) -> Result<Position, String> {
    let (numbers, letters) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let number = |text: &str, least| {
        let parsed = text.parse::<u32>().ok().filter(|&number| number >= least);
        parsed
            .map(|number| number as usize)
            .ok_or("expected F[.C][opts][,F[.C][opts]], counting from 1")
    };
    let (field, byte) =
        numbers.split_once('.').map_or((numbers, None), |(field, byte)| (field, Some(byte)));
    let field = number(field, 1)?;
    let byte = byte.map_or(Ok(0), |byte| number(byte, least_byte))?;
    for letter in letters.chars() {
        let before = options.collation;
        match letter {
            'n' => options.collation = Collation::Numeric,
            'g' => options.collation = Collation::General,
            'h' => options.collation = Collation::Human,
            'V' => options.collation = Collation::Version,
            'f' => options.folds_case = true,
            'r' => options.is_reversed = true,
            'b' => options.skips_blanks = true,
            _ => {
                return Err(format!("{letter:?} is not one of the options b, f, g, h, n, r and V"));
            }
        }
        if before != Collation::Bytes && before != options.collation {
            return Err("a key can have only one of g, h, n and V".into());
        }
    }
    Ok(Position { field, byte, skips_blanks: letters.contains('b') })
}
