//! Finds runs of non-whitespace.

use fearless_simd::{Level, Simd, dispatch};

use super::{Positions, Window, low_bits};
use crate::{Padded, Span, Text};

/// Whether `byte` separates words: ASCII whitespace, as matched by a regex's `\s`.
#[inline]
pub fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Splits lines into words, and keeps its buffers between calls.
#[derive(Default)]
pub struct Words {
    /// The offsets of word boundaries, alternating between start and end.
    edges: Positions,
    /// For each 64-byte window, the mask of its word boundaries and the number of earlier ones.
    ranks: Vec<(u64, u32)>,
}

impl Words {
    /// Returns the words of `lines`, and sets `line_of` to the index of each word's line. There
    /// must be only whitespace between the lines.
    pub fn find(&mut self, text: &Text, lines: &[Span], line_of: &mut Vec<u32>) -> &[Span] {
        self.find_with(Level::new(), text, lines, line_of)
    }

    pub(super) fn find_with(
        &mut self,
        level: Level,
        text: &Text,
        lines: &[Span],
        line_of: &mut Vec<u32>,
    ) -> &[Span] {
        dispatch!(level, simd => self.scan(simd, text.padded(), lines, line_of));
        bytemuck::cast_slice(self.edges.found())
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &mut self,
        simd: S,
        padded: Padded<'_>,
        lines: &[Span],
        line_of: &mut Vec<u32>,
    ) {
        let start = lines.first().map_or(0, |line| line.start as usize);
        let end = lines.last().map_or(0, |line| line.end as usize);
        let mut edges = std::mem::take(&mut self.edges);
        edges.len = 0;
        self.ranks.clear();
        let mut in_word = 0;
        for at in (start..end + 1).step_by(64) {
            let window = Window::load(simd, padded, at);
            let letters = !(window.equal(b' ') | window.between(b'\t', b'\r')) & low_bits(end - at);
            let mask = letters ^ (letters << 1 | in_word);
            in_word = letters >> 63;
            self.ranks.push((mask, edges.len as u32));
            edges.push::<12>(at, mask);
        }

        // Fill `line_of` in fixed steps. A line may write past its last word, and the next line
        // overwrites the excess.
        const STEP: usize = 16;
        let count = edges.len / 2;
        line_of.resize(count + STEP, 0);
        let mut word = 0;
        for (index, line) in lines.iter().enumerate() {
            let at = line.end as usize - start;
            let (mask, before) = self.ranks[at / 64];
            let through_line = (before + (mask << (63 - at % 64)).count_ones()) as usize / 2;
            while word < through_line {
                line_of[word..word + STEP].fill(index as u32);
                word += STEP;
            }
            word = through_line;
        }
        line_of.truncate(count);
        self.edges = edges;
    }
}
