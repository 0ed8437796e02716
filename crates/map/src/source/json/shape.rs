//! A fast path for JSON logs, whose lines mostly differ only in their values.
//!
//! A line that `serde_json` has accepted gives a *shape*: its text, with a slot for each string
//! value, number, `true`, `false` and `null`. A later line with the same text around a valid value
//! in each slot is valid too, and has the same fields in the same slots. Any other line is parsed
//! in full.

use mrtools_record::scan::find_either;
use mrtools_record::{Padded, Span, Text};

/// A template of a JSON line: fixed text with a slot for each scalar value.
pub struct Shape {
    /// The fixed text: the part before each slot, then the part after the last.
    fixed_text: Text,
    slots: Vec<ValueSlot>,
    /// The text after the last slot, as a span of `fixed_text`.
    tail: Span,
}

/// The position of one scalar value in a [`Shape`].
struct ValueSlot {
    /// The text before the value, as a span of `Shape::fixed_text`.
    before: Span,
    /// Indexes of the plan's fields that take this value.
    fields: Vec<usize>,
}

impl Shape {
    /// Builds the shape of a valid line, given the spans of its requested fields in `row`. Returns
    /// `None` if one of them is an object or an array.
    pub fn of(text: &Text, line: Span, row: &[Span]) -> Option<Shape> {
        let mut shape =
            Shape { fixed_text: Text::default(), slots: Vec::new(), tail: Span::ABSENT };
        let mut at = line.start as usize;
        let mut glue_start = line.start as usize;
        let end = line.end as usize;
        while at < end {
            let start = at;
            if matches!(text.padded()[at], b'{' | b'}' | b'[' | b']' | b':' | b',' | b' ') {
                at += 1;
                continue;
            }
            at = value_end(text.padded(), start, end)?;
            if !text.padded()[at..end].trim_ascii_start().starts_with(b":") {
                let before = shape
                    .fixed_text
                    .build(|fixed_text| fixed_text.extend_from(text, Span::new(glue_start, start)));
                let fields =
                    (0..row.len()).filter(|&field| row[field] == Span::new(start, at)).collect();
                shape.slots.push(ValueSlot { before, fields });
                glue_start = at;
            }
        }
        shape.tail = shape
            .fixed_text
            .build(|fixed_text| fixed_text.extend_from(text, Span::new(glue_start, end)));
        let in_holes: usize = shape.slots.iter().map(|slot| slot.fields.len()).sum();
        (in_holes == row.iter().filter(|&&field| field != Span::ABSENT).count()).then_some(shape)
    }

    /// Matches `line` against this shape and sets `row`. On a mismatch it returns `None`, and `row`
    /// may be partly set. `line` must be UTF-8 without control bytes.
    #[inline]
    pub fn fit(&self, text: &Text, line: Span, row: &mut [Span]) -> Option<()> {
        let padded = text.padded();
        let end = line.end as usize;
        let past = |fixed_text: Span, at: usize| {
            let after = at + fixed_text.len();
            (after <= end && self.fixed_text.slice(fixed_text) == padded.slice(at..after))
                .then_some(after)
        };
        let mut at = line.start as usize;
        for slot in &self.slots {
            let start = past(slot.before, at)?;
            at = value_end(padded, start, end)?;
            slot.fields.iter().for_each(|&field| row[field] = Span::new(start, at));
        }
        (past(self.tail, at)? == end).then_some(())
    }
}

/// Returns the end of the JSON string, number or keyword at `start`, or `None` if it is invalid.
#[inline]
fn value_end(padded: Padded<'_>, start: usize, end: usize) -> Option<usize> {
    let bytes = &padded[start..end];
    match *bytes {
        [b'"', ..] => string_end(padded, start + 1, end),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(start + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(start + 5),
        _ => Some(start + number_len(bytes)?),
    }
}

#[inline]
fn string_end(padded: Padded<'_>, mut at: usize, end: usize) -> Option<usize> {
    loop {
        at = find_either(padded, at..end, b'"', b'\\');
        at += match padded[at..end] {
            [b'"', ..] => return Some(at + 1),
            [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [_, b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[inline]
fn number_len(bytes: &[u8]) -> Option<usize> {
    let past_digits = |at: usize| {
        Some(at + bytes.get(at..)?.iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&end| end > at)
    };
    let start = usize::from(bytes.first() == Some(&b'-'));
    let mut at = if bytes.get(start) == Some(&b'0') { start + 1 } else { past_digits(start)? };
    if bytes.get(at) == Some(&b'.') {
        at = past_digits(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = past_digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}
