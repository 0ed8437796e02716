//! logfmt values that can hold spaces: double-quoted with Go's escapes, single-quoted, or JSON.

use bstr::ByteSlice;
use mrtools_record::{Span, Text};
use serde::de::IgnoredAny;

/// Whether `byte` separates pairs.
pub fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Returns the length of the single-quoted value at the start of `rest`, or `None` if the quote is
/// only an apostrophe, as in `name='tis`.
pub fn single_quoted_len(rest: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += rest.get(at..)?.find_byteset(b"'\\")?;
        match rest[at - 1..] {
            [_, b'\\', ..] => at += 2,
            [_, _] => return Some(at + 1),
            [_, _, after, ..] if is_blank(&after) => return Some(at + 1),
            // A quote after `=` opens a later value.
            [b'=', ..] => return None,
            _ => at += 1,
        }
    }
}

/// Returns the length of the JSON object or array at the start of `rest`. zerolog writes these.
pub fn json_len(rest: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let len = values.byte_offset();
    rest.get(len).is_none_or(is_blank).then_some(len)
}

/// Strips a value's quotes and decodes its escapes. A value with an invalid escape, such as a
/// Windows path, keeps all its backslashes.
#[inline]
pub fn unquoted(text: &mut Text, value: Span) -> Span {
    let inner = match &text[value] {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => value.part(1..value.len() - 1),
        _ => return value,
    };
    if !text[inner].contains(&b'\\') {
        return inner;
    }
    unescape(&text[inner]).map_or(inner, |decoded| text.build(|text| text.extend(&decoded)))
}

/// Decodes the escapes of Go's `strconv.Quote` and of JSON. Returns `None` if one is invalid.
fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut decoded = Vec::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once_str("\\") {
        decoded.extend(before);
        let (&letter, after_letter) = after.split_first()?;
        rest = after_letter;
        match letter {
            b'x' => decoded.push(take_number(&mut rest, 2, 16)? as u8),
            b'0'..=b'3' => decoded.push((letter - b'0') << 6 | take_number(&mut rest, 2, 8)? as u8),
            b'u' | b'U' => {
                let mut code = take_number(&mut rest, if letter == b'u' { 4 } else { 8 }, 16)?;
                if let (0xD800..0xDC00, Some(mut later)) = (code, rest.strip_prefix(b"\\u"))
                    && let Some(low @ 0xDC00..0xE000) = take_number(&mut later, 4, 16)
                {
                    code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
                    rest = later;
                }
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                decoded.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
            _ => decoded.push(b"\x07\x08\x0c\n\r\t\x0b\\\"'/"[b"abfnrtv\\\"'/".find_byte(letter)?]),
        }
    }
    decoded.extend(rest);
    Some(decoded)
}

fn take_number(rest: &mut &[u8], digits: usize, radix: u32) -> Option<u32> {
    let add = |number: u32, &digit: &u8| Some(number * radix + char::from(digit).to_digit(radix)?);
    rest.split_off(..digits)?.iter().try_fold(0, add)
}
