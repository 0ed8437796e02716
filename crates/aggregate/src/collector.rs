//! One thread's first step of a combine or reduce stage: takes records from a block or a mapper.

use mrtools_io::{Block, Resources, threads};
use mrtools_record::{Batch, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::{Loader, Record, Sorter};

use crate::folder::Folder;
use crate::outlet::Refolder;
use crate::plan::ReducePlan;
use crate::records::{Piece, RecordCounts, RecordReader};
use crate::scatter::Scatter;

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
        let folder = Folder::new(plan, Loader::new(sorter), resources);
        Collector { plan, reader: RecordReader::new(plan), folder, checked: Vec::new() }
    }

    /// Says that its keys will not be wanted in order.
    pub fn forgo_key_order(&mut self) {
        self.folder.needs_key_order = false;
    }

    /// Must be told of each block before it gets that block's records.
    pub fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.reader.start(block);
        if self.folder.keeps_each_record() {
            self.folder.outlet.loader.set_order(block.number())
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

    /// Whether it has had more keys than its table could hold, and scatters the records of the rest.
    pub fn scatters(&self) -> bool {
        self.folder.outlet.scatter.is_some()
    }

    /// Has it scatter too, so that [`refold`] sees all records of a key.
    pub fn start_scattering(&mut self) {
        self.folder.start_scattering();
    }

    /// For good, once scattered records have not fitted memory: they would all be sorted anyway.
    pub fn stop_scattering(&mut self) {
        self.folder.stop_scattering();
    }

    /// Where the table is emptied to.
    pub fn loader(&mut self) -> &mut Loader {
        &mut self.folder.outlet.loader
    }

    /// What it has taken in.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

/// Merges the collectors' scattered records. `take` gets one for each key, in no order, with the
/// collector's loader and one of `takers`.
pub fn refold<T: Send>(
    collectors: &mut [&mut Collector<'_>],
    takers: &mut [T],
    resources: &Resources,
    take: impl Fn(&mut T, &mut Loader, Record<'_>) -> Result<()> + Sync,
) -> Result<()> {
    let scatters = Vec::from_iter(
        collectors.iter_mut().filter_map(|collector| collector.folder.outlet.take_scattered()),
    );
    if scatters.is_empty() {
        return Ok(());
    }
    let workers = collectors
        .iter_mut()
        .zip(takers)
        .map(|(collector, taker)| (Refolder::new(collector.plan), collector.loader(), taker));
    threads::share(
        resources,
        &mut Vec::from_iter(workers),
        Scatter::gather(scatters)?.into_iter(),
        |(refolder, loader, taker), _, gathered| {
            refolder.refold(gathered, |record| take(taker, loader, record))
        },
    )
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
