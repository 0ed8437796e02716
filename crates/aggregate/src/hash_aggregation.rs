//! Aggregates records that come in any order, and decides what happens when memory is full.
//!
//! State moves down through up to four levels, each slower and larger than the one before:
//!
//! 1. Each thread folds records into its hash table. `table_policy` sizes that, and bypasses it
//!    while keys do not recur.
//! 2. A full table is flushed to hash partitions, if its states are scalar. Those are merged by
//!    key, a partition at a time, when memory is full and at the end.
//! 3. Everything else goes to the sorter, as do the merged partitions.
//! 4. A full sorter spills a run to disk. A combiner prints partial results instead.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_io::{OutputBuffer, Resources, Sink, threads};
use mrtools_record::Result;
use mrtools_record::stats::{Counter, Stats};
use mrtools_sort::{Consumer, Loader, PageWriter, Record, Sorter};

use crate::collector::Collector;
use crate::flush_target::PartitionAggregator;
use crate::grouper::{GroupOutput, Grouper, finish_rows};
use crate::hash_partitions::HashPartitions;
use crate::plan::ReducePlan;
use crate::row::RowOutput;

/// All threads' collectors. They are handed over while no thread is reading.
type Collectors<'c, 'a> = [&'c mut Collector<'a>];

/// The state that the [`Collector`]s of an aggregation share.
pub struct HashAggregation<'a> {
    plan: &'a ReducePlan,
    resources: &'a Resources,
    sorter: Sorter<'a>,
    needs_key_order: bool,
    hash_partitioned_keys: AtomicU64,
}

impl<'a> HashAggregation<'a> {
    /// Creates an aggregation that ends in partial results.
    pub fn of_partials(plan: &'a ReducePlan, resources: &'a Resources) -> Self {
        let sorter = Sorter::new(resources, resources.budget.sort_share());
        let hash_partitioned_keys = AtomicU64::new(0);
        HashAggregation { plan, resources, sorter, needs_key_order: true, hash_partitioned_keys }
    }

    /// Creates an aggregation that ends in final rows. Unless `needs_key_order`, it may pass them
    /// on in any order.
    pub fn of_rows(plan: &'a ReducePlan, needs_key_order: bool, resources: &'a Resources) -> Self {
        let aggregation = HashAggregation::of_partials(plan, resources);
        HashAggregation { sorter: aggregation.sorter.metered(), needs_key_order, ..aggregation }
    }

    /// Returns a collector for one thread.
    pub fn collector(&self) -> Collector<'a> {
        let mut collector = Collector::new(self.plan, self.sorter.loader(), self.resources);
        collector.aggregator.needs_key_order = self.needs_key_order;
        collector
    }

    /// Whether reading must pause for [`Self::spill`] or [`Self::write_some_partials`].
    pub fn is_full(&self) -> bool {
        self.sorter.is_full()
    }

    /// Frees memory by merging the hash partitions and, if that is not enough, writing to disk.
    pub fn spill(&self, collectors: &mut Collectors<'_, 'a>) -> Result<()> {
        self.load_partitions(collectors)?;
        // If merging freed over half the memory, the keys fit in it.
        if !self.sorter.is_half_full() {
            return Ok(());
        }
        stop_partitioning(collectors);
        self.sorter.spill(&mut loaders(collectors))
    }

    /// Frees memory by printing partial results. Returns how many it printed.
    pub fn write_some_partials(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        output: &dyn Sink,
    ) -> Result<u64> {
        // Records left in a table would otherwise be printed after later ones.
        if self.plan.depends_on_order() {
            self.flush_tables(collectors)?;
        }
        self.load_partitions(collectors)?;
        stop_partitioning(collectors);
        self.write_sorted_partials(collectors, output)
    }

    /// Prints all remaining partial results, after the last record. Returns how many it printed.
    pub fn write_all_partials(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        output: &dyn Sink,
    ) -> Result<u64> {
        self.flush_tables(collectors)?;
        self.load_partitions(collectors)?;
        self.write_sorted_partials(collectors, output)
    }

    fn write_sorted_partials(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        output: &dyn Sink,
    ) -> Result<u64> {
        let mut groupers = self
            .resources
            .per_thread(|| Grouper::new(self.plan, GroupOutput::Partial, self.resources));
        self.sorter.drain(&mut loaders(collectors), &mut groupers, output)?;
        Ok(groupers.iter().map(|grouper| grouper.partials_written).sum())
    }

    /// Passes the rows of the records so far to `rows`, and keeps their state for more records.
    pub fn write_rows_so_far(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        rows: &dyn RowOutput,
    ) -> Result<()> {
        let resources = self.resources;
        self.flush_tables(collectors)?;
        self.load_partitions(collectors)?;
        // Merge each key's state into one run, so that the next call need not merge it again.
        let mut mergers = resources.per_thread(|| {
            Grouper::new(self.plan, GroupOutput::Merged(PageWriter::new(resources)), resources)
        });
        self.sorter.compact(&mut loaders(collectors), &mut mergers)?;
        drop(mergers);
        let mut groupers = resources.per_thread(|| Grouper::of_rows(self.plan, rows, resources));
        self.sorter.replay(&mut groupers, rows)?;
        finish_rows(&mut Vec::from_iter(&mut groupers), rows, &resources.budget).map(drop)
    }

    /// Passes the final rows to `rows`, after the last record. Returns the number of groups.
    pub fn write_rows(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        rows: &dyn RowOutput,
    ) -> Result<u64> {
        let resources = self.resources;
        self.flush_tables(collectors)?;
        let mut groupers = resources.per_thread(|| Grouper::of_rows(self.plan, rows, resources));
        let is_all_partitioned =
            !self.sorter.has_runs() && loaders(collectors).iter().all(|loader| loader.is_empty());
        if is_all_partitioned && !self.needs_key_order {
            self.group_partitions(collectors, &mut groupers, rows)?;
        } else {
            self.load_partitions(collectors)?;
            self.sorter.drain(&mut loaders(collectors), &mut groupers, rows)?;
        }
        finish_rows(&mut Vec::from_iter(&mut groupers), rows, &resources.budget)
    }

    /// Adds the counts of its spills and hash partitions to `stats`.
    pub fn report(&self, stats: &mut Stats) {
        stats.add(Counter::SpilledRecords, self.sorter.spilled_records());
        stats.findings.hash_partitioned_keys += self.hash_partitioned_keys.load(Relaxed);
    }

    /// Flushes every table and frees its memory.
    fn flush_tables(&self, collectors: &mut Collectors<'_, 'a>) -> Result<()> {
        // If one collector partitions, all must, so that a partition has all records of its keys.
        if collectors.iter().any(|collector| collector.aggregator.is_partitioning()) {
            collectors.iter_mut().for_each(|collector| collector.aggregator.start_partitioning());
        }
        let used = collectors.iter_mut().filter(|collector| collector.counts().records() > 0);
        threads::for_each(self.resources, &mut Vec::from_iter(used), |collector| {
            collector.aggregator.release()
        })
    }

    /// Merges the hash partitions into one record per key, and loads those into the sorter.
    fn load_partitions(&self, collectors: &mut Collectors<'_, 'a>) -> Result<()> {
        let mut consumers = self.resources.per_thread(|| ());
        self.merge_partitions(collectors, &mut consumers, |(), loader, record| loader.push(record))
    }

    /// Merges the hash partitions straight into `groupers`, without sorting them.
    fn group_partitions(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        groupers: &mut [Grouper<'_>],
        rows: &dyn RowOutput,
    ) -> Result<()> {
        let with_buffer = |grouper| (grouper, OutputBuffer::new(rows, &self.resources.budget));
        let mut consumers: Vec<(&mut Grouper<'_>, _)> =
            groupers.iter_mut().map(with_buffer).collect();
        self.merge_partitions(collectors, &mut consumers, |(grouper, out), _, record| {
            grouper.take(record, out)
        })?;
        consumers.iter_mut().try_for_each(|(grouper, out)| {
            grouper.end_range(out)?;
            out.flush()
        })
    }

    /// Aggregates the hash partitions in parallel. Calls `take` with one merged record for each
    /// key, in no particular order, along with the thread's element of `consumers` and its loader.
    fn merge_partitions<T: Send>(
        &self,
        collectors: &mut Collectors<'_, 'a>,
        consumers: &mut [T],
        take: impl Fn(&mut T, &mut Loader, Record<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let targets = collectors.iter_mut().map(|collector| &mut collector.aggregator.flush_target);
        let partitions = Vec::from_iter(targets.filter_map(|target| target.take_partitions()));
        if partitions.is_empty() {
            return Ok(());
        }
        let workers = loaders(collectors).into_iter().zip(consumers);
        let workers = workers
            .map(|(loader, consumer)| (PartitionAggregator::new(self.plan), loader, consumer));
        let shards = HashPartitions::gather(partitions)?.into_iter();
        threads::share(self.resources, &mut Vec::from_iter(workers), shards, |worker, _, shard| {
            let (aggregator, loader, consumer) = worker;
            let keys =
                aggregator.merge_partitions(shard, |record| take(consumer, loader, record))?;
            self.hash_partitioned_keys.fetch_add(keys, Relaxed);
            Ok(())
        })
    }
}

/// Turns off hash partitioning for good. Once the partitions have outgrown memory, their records
/// would all be sorted anyway.
fn stop_partitioning(collectors: &mut Collectors<'_, '_>) {
    collectors.iter_mut().for_each(|collector| collector.aggregator.stop_partitioning());
}

fn loaders<'c>(collectors: &'c mut Collectors<'_, '_>) -> Vec<&'c mut Loader> {
    collectors.iter_mut().map(|collector| &mut collector.aggregator.flush_target.loader).collect()
}
