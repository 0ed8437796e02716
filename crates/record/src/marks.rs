//! Reserved bytes in a stream of records, and the escaping that keeps data from being mistaken for
//! them.

use crate::{Span, Text};

/// Starts a partial result's last field, and an abort line.
pub const MARK: u8 = 0x1F;

/// Prefix of the abort line, with which a failed stage ends its piped output. It has no tab, so
/// that it passes through `cut`.
pub const ABORT: &[u8] = b"\x1fabort:";

/// Starts a partial result's last field. The format's version follows.
pub const PARTIAL: &[u8] = b"\x1fmr";

/// The reason given for rejecting a partial result where plain text is expected.
pub const PARTIAL_AS_TEXT: &str =
    "this is a partial result, which only mr-combine and mr-reduce can read";

/// The last field of `line`, if it starts with [`MARK`].
pub fn marked_field(line: &[u8]) -> Option<&[u8]> {
    let field = &line[memchr::memrchr(b'\t', line).map_or(0, |tab| tab + 1)..];
    (field.first() == Some(&MARK)).then_some(field)
}

/// Whether `line` is a partial result that `mr-combine` wrote, in any version.
pub fn is_partial(line: &[u8]) -> bool {
    let version = marked_field(line).and_then(|field| field.strip_prefix(PARTIAL));
    version.and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit)
}

/// Whether this byte in a field could shift a column, or make the line look like a partial result.
#[inline]
pub fn is_special(byte: u8) -> bool {
    matches!(byte, b'\t' | b'\n' | b'\r' | MARK)
}

/// Returns the Unicode Control Picture for a control byte, in UTF-8: ␉ for a tab.
pub fn picture(control: u8) -> [u8; 3] {
    [0xE2, 0x90, 0x80 + control]
}

/// Appends a copy of `field` to `text`, with each special byte replaced by its [`picture`].
pub fn append_escaped(text: &mut Text, field: Span) {
    let mut rest = field;
    while let Some(at) = text[rest].iter().position(|&byte| is_special(byte)) {
        let special = text[rest][at];
        text.extend_within(rest.part(0..at));
        text.extend(&picture(special));
        rest = rest.part(at + 1..rest.len());
    }
    text.extend_within(rest);
}

/// Returns a copy of `field`, with each special byte replaced by its [`picture`].
pub fn escaped(field: &[u8]) -> Vec<u8> {
    let mut text = Text::from(field);
    let copy = text.build(|text| append_escaped(text, Span::new(0, field.len())));
    text[copy].to_vec()
}

/// Replaces each of `fields` that holds a special byte by an escaped copy.
pub fn escape_all(text: &mut Text, fields: &mut [Span]) {
    // Rows from the same line often share a field, which may be the whole line: escape it once.
    let mut previous = Span::ABSENT;
    let mut escaped = Span::ABSENT;
    for field in fields {
        if *field != previous {
            previous = *field;
            escaped = *field;
            if crate::scan::has_control(text.padded(), field.range())
                && text[*field].iter().copied().any(is_special)
            {
                escaped = text.build(|text| append_escaped(text, *field));
            }
        }
        *field = escaped;
    }
}
