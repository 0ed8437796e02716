//! The external sort's driver: tracks the loaders' memory, spills runs, and merges them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use mrtools_io::{Meter, OrderedOutput, Resources, Sink};
use mrtools_record::Result;
use parking_lot::Mutex;

use crate::distribute::sort_loaded;
use crate::merge::merge;
use crate::pool::Pool;
use crate::runs::{Runs, page_size};
use crate::{Consumer, Loader};

/// Sorts the records of its [`Loader`]s. Whenever [`Sorter::is_full`], the caller must stop loading
/// and call [`Sorter::spill`] or [`Sorter::drain`].
pub struct Sorter<'a> {
    resources: &'a Resources,
    capacity: usize,
    pool: Arc<Pool>,
    runs: Mutex<Option<Runs>>,
    /// Size of the longest sampled record, for estimating a merge's memory.
    longest: AtomicUsize,
    spilled: AtomicU64,
    meter: Option<&'a Meter>,
}

impl<'a> Sorter<'a> {
    /// Creates a sorter with a memory budget of `capacity` bytes.
    pub fn new(resources: &'a Resources, capacity: usize) -> Sorter<'a> {
        Sorter {
            resources,
            capacity,
            pool: Arc::new(Pool::new(resources, capacity)),
            runs: Mutex::default(),
            longest: 0.into(),
            spilled: 0.into(),
            meter: None,
        }
    }

    /// Returns an empty loader, through which one thread adds records.
    pub fn loader(&self) -> Loader {
        Loader::new(Arc::clone(&self.pool))
    }

    /// Makes [`Sorter::drain`] report its progress on the reduce meter.
    pub fn metered(self) -> Sorter<'a> {
        Sorter { meter: Some(&self.resources.meters.reduce), ..self }
    }

    /// Whether the loaders have used up the memory.
    pub fn is_full(&self) -> bool {
        self.pool.weight.load(Relaxed) > self.capacity
    }

    /// Whether the loaders have used more than half of the memory.
    pub fn is_half_full(&self) -> bool {
        self.pool.weight.load(Relaxed) > self.capacity / 2
    }

    /// Whether any sorted runs are on disk.
    pub fn has_runs(&self) -> bool {
        self.runs.lock().is_some()
    }

    /// How many records have been written to disk, counting each pass.
    pub fn spilled_records(&self) -> u64 {
        self.spilled.load(Relaxed)
    }

    /// Frees the empty chunks that are kept for reuse.
    pub fn release(&self) {
        self.pool.release();
    }

    /// Sorts the loaders' records into a new run on disk, and empties the loaders.
    pub fn spill(&self, loaders: &mut [&mut Loader]) -> Result<()> {
        let mut slot = self.runs.lock();
        let mut runs = slot.take().map_or_else(|| Runs::new(self.resources), Ok)?;
        runs.add(self.resources.budget.threads, self.resources, |writers, output| {
            self.sort(loaders, writers, output)
        })?;
        *slot = Some(runs);
        Ok(())
    }

    /// Passes all records so far to the consumers, whose output goes to `sink` in key order.
    pub fn drain<C: Consumer>(
        &self,
        loaders: &mut [&mut Loader],
        consumers: &mut [C],
        sink: &dyn Sink,
    ) -> Result<()> {
        let resources = self.resources;
        let output = OrderedOutput::new(sink, resources).metered(self.meter);
        if self.runs.lock().is_some() {
            self.spill(loaders)?;
            self.pool.release();
        }
        let Some(mut runs) = self.runs.lock().take() else {
            return self.sort(loaders, consumers, &output);
        };
        // Each thread holds a page of each run, and a page is as long as its longest record.
        let pages = self.capacity / (page_size(resources) + self.longest.load(Relaxed)).max(1);
        let threads = (pages / 2).clamp(1, resources.budget.threads);
        // Cap the fan-in: each range re-reads a page of every run, so beyond this width another
        // merge pass is cheaper.
        let widest = 2 * resources.budget.buffer_size() / page_size(resources);
        let fan_in = (pages / threads).clamp(2, widest);
        loop {
            self.spilled.fetch_add(runs.records, Relaxed);
            if runs.extents.len() <= fan_in {
                let threads = threads.min(consumers.len());
                return merge(&runs, &runs.extents, &mut consumers[..threads], &output, resources);
            }
            let mut merged = Runs::new(resources)?;
            // A smaller fan-in is cheaper, so merge no more runs at once than the remaining passes
            // require.
            for group in
                runs.extents.chunks(runs.extents.len().div_ceil(fan_in / 2).clamp(2, fan_in))
            {
                merged.add(threads, resources, |writers, output| {
                    merge(&runs, group, writers, output, resources)
                })?;
                runs.file.discard(group[0].start..group[group.len() - 1].end);
            }
            runs = merged;
        }
    }

    /// Drains all records through the consumers, and keeps their output as the only run. The
    /// consumers must write records in key order, through [`PageWriter`]s.
    ///
    /// [`PageWriter`]: crate::PageWriter
    pub fn compact<C: Consumer>(
        &self,
        loaders: &mut [&mut Loader],
        consumers: &mut [C],
    ) -> Result<()> {
        let mut runs = Runs::new(self.resources)?;
        self.drain(loaders, consumers, &runs.file)?;
        runs.extents.push(0..runs.file.end());
        *self.runs.lock() = Some(runs);
        Ok(())
    }

    /// Passes the records of the latest [`Sorter::compact`] to the consumers, without removing
    /// them.
    pub fn replay<C: Consumer>(&self, consumers: &mut [C], sink: &dyn Sink) -> Result<()> {
        let output = OrderedOutput::new(sink, self.resources);
        let runs = self.runs.lock();
        runs.iter()
            .try_for_each(|runs| merge(runs, &runs.extents, consumers, &output, self.resources))
    }

    /// Sorts the records in memory into the consumers, and empties the loaders.
    fn sort<C: Consumer>(
        &self,
        loaders: &mut [&mut Loader],
        consumers: &mut [C],
        output: &OrderedOutput<'_>,
    ) -> Result<()> {
        for loader in loaders.iter_mut() {
            loader.settle()?;
            self.longest.fetch_max(loader.longest, Relaxed);
        }
        let ranges = self.pool.weight.swap(0, Relaxed).div_ceil(self.pool.range_bytes);
        sort_loaded(loaders, ranges, consumers, output, self.resources)?;
        loaders.iter_mut().for_each(|loader| loader.clear());
        Ok(())
    }
}
