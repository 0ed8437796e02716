//! A byte slice that may be read a little past its end.

use std::ops::{Deref, Range};

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

/// The least padding after a [`Padded`] slice, so that a wide load needs no special case at the
/// end.
pub const PAD: usize = 64;

/// A byte slice that is followed by at least [`PAD`] readable bytes with arbitrary values.
///
/// Short keys and fields can thus be copied and compared with a few loads of fixed size.
/// With their exact size, each would cost a call and a mispredicted jump.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    /// The slice and whatever follows it in its buffer.
    buffer: &'a [u8],
    len: usize,
}

impl<'a> Padded<'a> {
    /// A slice of no bytes.
    pub const EMPTY: Padded<'static> = Padded { buffer: &[0; PAD], len: 0 };

    /// Wraps the first `len` bytes of `buffer`, which must have [`PAD`] more. If it does not, a
    /// wide load panics.
    #[inline(always)]
    pub fn new(buffer: &'a [u8], len: usize) -> Padded<'a> {
        debug_assert!(len + PAD <= buffer.len());
        Padded { buffer, len }
    }

    /// Wraps all of `buffer` but its last [`PAD`] bytes.
    #[inline]
    pub fn of_buffer(buffer: &'a [u8]) -> Padded<'a> {
        Padded::new(buffer, buffer.len().saturating_sub(PAD))
    }

    /// Returns the bytes without the padding.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.buffer[..self.len]
    }

    /// Returns the bytes and the padding.
    #[inline(always)]
    pub fn with_padding(self) -> &'a [u8] {
        self.buffer
    }

    /// The length in bytes, without the padding.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether it holds no byte.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Returns a part of the slice.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Padded<'a> {
        Padded::new(&self.buffer[range.start..], range.end - range.start)
    }

    /// Returns the slice without its first `count` bytes.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Padded<'a> {
        self.slice(count..self.len)
    }

    /// Loads the eight bytes at `at` as a little-endian integer. They may reach into the padding.
    #[inline(always)]
    pub fn load_u64(self, at: usize) -> u64 {
        load_u64(self.buffer, at)
    }

    /// As [`Padded::load_u64`], for sixteen bytes.
    #[inline(always)]
    pub fn load_u128(self, at: usize) -> u128 {
        u128::from_le(bytemuck::pod_read_unaligned(&self.buffer[at..at + 16]))
    }

    /// Reads the four-byte length at `at`, and returns the range of that length which follows it.
    #[inline(always)]
    pub fn after_length(self, at: usize) -> Range<usize> {
        at + 4..at + 4 + self.load_u64(at) as u32 as usize
    }

    /// Returns the slices that this one consists of, each of which follows its four-byte length.
    #[inline]
    pub fn length_prefixed(self) -> impl Iterator<Item = Padded<'a>> + Clone {
        let mut at = 0;
        std::iter::from_fn(move || {
            let range = (at < self.len).then(|| self.after_length(at))?;
            at = range.end;
            Some(self.slice(range))
        })
    }

    /// Copies the bytes to the start of `room`, of which it may overwrite [`PAD`] more.
    #[inline(always)]
    pub fn copy_to(self, room: &mut [u8]) {
        room[..PAD].copy_from_slice(&self.buffer[..PAD]);
        if self.len > PAD {
            room[PAD..self.len].copy_from_slice(&self.buffer[PAD..self.len]);
        }
    }
}

impl Deref for Padded<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl PartialEq for Padded<'_> {
    #[inline(always)]
    fn eq(&self, other: &Padded<'_>) -> bool {
        self.len == other.len && start_equally(self.buffer, other.buffer, self.len)
    }
}

/// Whether two buffers have the same first `len` bytes, compared 16 at a time.
#[inline]
fn start_equally(left: &[u8], right: &[u8], len: usize) -> bool {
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

/// Loads the eight bytes at `at` as a little-endian integer.
#[inline]
pub fn load_u64(bytes: &[u8], at: usize) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 8]))
}

#[test]
fn the_padding_has_no_say_in_equality() {
    let zeros = [0; 40 + PAD];
    for len in 0..40 {
        for differing in 0..zeros.len() {
            let mut other = zeros;
            other[differing] = 1;
            assert_eq!(Padded::new(&zeros, len) == Padded::new(&other, len), differing >= len);
        }
        assert!(Padded::new(&zeros, len) != Padded::new(&zeros, len + 1));
    }
}
