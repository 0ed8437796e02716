//! Finds lines, words and fields by turning 64 bytes at a time into a mask of bits.
//!
//! Each scan is compiled for several instruction sets, and the best is chosen at run time. This
//! applies only to code inlined into `dispatch!`, hence the `#[inline(always)]` throughout.

pub mod binary;
pub mod csv;
mod fields;
mod lines;
mod sequence;
#[cfg(test)]
mod tests;
mod words;

pub use fields::{Separator, quoted_columns};
pub use lines::{Lines, MIN_HOLE, leading_nuls};
pub use sequence::{ByteClass, MAX_SEQUENCE, Sequence};
pub use words::{Words, is_whitespace};

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};

use crate::Padded;

/// 64 bytes of text in a SIMD vector. Its comparisons return a mask with one bit per byte.
#[derive(Clone, Copy)]
struct Window<S: Simd>(u8x64<S>);

impl<S: Simd> Window<S> {
    #[inline(always)]
    fn load(simd: S, padded: Padded<'_>, at: usize) -> Self {
        Window(u8x64::from_slice(simd, &padded.with_padding()[at..at + 64]))
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        (self.0 - low).simd_le(high - low).to_bitmask()
    }
}

/// Returns the index of the first `one` or `other` in `padded[stretch]`, or `stretch.end` if there
/// is none. On short fields this is faster than `memchr`, whose call costs more than its search.
#[inline]
pub fn find_either(padded: Padded<'_>, stretch: Range<usize>, one: u8, other: u8) -> usize {
    dispatch!(Level::baseline(), simd => {
        let mut at = stretch.start;
        while at < stretch.end {
            let bytes = u8x16::from_slice(simd, &padded.with_padding()[at..at + 16]);
            let found = (bytes.simd_eq(one) | bytes.simd_eq(other)).to_bitmask();
            if found != 0 {
                return stretch.end.min(at + found.trailing_zeros() as usize);
            }
            at += 16;
        }
        stretch.end
    })
}

/// Whether `padded[stretch]` contains a byte below 0x20.
#[inline]
pub fn has_control(padded: Padded<'_>, stretch: Range<usize>) -> bool {
    dispatch!(Level::baseline(), simd => {
        let mut at = stretch.start;
        while at < stretch.end {
            let bytes = u8x16::from_slice(simd, &padded.with_padding()[at..at + 16]);
            let found = bytes.simd_le(b' ' - 1).to_bitmask();
            if found != 0 {
                return at + (found.trailing_zeros() as usize) < stretch.end;
            }
            at += 16;
        }
        false
    })
}

/// How many LFs `text` holds.
pub fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// A mask of the lowest `count` bits, or of all 64.
#[inline(always)]
fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Collects the positions of set bits.
#[derive(Default)]
struct Positions {
    /// Longer than `len`, so that a fixed number can be written whatever the mask holds.
    slots: Vec<u32>,
    len: usize,
}

impl Positions {
    /// Appends `base` plus the index of each set bit. It always writes `STEP` slots at a time, even
    /// past the last bit, because a loop of the exact length would be mispredicted for most masks.
    #[inline(always)]
    fn push<const STEP: usize>(&mut self, base: usize, mut mask: u64) {
        if self.len + 64 + STEP > self.slots.len() {
            self.slots.resize(self.len + 1024, 0);
        }
        let mut at = self.len;
        self.len += mask.count_ones() as usize;
        loop {
            for slot in &mut self.slots[at..at + STEP] {
                *slot = base as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            at += STEP;
            if mask == 0 {
                return;
            }
        }
    }

    fn found(&self) -> &[u32] {
        &self.slots[..self.len]
    }
}
