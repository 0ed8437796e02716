//! Splits a block into lines.

use fearless_simd::{Level, Simd, dispatch};

use super::{Positions, Window, low_bits};
use crate::{Span, Text};

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// This many NULs or more at the start of a line are treated as a file hole, not as data.
/// `copytruncate` or a crash can leave such holes.
pub const MIN_HOLE: usize = 16;

/// How many NULs `bytes` start with.
#[inline]
pub fn leading_nuls(bytes: &[u8]) -> usize {
    let whole =
        16 * bytes.as_chunks::<16>().0.iter().take_while(|&&chunk| chunk == [0; 16]).count();
    whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count()
}

/// The lines of a block, and what is known about their bytes.
#[derive(Default)]
pub struct Lines {
    /// Each line, without its LF or CRLF and without a BOM or a hole.
    pub spans: Vec<Span>,
    /// How many lines are empty.
    pub empty: usize,
    /// False if no line holds a tab.
    pub has_tab: bool,
    /// False if no line holds a control byte other than tab. Callers can then skip checking for
    /// partial results and abort lines.
    pub has_control: bool,
    /// How many NULs were dropped as holes.
    pub dropped_nuls: u64,
    /// Set by the caller to keep BOMs and holes as data.
    pub is_verbatim: bool,
    ends: Positions,
}

/// What the scan for LFs found out about the other bytes.
#[derive(Default)]
struct ByteStats {
    /// Nonzero if there is a tab.
    tabs: u64,
    /// Nonzero if there may be a BOM.
    bom_leads: u64,
    /// Number of control bytes other than tab and LF.
    controls: usize,
}

impl Lines {
    /// Finds the lines of `text` from `start` on. The text must end in LF.
    ///
    /// BOMs and holes are dropped from the start of every line, since `cat a b` can put a BOM
    /// there. They are overwritten with spaces, so that a scan across lines finds only whitespace
    /// between lines.
    pub fn index(&mut self, text: &mut Text, start: usize) {
        self.index_with(Level::new(), text, start);
    }

    pub(super) fn index_with(&mut self, level: Level, text: &mut Text, start: usize) {
        let seen = dispatch!(level, simd => self.find_lines(simd, text, start));
        let mut carriage_returns = 0;
        if seen.controls > 0 {
            let bytes = text.padded();
            for line in &mut self.spans {
                let has_cr = !line.is_empty() && bytes[line.end as usize - 1] == b'\r';
                line.end -= u32::from(has_cr);
                carriage_returns += usize::from(has_cr);
            }
        }
        self.dropped_nuls = 0;
        if seen.controls >= carriage_returns + MIN_HOLE && !self.is_verbatim {
            self.drop_holes(text);
        }
        if seen.bom_leads != 0 && !self.is_verbatim {
            for line in &mut self.spans {
                while text[*line].starts_with(BOM) {
                    (**text)[line.range()][..BOM.len()].fill(b' ');
                    line.start += BOM.len() as u32;
                }
            }
        }
        self.count_empty();
        self.has_tab = seen.tabs != 0;
        self.has_control = seen.controls > carriage_returns;
    }

    fn drop_holes(&mut self, text: &mut Text) {
        for line in &mut self.spans {
            let nuls = leading_nuls(&text[*line]);
            if nuls >= MIN_HOLE {
                (**text)[line.range()][..nuls].fill(b' ');
                line.start += nuls as u32;
                self.dropped_nuls += nuls as u64;
            }
        }
    }

    fn count_empty(&mut self) {
        self.empty = self.spans.iter().filter(|line| line.is_empty()).count();
    }

    /// Joins the lines on both sides of each LF in `newlines`, a sorted list of offsets.
    pub fn join_at(&mut self, newlines: &[u32]) {
        if newlines.is_empty() {
            return;
        }
        let mut newlines = newlines.iter().peekable();
        self.spans.dedup_by(|next, line| {
            let joins = newlines.next_if(|&&newline| newline < next.start).is_some();
            line.end = if joins { next.end } else { line.end };
            joins
        });
        self.has_control = true;
        self.count_empty();
    }

    /// Removes the lines for which `is_unwanted` is true, and overwrites them with spaces, except
    /// for LFs. Returns how many were removed.
    pub fn remove(
        &mut self,
        text: &mut Text,
        mut is_unwanted: impl FnMut(&Text, Span) -> bool,
    ) -> usize {
        let mut removed = 0;
        for line in self.spans.extract_if(.., |line| is_unwanted(text, *line)).collect::<Vec<_>>() {
            (**text)[line.range()]
                .iter_mut()
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            removed += 1;
        }
        self.count_empty();
        removed
    }

    #[inline(always)]
    fn find_lines<S: Simd>(&mut self, simd: S, text: &Text, start: usize) -> ByteStats {
        let mut seen = ByteStats::default();
        let mut ends = std::mem::take(&mut self.ends);
        ends.len = 0;
        let padded = text.padded();
        let len = text.len();
        for at in (start..len).step_by(64) {
            let window = Window::load(simd, padded, at);
            let inside = low_bits(len - at);
            let newlines = window.equal(b'\n') & inside;
            let tabs = window.equal(b'\t') & inside;
            let controls = window.between(0, 0x1F) & inside & !(newlines | tabs);
            seen.tabs |= tabs;
            seen.bom_leads |= window.equal(BOM[0]);
            seen.controls += controls.count_ones() as usize;
            if newlines.count_ones() <= 2 {
                ends.push::<2>(at, newlines);
            } else {
                ends.push::<8>(at, newlines);
            }
        }
        let found = ends.found();
        self.spans.clear();
        if let [first, later @ ..] = found {
            self.spans.push(Span { start: start as u32, end: *first });
            let pairs = found.iter().zip(later);
            self.spans.extend(pairs.map(|(&before, &end)| Span { start: before + 1, end }));
        }
        self.ends = ends;
        seen
    }
}
