//! Searches for a short sequence of byte classes, such as the regex `[0-9][a-z]`.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::{Window, low_bits};
use crate::Padded;

/// The maximum number of classes in a sequence. Search windows overlap by this many bytes.
pub const MAX_SEQUENCE: usize = 8;
const STEP: usize = 64 - MAX_SEQUENCE;

/// A set of bytes, as inclusive ranges.
pub type ByteClass = Vec<(u8, u8)>;

/// A pattern that matches consecutive bytes, one from each class.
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

    /// Returns the start of the first match that lies entirely within `padded[stretch]`.
    #[inline]
    pub fn find(&self, padded: Padded<'_>, stretch: Range<usize>) -> Option<usize> {
        let starts = stretch.start..(stretch.end + 1).checked_sub(self.classes.len())?;
        dispatch!(self.level, simd => self.find_with(simd, padded, starts))
    }

    #[inline(always)]
    fn find_with<S: Simd>(
        &self,
        simd: S,
        padded: Padded<'_>,
        starts: Range<usize>,
    ) -> Option<usize> {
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
