//! The options of `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`. They look like those of
//! `sort -k`, but differ in too many edge cases to share its parser.

use std::ops::Range;

use bstr::ByteSlice;
use mrtools_record::number::write_ordered;
use mrtools_record::{Result, Text, fail, show};
use mrtools_sort::write_delimited;

/// A field number and an optional byte position in that field, both 1-based.
type FieldPosition = (usize, Option<usize>);

/// One `-k` option: a range of the key, and how to compare it.
#[derive(Clone, Copy, Debug, Default)]
struct KeyPart {
    start: FieldPosition,
    end: Option<FieldPosition>,
    is_numeric: bool,
    is_reversed: bool,
}

/// The parts of a key that are compared or hashed.
#[derive(Clone, Debug)]
pub struct KeyFields {
    separator: Vec<u8>,
    parts: Vec<KeyPart>,
}

impl KeyPart {
    fn parse(text: &str) -> Option<KeyPart> {
        let position = |text: &str| {
            let numbers = text.trim_end_matches(['n', 'r']);
            let (field, byte) = numbers
                .split_once('.')
                .map_or((numbers, None), |(field, byte)| (field, Some(byte)));
            let number = |text: &str| text.parse::<u16>().ok().map(usize::from);
            Some((number(field)?, byte.map_or(Some(None), |byte| number(byte).map(Some))?))
        };
        let (start, end) =
            text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let end =
            end.map_or(Some(None), |end| position(end).map(Some))?.filter(|&(field, _)| field > 0);
        Some(KeyPart {
            start: position(start)?,
            end,
            is_numeric: text.contains('n'),
            is_reversed: text.contains('r'),
        })
    }
}

impl KeyFields {
    /// Parses options such as `-k2,2nr`. Returns `None` if `options` is empty. Unrecognized words
    /// are ignored, including `-rn`.
    pub fn parse(options: &str, separator: Vec<u8>) -> Result<Option<KeyFields>> {
        let mut all = KeyPart { start: (1, None), ..KeyPart::default() };
        let mut parts = Vec::new();
        let mut words = options.split_ascii_whitespace();
        while let Some(word) = words.next() {
            all.is_numeric |= matches!(word, "-n" | "-nr");
            all.is_reversed |= matches!(word, "-r" | "-nr");
            if let Some(text) = if word == "-k" { words.next() } else { word.strip_prefix("-k") } {
                let Some(part) = KeyPart::parse(text) else {
                    fail!(
                        "in the key options {}, a -k is not of the form F[.C][nr][,F[.C][nr]]",
                        show::excerpt(options.as_bytes())
                    );
                };
                parts.push(part);
            }
        }
        for part in parts.iter_mut().filter(|part| !part.is_numeric && !part.is_reversed) {
            part.is_numeric = all.is_numeric;
            part.is_reversed = all.is_reversed;
        }
        parts.extend(parts.is_empty().then_some(all));
        Ok((!options.is_empty()).then_some(KeyFields { separator, parts }))
    }

    /// Returns the offset and length of a field. With a multi-byte separator, both are wrong in the
    /// same way as in Hadoop.
    fn field(&self, key: &[u8], number: usize) -> Option<(usize, usize)> {
        let next = |from: usize| key.get(from..)?.find(&self.separator);
        let start = (1..number).try_fold(0, |start, _| Some(start + next(start)? + 1))?;
        let len = next(start).unwrap_or(key.len().saturating_sub(start));
        Some((start + number.saturating_sub(1) * self.separator.len().saturating_sub(1), len))
    }

    /// Returns the byte range of `part` in `key`, or `None` if the key does not have that part.
    fn locate(&self, key: &[u8], part: &KeyPart) -> Option<Range<usize>> {
        let start = (self.field(key, part.start.0)?.0 + part.start.1.unwrap_or(1))
            .checked_sub(1)
            .filter(|&start| start < key.len())?;
        let end = part.end.and_then(|(field, byte)| {
            let (start, len) = self.field(key, field)?;
            Some(start + byte.filter(|&byte| byte > 0).unwrap_or(len))
        });
        Some(start..end.unwrap_or(key.len()).clamp(start, key.len()))
    }

    /// Iterates over the selected parts of `key`, skipping any that it does not have.
    pub fn of<'a>(&self, key: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.parts.iter().filter_map(|part| Some(&key[self.locate(key, part)?]))
    }

    /// Appends a sort key whose byte order matches the comparator's order of keys.
    pub fn write_order(&self, key: &[u8], out: &mut Text) {
        for part in &self.parts {
            let start = out.len();
            let found = self.locate(key, part);
            out.push(found.is_some().into());
            match found {
                Some(found) if part.is_numeric => {
                    write_number(&key[found.clone()], key[found.start], out)
                }
                Some(found) => write_delimited(&key[found], out),
                None => {}
            }
            if part.is_reversed {
                out.invert_from(start);
            }
        }
    }
}

/// Appends a sort key for the decimal number at the start of `text`. Hadoop breaks ties between
/// equal integers by the signed byte after the digits, or by the `first` byte if there is none.
fn write_number(text: &[u8], first: u8, out: &mut Text) {
    fn digits(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
    }
    let (whole, rest) = digits(text.strip_prefix(b"-").unwrap_or(text));
    let fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| digits(rest).0);
    let is_zero = |digits: &[u8]| digits.iter().all(|&digit| digit == b'0');
    write_ordered(out, first == b'-', whole, fraction, 0);
    let tie = match rest.first() {
        _ if !is_zero(fraction) => 0,
        _ if first == b'-' && is_zero(whole) => b'0',
        None | Some(b'.') => first,
        Some(&next) => next,
    };
    out.push(tie ^ if first == b'-' && !is_zero(whole) { 0x7F } else { 0x80 });
}
