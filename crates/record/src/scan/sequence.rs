//! Finds a few bytes in a row, each of a class of its own.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};

/// The most classes in a sequence. Windows overlap by so much.
pub const MAX_SEQUENCE: usize = 8;
const STEP: usize = 64 - MAX_SEQUENCE;

/// Ranges of bytes, with both ends included.
pub type ByteClass = Vec<(u8, u8)>;

/// Classes of bytes that follow each other.
pub struct Sequence {
    classes: Vec<ByteClass>,
    level: Level,
}

impl Sequence {
    /// A sequence of at most [`MAX_SEQUENCE`] classes.
    pub fn new(classes: Vec<ByteClass>) -> Sequence {
        Sequence::with_level(Level::new(), classes)
    }

    pub(super) fn with_level(level: Level, classes: Vec<ByteClass>) -> Sequence {
        assert!(classes.len() <= MAX_SEQUENCE);
        Sequence { classes, level }
    }

    /// Where it first starts, if it lies within a stretch of padded text.
    #[inline]
    pub fn find(&self, padded: &[u8], stretch: Range<usize>) -> Option<usize> {
        let starts = stretch.start..(stretch.end + 1).checked_sub(self.classes.len())?;
        dispatch!(self.level, simd => self.find_with(simd, padded, starts))
    }

    #[inline(always)]
    fn find_with<S: Simd>(&self, simd: S, padded: &[u8], starts: Range<usize>) -> Option<usize> {
        let mut at = starts.start;
        while at < starts.end {
            let window = Window::load(simd, padded, at);
            let mut found = low_bits(STEP.min(starts.end - at));
            for (offset, class) in self.classes.iter().enumerate() {
                let mut members = 0;
                for &(low, high) in class {
                    members |= window.between(low, high);
                }
                found &= members >> offset;
            }
            if found != 0 {
                return Some(at + found.trailing_zeros() as usize);
            }
            at += STEP;
        }
        None
    }
}
