//! How a key and its value stand in a line.

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_record::{Span, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// The key ends at the last of so many separators.
    Text { separator: Vec<u8>, key_fields: usize },
    /// The line is the key, and there is no value.
    KeyOnly,
    /// For the built-in classes: a CR, which no key or value holds, stands before any value.
    Internal,
    /// For part files: the separator stands before any value.
    Output(Vec<u8>),
}

impl Syntax {
    /// A line's key, and its value unless that is null.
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
                // A shuffle doubles a CR that ends a line.
                return pair.map_or((line, None), |(key, value)| {
                    (key, Some(value.strip_suffix(b"\r").unwrap_or(value)))
                });
            }
        };
        end.map_or((line, Some(&line[line.len()..])), |end| {
            (&line[..end], Some(&line[end + len..]))
        })
    }

    /// What follows the key in a line.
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

    /// Appends a line with its LF.
    #[inline]
    pub fn write(&self, key: &[u8], value: Option<&[u8]>, out: &mut Text) {
        let [separator, value] = self.after_key(value);
        [key, separator, value, b"\n"].iter().for_each(|piece| out.extend(piece));
    }

    /// `line`, which is in the syntax `from`, in this one, and the lengths of its key and value. It is
    /// built at the end of `text` if the two differ.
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

/// Each of some whole lines, without its LF.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes)
        .map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}
