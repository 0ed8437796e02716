//! The first step of a combine or reduce stage: each thread takes records from input blocks or from
//! a mapper, and aggregates them.

use mrtools_io::{Block, Resources, threads};
use mrtools_record::{Batch, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::{Loader, Record, Sorter};

use crate::aggregator::HashAggregator;
use crate::flush_target::PartitionAggregator;
use crate::hash_partitions::HashPartitions;
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};

/// Aggregates one thread's records into states, and sends those to a sorter.
#[repr(align(128))]
pub struct Collector<'a> {
    plan: &'a ReducePlan,
    reader: RecordReader<'a>,
    aggregator: HashAggregator<'a>,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
}

impl<'a> Collector<'a> {
    /// Creates a collector that flushes to `sorter`.
    pub fn new(plan: &'a ReducePlan, sorter: &Sorter<'_>, resources: &Resources) -> Self {
        let aggregator = HashAggregator::new(plan, Loader::new(sorter), resources);
        Collector { plan, reader: RecordReader::new(plan), aggregator, checked: Vec::new() }
    }

    /// Declares that the output need not be in key order.
    pub fn forgo_key_order(&mut self) {
        self.aggregator.needs_key_order = false;
    }

    /// Prepares for `block`. Must be called before that block's records are added.
    pub fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.reader.start(block);
        if self.aggregator.keeps_each_record() {
            self.aggregator.flush_target.loader.set_order(block.number())
        } else {
            Ok(())
        }
    }

    /// Adds a block of raw records and partial results.
    pub fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        self.reader.read(block, |block, piece| match piece {
            RecordSlice::Raw(batch, _) => self.aggregator.add(block.text, &batch),
            RecordSlice::Partial(_, key, items) => {
                self.aggregator.add_items(block.text, key, items)
            }
        })
    }

    /// Flushes the hash table to the loader or the hash partitions, and frees its memory.
    pub fn flush(&mut self) -> Result<()> {
        self.aggregator.release()
    }

    /// Whether flushed records go to hash partitions, as they may once a table has overflowed.
    pub fn is_partitioning(&self) -> bool {
        self.aggregator.flush_target.hash_partitions.is_some()
    }

    /// Turns on hash partitioning if possible, so that [`merge_partitions`] sees all records of a
    /// key, whichever collector has them.
    pub fn start_partitioning(&mut self) {
        self.aggregator.start_partitioning();
    }

    /// Turns off hash partitioning permanently. Used once the partitions have outgrown memory,
    /// since their records would all be sorted anyway.
    pub fn stop_partitioning(&mut self) {
        self.aggregator.stop_partitioning();
    }

    /// Returns the loader through which records go to the sorter.
    pub fn loader(&mut self) -> &mut Loader {
        &mut self.aggregator.flush_target.loader
    }

    /// Returns the counts of the records read so far.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

/// Aggregates the collectors' hash partitions in parallel. Calls `take` with one merged record for
/// each key, in no particular order, along with the thread's loader and its element of `consumers`.
pub fn merge_partitions<T: Send>(
    collectors: &mut [&mut Collector<'_>],
    consumers: &mut [T],
    resources: &Resources,
    take: impl Fn(&mut T, &mut Loader, Record<'_>) -> Result<()> + Sync,
) -> Result<()> {
    let partitions = Vec::from_iter(
        collectors
            .iter_mut()
            .filter_map(|collector| collector.aggregator.flush_target.take_partitions()),
    );
    if partitions.is_empty() {
        return Ok(());
    }
    let workers = collectors.iter_mut().zip(consumers).map(|(collector, consumer)| {
        (PartitionAggregator::new(collector.plan), collector.loader(), consumer)
    });
    threads::share(
        resources,
        &mut Vec::from_iter(workers),
        HashPartitions::gather(partitions)?.into_iter(),
        |(partition_aggregator, loader, consumer), _, gathered| {
            partition_aggregator.merge_partitions(gathered, |record| take(consumer, loader, record))
        },
    )
}

impl RecordSink for Collector<'_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        self.checked = records.iter().map(|records| self.plan.layout.cut(text, records)).collect();
        self.checked.iter_mut().flat_map(|batch| batch.rejects.drain(..)).collect()
    }

    fn commit(&mut self, text: &Text, _: &[Records]) -> Result<()> {
        let first = self.reader.position;
        let step = self.checked.len() as u64;
        for (batch, position) in self.checked.iter_mut().zip(first..) {
            batch.positions = (position, step);
            self.reader.position += batch.keys.len() as u64;
            self.reader.counts.add_batch(batch);
        }
        if self.aggregator.keeps_each_record() && step > 1 {
            let mut rows = itertools::iproduct!(0..self.checked[0].keys.len(), &self.checked);
            return rows.try_for_each(|(row, batch)| {
                self.aggregator.bypass_table(text, batch, row..row + 1)
            });
        }
        self.checked.iter().try_for_each(|batch| self.aggregator.add(text, batch))
    }
}
