//! What the parts of one reader share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::ReadPlan;
use crate::Resources;

/// The plan, resources and counters shared by the ranged and streaming readers.
pub struct ReadContext<'a> {
    pub resources: &'a Resources,
    pub plan: &'a ReadPlan,
    pub bytes_read: AtomicU64,
    /// The number of CSV records left out because a quoted field was still being written.
    pub unfinished_records: AtomicU64,
}

impl ReadContext<'_> {
    pub fn count_unfinished_record(&self) {
        self.unfinished_records.fetch_add(1, Relaxed);
    }

    pub fn count_read(&self, bytes: usize) {
        self.bytes_read.fetch_add(bytes as u64, Relaxed);
        if self.plan.is_metered {
            self.resources.meters.map.advance(bytes as u64);
        }
    }
}
