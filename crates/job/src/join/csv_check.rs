//! Detects CSV given to `mr-join`. Without tabs each whole line would be a key, and none would
//! match.

use mrtools_io::Block;
use mrtools_record::{Result, fail, show};

const SEPARATORS: [u8; 3] = *b",;|";

/// Counts of the separators in one side of a join, used to decide whether it is CSV.
#[derive(Clone, Copy, Default)]
pub struct SeparatorCounts {
    has_tab: bool,
    /// Number of non-empty lines.
    lines: u64,
    /// For each separator, the number of lines with it in their first field. Once a tab is seen,
    /// only zero or non-zero matters, so counting stops early.
    holding: [u64; SEPARATORS.len()],
}

impl SeparatorCounts {
    pub fn add_block(&mut self, block: &Block<'_>) {
        let lines = || {
            block.lines.spans.iter().filter(|line| !line.is_empty()).map(|&line| &block.text[line])
        };
        self.has_tab |= block.lines.has_tab;
        self.lines += (block.lines.spans.len() - block.lines.empty) as u64;
        for (index, &separator) in SEPARATORS.iter().enumerate() {
            let is_settled = self.has_tab && self.holding[index] > 0;
            if is_settled || !block.text.contains(&separator) {
                continue;
            }
            let is_in_key = |line: &&[u8]| {
                memchr::memchr2(separator, b'\t', line).is_some_and(|at| line[at] == separator)
            };
            self.holding[index] += lines().filter(is_in_key).count() as u64;
        }
    }

    pub fn merge(mut self, other: SeparatorCounts) -> SeparatorCounts {
        self.has_tab |= other.has_tab;
        self.lines += other.lines;
        for index in 0..SEPARATORS.len() {
            self.holding[index] += other.holding[index];
        }
        self
    }

    /// Whether there is no tab and at least 3/4 of the lines hold separator `index`. Not all lines
    /// need to, since a quoted field may span several.
    fn is_csv(&self, index: usize) -> bool {
        !self.has_tab && 4 * self.holding[index] >= 3 * self.lines.max(1)
    }
}

/// Fails if a side looks like CSV, unless the other side shows that keys can hold its separator.
pub fn check(sides: [SeparatorCounts; 2], names: [String; 2]) -> Result<()> {
    for (side, other, name) in [(sides[0], sides[1], &names[0]), (sides[1], sides[0], &names[1])] {
        let is_unexplained =
            |&index: &usize| other.is_csv(index) || (other.lines > 0 && other.holding[index] == 0);
        if let Some(index) =
            (0..SEPARATORS.len()).filter(|&index| side.is_csv(index)).find(is_unexplained)
        {
            fail!(
                "{name} has no tabs, and seems to be CSV with {} between its fields.\n\
                 Convert it with mr-map --csv -H, or if each line is one key, with mr-map -e '$0'.",
                show::excerpt(&SEPARATORS[index..=index])
            );
        }
    }
    Ok(())
}
