//! A byte buffer that may be read and written a little past its end.

use std::ops::{Deref, DerefMut, Index, Range};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, prelude::*, u8x16};

/// Minimum padding after every [`Text`], so that a wide load needs no special case at the end.
pub const PAD: usize = 64;

/// A byte range in a [`Text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// Marks a field that is missing from its line. It reads as empty. No real field equals it,
    /// because the first byte of a block belongs to no line.
    pub const ABSENT: Span = Span { start: 0, end: 0 };

    /// The span `start..end`. Texts stay under 4 GiB.
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// The length in bytes.
    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether it holds no byte.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Converts the span to a range, for slicing.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Returns the sub-span `within`, whose offsets are relative to this span's start.
    #[inline]
    pub fn part(self, within: Range<usize>) -> Span {
        Span::new(self.start as usize + within.start, self.start as usize + within.end)
    }
}

/// A growable byte buffer followed by at least [`PAD`] bytes of padding with arbitrary values.
#[derive(Clone)]
pub struct Text {
    bytes: Vec<u8>,
    len: usize,
}

impl Default for Text {
    fn default() -> Text {
        Text { bytes: vec![0; PAD], len: 0 }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Text {
        let mut text = Text::default();
        text.extend(bytes);
        text
    }
}

impl Text {
    /// The length in bytes, without the padding.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no byte.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes and their padding.
    #[inline]
    pub fn padded(&self) -> &[u8] {
        &self.bytes
    }

    /// The span of `part`, which is a slice of this text.
    #[inline]
    pub fn span_of(&self, part: &[u8]) -> Span {
        let start = part.as_ptr().addr() - self.bytes.as_ptr().addr();
        Span::new(start, start + part.len())
    }

    /// Empties the text and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Drops what lies past `len`.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Empties the text and frees its memory beyond `keep` bytes, such as a long line leaves
    /// behind.
    pub fn clear_and_shrink(&mut self, keep: usize) {
        self.len = 0;
        if self.bytes.len() > keep + PAD {
            self.bytes.truncate(keep + PAD);
            self.bytes.shrink_to_fit();
        }
    }

    /// Returns writable space for `count` more bytes plus [`PAD`]. Call [`Text::advance`] to keep
    /// what was written.
    #[inline]
    pub fn spare(&mut self, count: usize) -> &mut [u8] {
        let needed = self.len + count + PAD;
        if needed > self.bytes.len() {
            self.grow(needed);
        }
        &mut self.bytes[self.len..needed]
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        // `Vec` doubles its capacity, but only the part that is initialised here is resident.
        self.bytes.resize(needed + (self.len / 2).min(1 << 16), 0);
    }

    /// Extends the text over `count` bytes that were written into [`Text::spare`].
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
        debug_assert!(self.len + PAD <= self.bytes.len());
    }

    /// Appends a byte.
    #[inline]
    pub fn push(&mut self, byte: u8) {
        self.spare(1)[0] = byte;
        self.len += 1;
    }

    /// Appends bytes.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.spare(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends the first `count` bytes of `padded`, which has [`PAD`] more after them.
    #[inline]
    pub fn extend_padded(&mut self, padded: &[u8], count: usize) {
        Text::copy_padded(self.spare(count), padded, count);
        self.len += count;
    }

    /// Copies `count` bytes between slices that both have [`PAD`] more after them. A copy of fixed
    /// size is a few instructions, where one of the exact size is a call and a mispredicted jump.
    #[inline]
    pub fn copy_padded(to: &mut [u8], from: &[u8], count: usize) {
        to[..PAD].copy_from_slice(&from[..PAD]);
        if count > PAD {
            to[PAD..count].copy_from_slice(&from[PAD..count]);
        }
    }

    /// Appends a span of another text.
    #[inline]
    pub fn extend_from(&mut self, source: &Text, span: Span) {
        self.extend_padded(&source.bytes[span.start as usize..], span.len());
    }

    /// Appends a span of this text.
    #[inline]
    pub fn extend_within(&mut self, span: Span) {
        self.spare(span.len());
        self.bytes.copy_within(span.range(), self.len);
        self.len += span.len();
    }

    /// Runs `append` and returns the span of what it added.
    #[inline]
    pub fn build(&mut self, append: impl FnOnce(&mut Text)) -> Span {
        let start = self.len;
        append(self);
        Span::new(start, self.len)
    }

    /// Inverts the bytes from `start` on, which reverses how a sort key orders.
    #[inline]
    pub fn invert_from(&mut self, start: usize) {
        self.bytes[start..self.len].iter_mut().for_each(|byte| *byte = !*byte);
    }

    /// Appends an LF. A line that ends in CR gets CRLF instead, or the next reader would drop its
    /// CR.
    #[inline]
    pub fn end_line(&mut self) {
        if self.last() == Some(&b'\r') {
            self.push(b'\r');
        }
        self.push(b'\n');
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl DerefMut for Text {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }
}

impl Index<Span> for Text {
    type Output = [u8];

    #[inline]
    fn index(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }
}

/// Loads the eight bytes at `at` as a little-endian integer.
#[inline]
pub fn load_u64(padded: &[u8], at: usize) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&padded[at..at + 8]))
}

/// Whether the first `len` bytes of two padded slices are equal. For short keys this saves a call
/// to `memcmp`.
#[inline]
pub fn equal_padded(left: &[u8], right: &[u8], len: usize) -> bool {
    dispatch!(Level::baseline(), simd => {
        let mut at = 0;
        loop {
            let [left, right] = [left, right].map(|side| u8x16::from_slice(simd, &side[at..at + 16]));
            let same = left.simd_eq(right).to_bitmask().trailing_ones() as usize;
            if len - at <= 16 || same < 16 {
                return same >= len - at;
            }
            at += 16;
        }
    })
}

/// Loads the sixteen bytes at `at` as a little-endian integer.
#[inline]
pub fn load_u128(padded: &[u8], at: usize) -> u128 {
    u128::from_le(bytemuck::pod_read_unaligned(&padded[at..at + 16]))
}
