//! Sorts a shuffle's records, and hands each partition to a task.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use mrtools_io::{Resources, Sink, SpoolStore};
use mrtools_record::Result;
use mrtools_record::scan::count_lines;
use mrtools_record::stats::{Counter, Stats};
use mrtools_sort::{Loader, Sorter};
use parking_lot::Mutex;

use super::keying::ShuffleBuffer;
use super::partitions::{Feed, Partition, cut_into_ranges};
use super::printer::GroupPrinter;
use super::writer::ShuffleWriter;
use crate::partition::Partitioner;
use crate::tasks::{Attempt, Deliver, TaskRunner};

/// All of a shuffle's writers. They are handed over while none is in use.
type Writers<'w> = [&'w mut ShuffleWriter];

/// An external sort of [`ShuffleBuffer`] records, by partition and then by key.
pub struct Shuffle<'a> {
    resources: &'a Resources,
    partitions: usize,
    sorter: Sorter<'a>,
    groups: AtomicU64,
}

impl<'a> Shuffle<'a> {
    /// Returns an empty shuffle with this many partitions.
    pub fn new(partitions: usize, resources: &'a Resources) -> Shuffle<'a> {
        let sorter = Sorter::new(resources, resources.budget.sort_share());
        Shuffle { resources, partitions, sorter, groups: AtomicU64::new(0) }
    }

    /// Returns a writer for one thread.
    pub fn writer(&self) -> ShuffleWriter {
        ShuffleWriter {
            loader: self.sorter.loader(),
            records: 0,
            buffer: ShuffleBuffer::new(self.partitions),
        }
    }

    /// Whether the records fill its memory, so that they must be spilled or taken out.
    pub fn is_full(&self) -> bool {
        self.sorter.is_full()
    }

    /// Frees memory by writing the records to disk.
    pub fn spill(&self, writers: &mut Writers<'_>) -> Result<()> {
        self.sorter.spill(&mut loaders(writers))
    }

    /// Returns the number of records that it holds.
    pub(crate) fn records(writers: &Writers<'_>) -> u64 {
        writers.iter().map(|writer| writer.records).sum()
    }

    /// Writes all lines in sorted order, which empties the shuffle. Returns each partition's size
    /// in bytes.
    fn drain(&self, writers: &mut Writers<'_>, sink: &dyn Sink) -> Result<Vec<u64>> {
        let last_group = Mutex::default();
        let mut printers =
            self.resources.per_thread(|| GroupPrinter::new(self.partitions, &last_group));
        writers.iter_mut().for_each(|writer| writer.records = 0);
        self.sorter.drain(&mut loaders(writers), &mut printers, sink)?;
        self.groups.fetch_add(printers.iter().map(|printer| printer.groups).sum(), Relaxed);
        let size = |partition: usize| printers.iter().map(|printer| printer.sizes[partition]).sum();
        Ok((0..self.partitions).map(size).collect())
    }

    /// Sorts the records and calls `work` with the partitions. With `ranges`, they are key ranges
    /// instead of hash partitions. Each can be fed repeatedly unless `is_fed_once`.
    pub(crate) fn with_partitions<T>(
        &self,
        writers: &mut Writers<'_>,
        ranges: Option<Partitioner>,
        is_fed_once: bool,
        work: impl FnOnce(&[Partition<'_>]) -> Result<T>,
    ) -> Result<T> {
        // A single partition that is read once can be streamed straight from the sorter.
        if is_fed_once && ranges.map_or(self.partitions, |ranges| ranges.count) == 1 {
            let is_empty = Shuffle::records(writers) == 0;
            let writers = Mutex::new(writers);
            let feed = |sink: &dyn Sink| self.drain(&mut writers.lock(), sink).map(drop);
            return work(&[Partition { index: 0, is_empty, size: None, feed: &feed }]);
        }
        let store = SpoolStore::new(self.resources, self.resources.budget.memory / 4);
        let spool = Mutex::new(store.spool());
        let sizes = self.drain(writers, &spool)?;
        self.sorter.release();
        let spool = &spool.into_inner();
        let ends = match ranges {
            Some(ranges) => cut_into_ranges(spool, ranges)?,
            None => running_totals(sizes),
        };
        let bounds = [0].into_iter().chain(ends).tuple_windows();
        let feeds = Vec::from_iter(bounds.map(|(start, end)| {
            let feed = move |sink: &dyn Sink| {
                spool.read(start..end).try_for_each(|lines| sink.write(&lines?))
            };
            (end - start, feed)
        }));
        let partitions = feeds.iter().enumerate().map(|(index, (size, feed))| Partition {
            index,
            is_empty: *size == 0,
            size: Some(*size),
            feed,
        });
        work(&partitions.collect_vec())
    }

    /// Runs a task for each partition, or with `ranges`, for each of `ranges.count` key ranges.
    /// `work` must read the partition through the feed that it is given, which counts the lines.
    pub fn reduce(
        &self,
        writers: &mut Writers<'_>,
        runner: &TaskRunner<'_>,
        ranges: Option<Partitioner>,
        deliver: Deliver<'_>,
        work: impl Fn(&Partition<'_>, Feed<'_>, &Attempt<'_>) -> Result<()> + Sync,
    ) -> Result<Stats> {
        let meter = &self.resources.meters.reduce;
        meter.expect(Shuffle::records(writers));
        let run_task = |partition: &&Partition<'_>, attempt: &Attempt<'_>| {
            let fed = AtomicU64::new(0);
            let feed = |sink: &dyn Sink| {
                (partition.feed)(&|lines: &[u8]| {
                    sink.write(lines)?;
                    let count = count_lines(lines);
                    fed.fetch_add(count, Relaxed);
                    meter.advance(count);
                    Ok(())
                })
            };
            work(partition, &feed, attempt).inspect_err(|_| meter.retreat(fed.load(Relaxed)))?;
            attempt.count(Counter::ReduceInputRecords, fed.into_inner());
            Ok(())
        };
        let is_fed_once = runner.retries == 0 && runner.tolerated == 0;
        let mut stats = self.with_partitions(writers, ranges, is_fed_once, |partitions| {
            runner.status.note_partitions(partitions.iter().filter_map(|partition| partition.size));
            runner.run(partitions.iter(), deliver, run_task)
        })?;
        stats.add(Counter::ReduceInputGroups, self.groups.load(Relaxed));
        stats.add(Counter::SpilledRecords, self.sorter.spilled_records());
        Ok(stats)
    }
}

fn loaders<'w>(writers: &'w mut Writers<'_>) -> Vec<&'w mut Loader> {
    writers.iter_mut().map(|writer| &mut writer.loader).collect()
}

fn running_totals(mut sizes: Vec<u64>) -> Vec<u64> {
    for index in 1..sizes.len() {
        sizes[index] += sizes[index - 1];
    }
    sizes
}
