//! What became of the input's lines.

use mrtools_record::stats::{Counter, Stats};

/// Input lines counted by outcome. The reader counts `read` and the operators count the outcomes,
/// so comparing `read` with their sum is an independent check.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineCounts {
    /// Every line of the input.
    pub read: u64,
    /// Lines that name the fields.
    pub header: u64,
    /// Lines with nothing on them.
    pub blank: u64,
    /// Lines that were skipped as unusable.
    pub bad: u64,
    /// Lines that gave no record.
    pub filtered: u64,
    /// Lines that gave at least one record.
    pub used: u64,
    /// NUL bytes dropped from holes before lines. This counts bytes, not lines.
    pub dropped_nuls: u64,
}

impl LineCounts {
    /// Adds another thread's counts.
    pub(super) fn add(&mut self, other: &LineCounts) {
        self.read += other.read;
        self.header += other.header;
        self.blank += other.blank;
        self.bad += other.bad;
        self.filtered += other.filtered;
        self.used += other.used;
        self.dropped_nuls += other.dropped_nuls;
    }

    /// Adds these counts to `stats`.
    pub(super) fn report(&self, stats: &mut Stats) {
        stats.add(Counter::LinesRead, self.read);
        stats.add(Counter::HeaderLines, self.header);
        stats.add(Counter::BlankLines, self.blank);
        stats.add(Counter::BadLines, self.bad);
        stats.add(Counter::FilteredLines, self.filtered);
        stats.add(Counter::UsedLines, self.used);
        stats.add_if_any(Counter::DroppedNuls, self.dropped_nuls);
    }
}
