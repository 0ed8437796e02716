//! One thread's first step of a combine or reduce stage: takes records from a block or a mapper.

use mrtools_io::{Block, Resources, threads};
use mrtools_record::{Batch, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::{Loader, Record, Sorter};

use crate::aggregator::HashAggregator;
use crate::flush_target::PartitionAggregator;
use crate::hash_partitions::HashPartitions;
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};

/// Folds records into states, and sends those to a sorter.
#[repr(align(128))]
pub struct Collector<'a> {
    plan: &'a ReducePlan,
    reader: RecordReader<'a>,
    aggregator: HashAggregator<'a>,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
}

impl<'a> Collector<'a> {
    /// A collector that empties itself into `sorter`.
    pub fn new(plan: &'a ReducePlan, sorter: &Sorter<'_>, resources: &Resources) -> Self {
        let aggregator = HashAggregator::new(plan, Loader::new(sorter), resources);
        Collector { plan, reader: RecordReader::new(plan), aggregator, checked: Vec::new() }
    }

    /// Says that its keys will not be wanted in order.
    pub fn forgo_key_order(&mut self) {
        self.aggregator.needs_key_order = false;
    }

    /// Must be told of each block before it gets that block's records.
    pub fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.reader.start(block);
        if self.aggregator.keeps_each_record() {
            self.aggregator.flush_target.loader.set_order(block.number())
        } else {
            Ok(())
        }
    }

    /// Takes a block of records and partial results.
    pub fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        self.reader.read(block, |block, piece| match piece {
            RecordSlice::GroupOutput(batch, _) => self.aggregator.add(block.text, &batch),
            RecordSlice::Partial(_, key, items) => {
                self.aggregator.add_items(block.text, key, items)
            }
        })
    }

    /// Empties the table into the loader and frees its memory.
    pub fn flush(&mut self) -> Result<()> {
        self.aggregator.release()
    }

    /// Whether it has had more keys than its table could hold, and scatters the records of the rest.
    pub fn is_partitioning(&self) -> bool {
        self.aggregator.flush_target.hash_partitions.is_some()
    }

    /// Has it scatter too, so that [`refold`] sees all records of a key.
    pub fn start_partitioning(&mut self) {
        self.aggregator.start_partitioning();
    }

    /// For good, once scattered records have not fitted memory: they would all be sorted anyway.
    pub fn stop_partitioning(&mut self) {
        self.aggregator.stop_partitioning();
    }

    /// Where the table is emptied to.
    pub fn loader(&mut self) -> &mut Loader {
        &mut self.aggregator.flush_target.loader
    }

    /// What it has taken in.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

/// Merges the collectors' scattered records. `take` gets one for each key, in no order, with the
/// collector's loader and one of `takers`.
pub fn merge_partitions<T: Send>(
    collectors: &mut [&mut Collector<'_>],
    takers: &mut [T],
    resources: &Resources,
    take: impl Fn(&mut T, &mut Loader, Record<'_>) -> Result<()> + Sync,
) -> Result<()> {
    let is_partitioning = Vec::from_iter(
        collectors
            .iter_mut()
            .filter_map(|collector| collector.aggregator.flush_target.take_partitions()),
    );
    if is_partitioning.is_empty() {
        return Ok(());
    }
    let workers = collectors.iter_mut().zip(takers).map(|(collector, taker)| {
        (PartitionAggregator::new(collector.plan), collector.loader(), taker)
    });
    threads::share(
        resources,
        &mut Vec::from_iter(workers),
        HashPartitions::gather(is_partitioning)?.into_iter(),
        |(partition_aggregator, loader, taker), _, gathered| {
            partition_aggregator.merge_partitions(gathered, |record| take(taker, loader, record))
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
            return rows
                .try_for_each(|(row, batch)| self.aggregator.pass_on(text, batch, row..row + 1));
        }
        self.checked.iter().try_for_each(|batch| self.aggregator.add(text, batch))
    }
}
