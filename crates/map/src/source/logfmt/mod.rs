//! `key=value` pairs, with the value in double quotes if it holds a space.

use mrtools_record::{Span, Text};

use super::line_format::{Cursor, LineFormat};
use super::{Field, json};

pub struct Logfmt<'a> {
    pub fields: &'a [Field],
}

/// In place of the value of a key that has none.
const BARE: Span = Span { start: u32::MAX, end: u32::MAX };

impl LineFormat for Logfmt<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<(), String> {
        let (mut cursor, mut has_pair) = (Cursor { text, rest: line }, false);
        while !cursor.rest.is_empty() {
            let key = cursor.until_either(b'=', b' ');
            let value = match cursor.bytes() {
                [b'=', b'"', ..] => {
                    cursor.take(1);
                    let inner = cursor.quoted().ok_or("a quote is never closed")?;
                    Span { start: inner.start - 1, end: inner.end + 1 }
                }
                [b'=', ..] => {
                    cursor.take(1);
                    cursor.until_either(b' ', b'\t')
                }
                _ => BARE,
            };
            has_pair |= value != BARE && !key.is_empty();
            // A word of a message in front of the pairs must not hide the key of that name.
            for (field, slot) in self
                .fields
                .iter()
                .zip(&mut *row)
                .filter(|(_, slot)| value != BARE || **slot == Span::ABSENT)
            {
                if field.name().is_some_and(|name| *name.as_bytes() == text[key]) {
                    *slot = value;
                }
            }
            cursor.take(
                cursor.bytes().iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
            );
        }
        for field in row {
            if *field == BARE {
                *field = text.build(|text| text.extend(b"true"));
            } else if text[*field].starts_with(b"\"") {
                *field = json::unquoted(text, *field);
            }
        }
        if has_pair { Ok(()) } else { Err("it has no key=value pair".into()) }
    }
}
