//! One thread's part of a hash aggregation: it takes records from input blocks or from a mapper.

use mrtools_io::{Block, Resources};
use mrtools_record::{Batch, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::Loader;

use crate::aggregator::HashAggregator;
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};

/// Parses one thread's records, and adds them to its hash table.
#[repr(align(128))]
pub struct Collector<'a> {
    reader: RecordReader<'a>,
    pub(crate) aggregator: HashAggregator<'a>,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
}

impl<'a> Collector<'a> {
    /// Creates a collector whose table flushes to `loader`.
    pub(crate) fn new(plan: &'a ReducePlan, loader: Loader, resources: &Resources) -> Self {
        let aggregator = HashAggregator::new(plan, loader, resources);
        Collector { reader: RecordReader::new(plan), aggregator, checked: Vec::new() }
    }

    /// Prepares for `block`. Call it before a mapper adds that block's records.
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
        self.start(block)?;
        self.reader.read(block, |block, slice| match slice {
            RecordSlice::Raw(batch, _) => self.aggregator.add(block.text, &batch),
            RecordSlice::Partial(_, key, items) => {
                self.aggregator.add_items(block.text, key, items)
            }
        })
    }

    /// Returns the counts of the records read so far.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

impl RecordSink for Collector<'_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        let (batches, rejects) = self.reader.cut(text, records);
        self.checked = batches;
        rejects
    }

    fn commit(&mut self, text: &Text, _: &[Records]) -> Result<()> {
        self.reader.accept(&mut self.checked);
        if self.aggregator.keeps_each_record() && self.checked.len() > 1 {
            let mut rows = itertools::iproduct!(0..self.checked[0].keys.len(), &self.checked);
            return rows.try_for_each(|(row, batch)| {
                self.aggregator.bypass_table(text, batch, row..row + 1)
            });
        }
        self.checked.iter().try_for_each(|batch| self.aggregator.add(text, batch))
    }
}
