//! One thread's first step of a combine or reduce stage: takes records from a block or a mapper.

use mrtools_io::{Block, Resources};
use mrtools_record::{Batch, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::{Loader, Sorter};

use crate::folder::Folder;
use crate::plan::ReducePlan;
use crate::records::{Piece, RecordCounts, RecordReader};

/// Folds records into states, and sends those to a sorter.
#[repr(align(128))]
pub struct Collector<'a> {
    plan: &'a ReducePlan,
    reader: RecordReader<'a>,
    folder: Folder<'a>,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
}

impl<'a> Collector<'a> {
    /// A collector that empties itself into `sorter`.
    pub fn new(plan: &'a ReducePlan, sorter: &Sorter<'_>, resources: &Resources) -> Self {
        let folder = Folder::new(plan, Loader::new(sorter), resources.thread_share());
        Collector { plan, reader: RecordReader::new(plan), folder, checked: Vec::new() }
    }

    /// Must be told of each block before it gets that block's records.
    pub fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.reader.start(block);
        if self.folder.keeps_each_record() {
            self.folder.loader.set_order(block.number())
        } else {
            Ok(())
        }
    }

    /// Takes a block of records and partial results.
    pub fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        self.reader.read(block, |block, piece| match piece {
            Piece::Rows(batch, _) => self.folder.add(block.text, &batch),
            Piece::Partial(_, key, items) => self.folder.add_items(block.text, key, items),
        })
    }

    /// Empties the table into the loader and frees its memory.
    pub fn flush(&mut self) -> Result<()> {
        self.folder.release()
    }

    /// Where the table is emptied to.
    pub fn loader(&mut self) -> &mut Loader {
        &mut self.folder.loader
    }

    /// What it has taken in.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

impl RecordSink for Collector<'_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        self.checked = records.iter().map(|records| self.plan.layout.cut(text, records)).collect();
        self.checked.iter_mut().flat_map(|batch| batch.rejects.drain(..)).collect()
    }

    fn commit(&mut self, text: &Text, _: &[Records]) -> Result<()> {
        let (first, step) = (self.reader.position, self.checked.len() as u64);
        for (batch, position) in self.checked.iter_mut().zip(first..) {
            batch.positions = (position, step);
            self.reader.position += batch.keys.len() as u64;
            self.reader.counts.add_batch(batch);
        }
        if self.folder.keeps_each_record() && step > 1 {
            let mut rows = itertools::iproduct!(0..self.checked[0].keys.len(), &self.checked);
            return rows
                .try_for_each(|(row, batch)| self.folder.pass_on(text, batch, row..row + 1));
        }
        self.checked.iter().try_for_each(|batch| self.folder.add(text, batch))
    }
}
