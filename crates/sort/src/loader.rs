//! A per-thread buffer of records waiting to be sorted.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mrtools_io::Pages;
use mrtools_record::{PAD, Padded, Result, Text};

use crate::Record;
use crate::pool::Pool;

/// Sorting overhead per record: an 8-byte reference, and 4 bytes for its bucket and size.
const INDEX_BYTES: usize = 12;

/// Size of a loader's first chunk. Most inputs are small, and do not justify a huge page.
const FIRST_CHUNK: usize = 1 << 20;

/// A segment is closed once it exceeds this many records. Segments are the unit of parallel work,
/// so this lets threads share the work even when one loader holds all records.
const LONGEST_SEGMENT: usize = 1 << 14;

/// Records that are consecutive both in a chunk and in the input.
#[derive(Clone, Copy, Default)]
pub(crate) struct Segment {
    /// Position in the input, which breaks ties between equal keys in different segments.
    pub order: u64,
    pub chunk: usize,
    pub start: usize,
    pub count: usize,
}

/// Buffers one thread's records for a sorter, and samples them for choosing splitters.
#[repr(align(128))]
pub struct Loader {
    pool: Arc<Pool>,
    pub(crate) chunks: Vec<Pages<u8>>,
    pub(crate) segments: Vec<Segment>,
    /// Chunk and offset of each sampled record. Larger records are more likely to be sampled.
    pub(crate) samples: Vec<(usize, usize)>,
    /// Size of the longest sampled record.
    pub(crate) longest: usize,
    /// The segment being filled.
    open: Segment,
    /// The bytes used in the last chunk.
    used: usize,
    /// Staging buffer. New records are built here, in the CPU cache, and copied to a chunk in bulk.
    staged: Text,
    staged_count: usize,
    /// The staged weight that triggers that copy. The record that reaches it becomes a sample.
    next_sample: usize,
    random: fastrand::Rng,
}

impl Loader {
    /// An empty loader that takes its memory from `pool`.
    pub(crate) fn new(pool: Arc<Pool>) -> Loader {
        Loader {
            pool,
            chunks: Vec::new(),
            segments: Vec::new(),
            samples: Vec::new(),
            longest: 0,
            open: Segment::default(),
            used: 0,
            staged: Text::default(),
            staged_count: 0,
            next_sample: 0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// Sets the input position of the records that follow. Records with equal keys are ordered by
    /// this number, then in the order pushed.
    pub fn set_order(&mut self, order: u64) -> Result<()> {
        self.settle()?;
        self.open.order = order;
        Ok(())
    }

    /// Charges `bytes` to the sorter's budget, for records that are held elsewhere and will be
    /// loaded here.
    pub fn reserve(&mut self, bytes: usize) {
        self.pool.add_weight(bytes);
    }

    /// Releases a reservation. All reservations must be released before a sort.
    pub fn unreserve(&mut self, bytes: usize) {
        self.pool.weight.fetch_sub(bytes, Relaxed);
    }

    /// Whether it holds no record.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty() && self.staged_count == 0
    }

    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: Record<'_>) -> Result<()> {
        self.stage(|staged| record.store(staged))
    }

    /// Adds a record with this key, whose payload is written by `write_payload`.
    #[inline]
    pub fn build(&mut self, key: Padded<'_>, write_payload: impl FnOnce(&mut Text)) -> Result<()> {
        self.stage(|staged| Record::store_after_key(staged, key, write_payload))
    }

    /// Adds the record that `store` appends in its stored form.
    #[inline]
    pub(crate) fn stage(&mut self, store: impl FnOnce(&mut Text)) -> Result<()> {
        let start = self.staged.len();
        store(&mut self.staged);
        self.staged_count += 1;
        if self.staged_weight() >= self.next_sample { self.sample(start) } else { Ok(()) }
    }

    #[inline]
    fn staged_weight(&self) -> usize {
        self.staged.len() + self.staged_count * INDEX_BYTES
    }

    /// Flushes the staging buffer, and samples its last record, which begins at `start`.
    #[cold]
    fn sample(&mut self, start: usize) -> Result<()> {
        let len = self.staged.len() - start;
        // Any record long enough to set the size of a merge's buffers passes through here.
        self.longest = self.longest.max(len);
        self.unstage()?;
        self.samples.push((self.open.chunk, self.used - len));
        // The interval is random, since a fixed one would give a biased sample of periodic input.
        self.next_sample = self.random.usize(..=self.pool.range_bytes / 8);
        Ok(())
    }

    /// Moves the staged records to the last chunk, or to a new one if they do not fit.
    fn unstage(&mut self) -> Result<()> {
        let len = self.staged.len();
        let room = self.chunks.last().map_or(0, |chunk| chunk.len() - self.used);
        if len + PAD > room {
            self.close_segment();
            self.pool.add_weight(room);
            let is_small = self.chunks.is_empty()
                && len + PAD <= FIRST_CHUNK
                && FIRST_CHUNK < self.pool.chunk_size;
            let chunk =
                if is_small { Pages::zeroed(FIRST_CHUNK) } else { self.pool.take_chunk(len + PAD) };
            self.open.chunk = self.chunks.len();
            self.open.start = 0;
            self.used = 0;
            self.chunks.push(chunk?);
        }
        self.chunks[self.open.chunk][self.used..][..len].copy_from_slice(&self.staged);
        self.pool.add_weight(self.staged_weight());
        self.next_sample = self.next_sample.saturating_sub(self.staged_weight());
        self.used += len;
        self.open.count += std::mem::take(&mut self.staged_count);
        self.staged.clear_and_shrink(self.pool.range_bytes);
        if self.open.count > LONGEST_SEGMENT {
            self.close_segment();
        }
        Ok(())
    }

    fn close_segment(&mut self) {
        self.segments.extend((self.open.count > 0).then_some(self.open));
        self.open.start = self.used;
        self.open.count = 0;
    }

    /// Flushes the staging buffer and closes the open segment.
    pub(crate) fn settle(&mut self) -> Result<()> {
        if self.staged_count > 0 {
            self.unstage()?;
        }
        self.close_segment();
        Ok(())
    }

    /// Drops all records and returns the chunks to the pool. Call [`Loader::settle`] first.
    pub(crate) fn clear(&mut self) {
        self.pool.return_chunks(self.chunks.drain(..));
        self.segments.clear();
        self.samples.clear();
    }
}
