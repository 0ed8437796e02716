//! logfmt: `key=value` pairs, with the value in quotes if it holds a space.

mod console;
mod quoting;

use bstr::ByteSlice;
use mrtools_io::Block;
use mrtools_record::scan::has_control;
use mrtools_record::{Span, Text};

use super::field::Field;
use super::line_format::{Cursor, LineFormat};
use super::similar::is_similar;
use quoting::{is_blank, json_len, single_quoted_len, unquoted};

const ESCAPE: u8 = 0x1B;

/// Sentinel value for a key without `=`. Such a field reads as `true`.
const BARE: Span = Span { start: u32::MAX, end: u32::MAX };

/// The logfmt parser.
pub struct Logfmt<'a> {
    names: Vec<&'a [u8]>,
    /// For each name, whether any line has contained it.
    has_occurred: Vec<bool>,
    /// For each name, a similar key seen in the input, for reporting typos.
    similar_keys: Vec<Option<Vec<u8>>>,
    may_have_colours: bool,
}

impl<'a> Logfmt<'a> {
    pub fn new(fields: &'a [Field]) -> Logfmt<'a> {
        Logfmt {
            names: fields.iter().filter_map(Field::name).map(str::as_bytes).collect(),
            has_occurred: vec![false; fields.len()],
            similar_keys: vec![None; fields.len()],
            may_have_colours: false,
        }
    }

    /// Stores `value` in the fields named `key`, and records `key` if it is similar to a name not
    /// seen yet.
    #[inline(always)]
    fn set(&mut self, key: &[u8], value: Span, row: &mut [Span]) {
        for (index, (&name, slot)) in self.names.iter().zip(row).enumerate() {
            if name.len() != key.len() {
                continue;
            }
            // A bare word, as in a message before the pairs, must not hide the key of that name.
            if name == key && (value != BARE || *slot == Span::ABSENT) {
                *slot = value;
                self.has_occurred[index] = true;
            } else if !self.has_occurred[index] && value != BARE && is_similar(name, key) {
                self.similar_keys[index].get_or_insert_with(|| key.into());
            }
        }
    }

    /// Parses the pairs into `row`. Returns whether there was at least one.
    #[inline]
    fn read_pairs(&mut self, mut cursor: Cursor<'_>, row: &mut [Span]) -> Result<bool, String> {
        let mut has_pair = false;
        while !cursor.rest.is_empty() {
            let key = read_key(&mut cursor);
            let value = if cursor.eat(b"=").is_some() { read_value(&mut cursor)? } else { BARE };
            has_pair |= value != BARE && !key.is_empty();
            self.set(key, value, row);
            cursor.take(cursor.bytes().iter().take_while(|byte| is_blank(byte)).count());
        }
        Ok(has_pair)
    }
}

impl LineFormat for Logfmt<'_> {
    fn start(&mut self, block: &Block<'_>) {
        self.may_have_colours = block.lines.has_control;
    }

    fn similar_name(&self, field: usize) -> Option<String> {
        Some(self.similar_keys[field].as_ref()?.to_str_lossy().into_owned())
    }

    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String> {
        let is_coloured = self.may_have_colours && text[line].contains(&ESCAPE);
        let line = if is_coloured { without_colours(text, line) } else { line };
        if text[line].starts_with(b"{\"") {
            return Err("this is JSON, which --json reads".into());
        }
        let mut cursor = Cursor { text, rest: line };
        let prefix = console::split(&mut cursor);
        if !self.read_pairs(cursor, row)? && prefix.is_none() {
            return Err("it has no key=value pair".into());
        }
        for (field, name) in row.iter_mut().zip(&self.names) {
            *field = match *field {
                BARE => text.build(|text| text.extend(b"true")),
                Span::ABSENT => prefix.as_ref().map_or(Span::ABSENT, |prefix| prefix.get(name)),
                value => unquoted(text, value),
            };
        }
        Ok(1)
    }
}

/// Consumes a key: a word, up to its `=` if it has one. slog quotes a key that holds a space.
#[inline(always)]
fn read_key<'t>(cursor: &mut Cursor<'t>) -> &'t [u8] {
    let text = cursor.text;
    let mut after_quotes = *cursor;
    if let Some(key) = after_quotes.quoted() {
        *cursor = after_quotes;
        return if cursor.bytes().starts_with(b"=") { &text[key] } else { b"" };
    }
    let word = cursor.until_either(b'=', b' ');
    if has_control(text.padded(), word.start as usize..word.end as usize) {
        cursor.rest.start = word.start;
        let word = Cursor { text, rest: word }.until_either(b'\t', b'\t');
        return &text[cursor.take(word.len())];
    }
    &text[word]
}

/// Consumes a value and returns it, including any quotes.
#[inline(always)]
fn read_value(cursor: &mut Cursor<'_>) -> Result<Span, String> {
    let len = match cursor.bytes() {
        [b'"', ..] => {
            let inner = cursor.quoted().ok_or("a quote is never closed")?;
            // Text after the closing quote is skipped. That is fine for punctuation, but is an
            // error if it could be another pair.
            if cursor.bytes().first().is_some_and(|byte| !is_blank(byte)) {
                let after = cursor.until_either(b' ', b'\t');
                if cursor.text[after].find_byteset(b"=\"").is_some() {
                    return Err("a space must follow the closing quote of a value".into());
                }
            }
            return Ok(Span { start: inner.start - 1, end: inner.end + 1 });
        }
        rest @ [b'\'', ..] => single_quoted_len(rest),
        rest @ [b'{' | b'[', ..] => json_len(rest),
        _ => None,
    };
    Ok(match len {
        Some(len) => cursor.take(len),
        None => cursor.until_either(b' ', b'\t'),
    })
}

/// Returns a copy of the line without ANSI colour sequences.
fn without_colours(text: &mut Text, mut line: Span) -> Span {
    text.build(|text| {
        while let Some(at) = text[line].find(b"\x1b[") {
            let after = &text[line][at + 2..];
            let digits = after.iter().take_while(|byte| b"0123456789;:".contains(byte)).count();
            let is_colour = matches!(after.get(digits), Some(b'm' | b'K'));
            text.extend_within(line.part(0..if is_colour { at } else { at + 2 }));
            line = line.part(at + 2 + if is_colour { digits + 1 } else { 0 }..line.len());
        }
        text.extend_within(line);
    })
}
