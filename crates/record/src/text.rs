//! A byte buffer that may be read and written a little past its end.

use std::ops::{Deref, DerefMut, Index, Range};

use bytemuck::{Pod, Zeroable};

use crate::{PAD, Padded};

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

    /// The bytes, as a padded slice.
    #[inline(always)]
    pub fn padded(&self) -> Padded<'_> {
        Padded::new(&self.bytes, self.len)
    }

    /// The bytes of `span`, as a padded slice.
    #[inline(always)]
    pub fn slice(&self, span: Span) -> Padded<'_> {
        Padded::new(&self.bytes[span.start as usize..], span.len())
    }

    /// The memory in use, which does not shrink when the text does.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.bytes.len()
    }

    /// The span of `part`, which is a slice of this text.
    #[inline]
    pub fn span_of(&self, part: &[u8]) -> Span {
        let start = part.as_ptr().addr() - self.bytes.as_ptr().addr();
        Span::new(start, start + part.len())
    }

    /// Whether there is a NUL in or between these spans.
    pub fn has_nul(&self, spans: &[Span]) -> bool {
        let start = spans.iter().map(|span| span.start).min().unwrap_or(0);
        let end = spans.iter().map(|span| span.end).max().unwrap_or(0);
        memchr::memchr(0, &self[Span { start, end }]).is_some()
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

    /// As [`Text::extend`], but faster for a short slice.
    #[inline]
    pub fn extend_padded(&mut self, bytes: Padded<'_>) {
        bytes.copy_to(self.spare(bytes.len()));
        self.len += bytes.len();
    }

    /// Appends a span of another text.
    #[inline]
    pub fn extend_from(&mut self, source: &Text, span: Span) {
        self.extend_padded(source.slice(span));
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

    /// Runs `append`, and puts the length of what it added before that, in four bytes.
    /// [`Padded::after_length`] finds it again.
    #[inline]
    pub fn build_with_length<T>(&mut self, append: impl FnOnce(&mut Text) -> T) -> T {
        let start = self.len;
        self.extend(&[0; 4]);
        let result = append(self);
        self.set_length_at(start);
        result
    }

    /// Fills the four bytes at `start` with the length of all that follows them.
    #[inline]
    pub fn set_length_at(&mut self, start: usize) {
        let length = (self.len - start - 4) as u32;
        self.bytes[start..start + 4].copy_from_slice(&length.to_le_bytes());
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
