//! Splits lines into keys and values, and formats keys and values as lines.

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_record::{Span, Text};

/// How a key and its value are encoded in a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// The key is the first `key_fields` fields, and the value is the rest of the line.
    Text { separator: Vec<u8>, key_fields: usize },
    /// The line is the key, and there is no value.
    KeyOnly,
    /// For built-in steps: a CR precedes the value, if any. No key or value contains a CR.
    Internal,
    /// For part files: this separator precedes the value, if any.
    Output(Vec<u8>),
}

impl Syntax {
    /// Splits a line into its key and value. A value of `None` is Hadoop's null.
    #[inline]
    pub fn split<'a>(&self, line: &'a [u8]) -> (&'a [u8], Option<&'a [u8]>) {
        let (end, len) = match self {
            Syntax::Text { separator, key_fields } => match separator[..] {
                [byte] => (line.iter().positions(|&other| other == byte).nth(key_fields - 1), 1),
                _ => (line.find_iter(separator).nth(key_fields - 1), separator.len()),
            },
            Syntax::KeyOnly | Syntax::Output(_) => return (line, None),
            Syntax::Internal => {
                let pair = line.split_once_str("\r");
                // The shuffle doubles a CR at the end of a line, so strip the extra one.
                return pair.map_or((line, None), |(key, value)| {
                    (key, Some(value.strip_suffix(b"\r").unwrap_or(value)))
                });
            }
        };
        end.map_or((line, Some(&line[line.len()..])), |end| {
            (&line[..end], Some(&line[end + len..]))
        })
    }

    /// Returns the separator and the value to write after the key.
    #[inline]
    fn after_key<'a>(&'a self, value: Option<&'a [u8]>) -> [&'a [u8]; 2] {
        match (self, value) {
            (Syntax::KeyOnly, _) | (Syntax::Internal | Syntax::Output(_), None) => [&[], &[]],
            (Syntax::Text { separator, .. } | Syntax::Output(separator), _) => {
                [separator, value.unwrap_or(b"(null)")]
            }
            (Syntax::Internal, Some(value)) => [b"\r", value],
        }
    }

    /// Appends a key and its value as an LF-terminated line.
    #[inline]
    pub fn write(&self, key: &[u8], value: Option<&[u8]>, out: &mut Text) {
        let [separator, value] = self.after_key(value);
        [key, separator, value, b"\n"].iter().for_each(|piece| out.extend(piece));
    }

    /// Converts `line` from the syntax `from` to this one. Returns the converted line and the
    /// lengths of its key and value. The line is appended to `text` only if it has to change.
    #[inline]
    pub fn convert(
        &self,
        from: &Syntax,
        text: &mut Text,
        line: Span,
        scratch: &mut Text,
    ) -> (Span, usize, Option<usize>) {
        let bytes = &text[line];
        let (key, value) = from.split(bytes);
        let key_len = key.len();
        let value_len = value.map(<[u8]>::len);
        let [separator, value] = self.after_key(value);
        let is_same = key_len + separator.len() + value.len() == bytes.len()
            && bytes[key_len..].iter().zip(separator).all(|(one, other)| one == other);
        if is_same {
            return (line, key_len, value_len);
        }
        scratch.clear();
        [key, separator, value].iter().for_each(|piece| scratch.extend(piece));
        (text.build(|text| text.extend(scratch)), key_len, value_len)
    }
}

/// Iterates over the LF-terminated lines in `bytes`, without their LFs.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes)
        .map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}
