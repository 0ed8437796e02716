//! Items: pieces of a key's state, in the compact binary encoding that passes through the sorter.
//!
//! An item is a state index followed by a value. It may be preceded by a repeat count, which is
//! encoded like an item. The encoding is private to the process; partial results have their own.

use mrtools_record::number::{Decimal, ShortDecimal};
use mrtools_record::{Padded, Text};

/// A reserved state index: the value is a record's text, for `--trace`.
pub const TRACE: usize = 0x7F;

/// A reserved state index: the value is the repeat count of the next item.
const COUNTED: u8 = 0x80;

/// One of the tags in a value's first byte. For a [`ShortDecimal`], that byte holds the scale and
/// the length instead.
const LONG_NUMBER: u8 = 0xFF;
const TEXT: u8 = 0xFE;
const POSITIONED: u8 = 0xFD;
/// The tag of a text whose length fits in one byte.
const SHORT_TEXT: u8 = 0xFC;

/// The buffer space needed to write an item that holds a [`ShortDecimal`].
const SHORT_ROOM: usize = 10;

/// The value of an item.
pub enum Value<'a> {
    Short(ShortDecimal),
    Long(Decimal),
    Text(&'a [u8]),
    /// A text with its position in the input.
    Positioned(u64, &'a [u8]),
}

impl Value<'_> {
    pub const ONE: Value<'static> = Value::Short(ShortDecimal { units: 1, scale: 0 });
}

impl From<Decimal> for Value<'_> {
    #[inline]
    fn from(number: Decimal) -> Self {
        number.short().map_or(Value::Long(number), Value::Short)
    }
}

/// A decoded item: a value to add to the plan's state at index `state`.
pub struct Item<'a> {
    pub state: usize,
    /// How often the value occurs.
    pub count: u64,
    pub value: Value<'a>,
}

/// Appends an item.
#[inline(always)]
pub fn write(out: &mut Text, state: usize, value: &Value<'_>) {
    let Value::Short(short) = value else { return write_other(out, state, value) };
    let zigzag = (short.units << 1 ^ short.units >> 63) as u64;
    let extra_bytes = (zigzag | 1).ilog2() / 8;
    let room = &mut out.spare(SHORT_ROOM)[..SHORT_ROOM];
    room[0] = state as u8;
    room[1] = (short.scale << 3 | extra_bytes) as u8;
    room[2..].copy_from_slice(&zigzag.to_le_bytes());
    out.advance(3 + extra_bytes as usize);
}

/// Appends a text.
#[inline(always)]
pub fn write_text(out: &mut Text, state: usize, text: Padded<'_>) {
    let len = text.len();
    let Ok(short_len) = u8::try_from(len) else {
        return write_other(out, state, &Value::Text(&text));
    };
    let (header, room) = out.spare(3 + len).split_at_mut(3);
    header.copy_from_slice(&[state as u8, SHORT_TEXT, short_len]);
    text.copy_to(room);
    out.advance(3 + len);
}

fn write_other(out: &mut Text, state: usize, value: &Value<'_>) {
    let mut write = |tag: u8, bytes: &[u8]| {
        out.extend(&[state as u8, tag]);
        out.extend(&(bytes.len() as u32).to_le_bytes());
        out.extend(bytes);
    };
    match value {
        Value::Short(_) => unreachable!("`write` does those"),
        Value::Long(number) => write(LONG_NUMBER, number.to_string().as_bytes()),
        Value::Text(text) => write(TEXT, text),
        Value::Positioned(position, text) => {
            write(POSITIONED, text);
            out.extend(&position.to_le_bytes());
        }
    }
}

/// Appends the repeat count of the next item. A count of 1 is left out.
#[inline]
pub fn write_count(out: &mut Text, count: u64) {
    if count != 1 {
        write(out, COUNTED.into(), &Value::Short(ShortDecimal { units: count as i64, scale: 0 }));
    }
}

/// An iterator that decodes the items in a slice.
pub struct Items<'a> {
    bytes: Padded<'a>,
    at: usize,
}

impl<'a> Items<'a> {
    #[inline]
    pub fn new(bytes: Padded<'a>) -> Items<'a> {
        Items { bytes, at: 0 }
    }

    #[inline(always)]
    fn read(&mut self) -> (usize, Value<'a>) {
        let buffer = self.bytes.with_padding();
        let state = buffer[self.at].into();
        let tag = buffer[self.at + 1];
        let word = self.bytes.load_u64(self.at + 2);
        if tag < SHORT_TEXT {
            let extra_bytes = usize::from(tag & 7);
            let zigzag = word & u64::MAX >> (56 - 8 * extra_bytes);
            self.at += 3 + extra_bytes;
            let units = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
            return (state, Value::Short(ShortDecimal { units, scale: u32::from(tag >> 3) }));
        }
        if tag == SHORT_TEXT {
            let bytes = &buffer[self.at + 3..][..word as u8 as usize];
            self.at += 3 + bytes.len();
            return (state, Value::Text(bytes));
        }
        let bytes = &buffer[self.at + 6..][..word as u32 as usize];
        self.at += 6 + bytes.len();
        let value = match tag {
            TEXT => Value::Text(bytes),
            POSITIONED => {
                self.at += 8;
                Value::Positioned(self.bytes.load_u64(self.at - 8), bytes)
            }
            _ => Value::Long(Decimal::parse_own(bytes).expect("`write` wrote a number")),
        };
        (state, value)
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Item<'a>> {
        let mut count = 1;
        while self.at < self.bytes.len() {
            match self.read() {
                (state, Value::Short(short)) if state == COUNTED.into() => {
                    count = short.units as u64
                }
                (state, value) => return Some(Item { state, count, value }),
            }
        }
        None
    }
}
