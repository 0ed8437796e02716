//! The memory that a sorter's loaders share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrtools_io::{Pages, Resources};
use mrtools_record::Result;
use parking_lot::Mutex;

/// Allocates chunks for the loaders, and tracks their total memory use.
pub struct Pool {
    pub chunk_size: usize,
    /// Target bytes per key range. With its index and its output, a range should fit the L2 cache.
    pub range_bytes: usize,
    /// Bytes charged to the budget: the loaded records, plus the overhead of sorting them.
    pub weight: AtomicUsize,
    /// Empty chunks, reused after a spill because fresh memory costs a page fault for each page.
    free: Mutex<Vec<Pages<u8>>>,
}

impl Pool {
    pub fn new(resources: &Resources, capacity: usize) -> Pool {
        Pool {
            chunk_size: (capacity / (32 * resources.budget.threads))
                .clamp(256, 8 << 20)
                .next_power_of_two(),
            range_bytes: resources.budget.buffer_size().min(320 << 10),
            weight: 0.into(),
            free: Mutex::default(),
        }
    }

    pub fn add_weight(&self, bytes: usize) {
        self.weight.fetch_add(bytes, Relaxed);
    }

    /// Returns a chunk of at least `needed` bytes, reusing a free one if possible.
    pub fn take_chunk(&self, needed: usize) -> Result<Pages<u8>> {
        let mut free = self.free.lock();
        if needed <= self.chunk_size {
            return free.pop().map_or_else(|| Pages::zeroed(self.chunk_size), Ok);
        }
        // A long record needs an oversized chunk. Drop free chunks to make up for its memory.
        let kept = free.len().saturating_sub(needed.div_ceil(self.chunk_size));
        free.truncate(kept);
        Pages::zeroed(needed)
    }

    /// Keeps the chunks of standard size for reuse, and frees the others.
    pub fn return_chunks(&self, chunks: impl Iterator<Item = Pages<u8>>) {
        self.free.lock().extend(chunks.filter(|chunk| chunk.len() == self.chunk_size));
    }

    pub fn release(&self) {
        self.free.lock().clear();
    }
}
