//! Items: pieces of a key's state, in the compact form in which they pass through the sorter.
//!
//! An item is the index of a state and a value. A count may precede it, in the same form.
//! The form never leaves the process; partial results have one of their own.

use mrtools_record::number::{Decimal, Short};
use mrtools_record::{Text, load_u64};

/// In place of a state's index: the value is a record's text, for `--trace`.
pub const TRACE: usize = 0x7F;

const COUNTED: u8 = 0x80;

/// A value's first byte. For a [`Short`] it is the scale and the number of bytes instead.
const LONG_NUMBER: u8 = 0xFF;
const TEXT: u8 = 0xFE;

/// The most bytes that [`encode_short`] touches.
pub const SHORT_ROOM: usize = 10;

pub enum Value<'a> {
    Short(Short),
    Long(Decimal),
    Text(&'a [u8]),
}

pub struct Item<'a> {
    pub state: usize,
    /// How often the value occurs.
    pub count: u64,
    pub value: Value<'a>,
}

/// Writes an item at the start of `to`, and returns its length.
#[inline]
pub fn encode_short(to: &mut [u8], state: usize, short: Short) -> usize {
    let zigzag = (short.units << 1 ^ short.units >> 63) as u64;
    let extra_bytes = (zigzag | 1).ilog2() / 8;
    let to = &mut to[..SHORT_ROOM];
    to[0] = state as u8;
    to[1] = (short.scale << 3 | extra_bytes) as u8;
    to[2..].copy_from_slice(&zigzag.to_le_bytes());
    3 + extra_bytes as usize
}

#[inline]
pub fn write_number(out: &mut Text, state: usize, number: &Decimal) {
    match number.short() {
        Some(short) => {
            let len = encode_short(out.spare(SHORT_ROOM), state, short);
            out.advance(len);
        }
        None => write_bytes(out, state, LONG_NUMBER, number.to_string().as_bytes()),
    }
}

pub fn write_text(out: &mut Text, state: usize, text: &[u8]) {
    write_bytes(out, state, TEXT, text);
}

fn write_bytes(out: &mut Text, state: usize, tag: u8, bytes: &[u8]) {
    out.extend(&[state as u8, tag]);
    out.extend(&(bytes.len() as u32).to_le_bytes());
    out.extend(bytes);
}

/// Says that the item written next occurs `count` times.
pub fn write_count(out: &mut Text, count: u64) {
    if count != 1 {
        write_number(out, COUNTED.into(), &count.into());
    }
}

/// Reads the items in a stretch of padded bytes.
pub struct Items<'a> {
    padded: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Items<'a> {
    #[inline]
    pub fn new(padded: &'a [u8], stretch: std::ops::Range<usize>) -> Items<'a> {
        Items { padded, at: stretch.start, end: stretch.end }
    }

    #[inline(always)]
    fn read(&mut self) -> (usize, Value<'a>) {
        let (state, tag) = (self.padded[self.at].into(), self.padded[self.at + 1]);
        let word = load_u64(self.padded, self.at + 2);
        if tag < TEXT {
            let extra_bytes = usize::from(tag & 7);
            let zigzag = word & u64::MAX >> (56 - 8 * extra_bytes);
            self.at += 3 + extra_bytes;
            let units = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
            return (state, Value::Short(Short { units, scale: u32::from(tag >> 3) }));
        }
        let bytes = &self.padded[self.at + 6..][..word as u32 as usize];
        self.at += 6 + bytes.len();
        let long = || Decimal::parse_result(bytes).expect("`write_number` wrote a number");
        (state, if tag == TEXT { Value::Text(bytes) } else { Value::Long(long()) })
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Item<'a>> {
        let mut count = 1;
        while self.at < self.end {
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
