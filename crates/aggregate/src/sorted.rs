//! `--sorted`: streaming aggregation of input that is already in key order.

use mrtools_io::{Block, OrderedOutput, OutputBuffer, Resources};
use mrtools_record::{Result, Span, show};

use crate::boundary::BoundaryGroup;
use crate::grouper::Grouper;
use crate::item::Items;
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};
use crate::row::RowOutput;

/// An aggregation that writes each key's row as soon as the next key is read.
pub struct SortedAggregation<'a> {
    plan: &'a ReducePlan,
    resources: &'a Resources,
    rows: &'a dyn RowOutput,
    output: OrderedOutput<'a>,
    boundary: BoundaryGroup<'a>,
}

/// One thread's part of a [`SortedAggregation`].
#[repr(align(128))]
pub struct SortedWorker<'a> {
    reader: RecordReader<'a>,
    grouper: Grouper<'a>,
}

impl SortedWorker<'_> {
    /// Returns the counts of the records read so far.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

/// Returns the error message for a `key` that `--sorted` finds after the greater key `previous`.
pub fn out_of_order(key: &[u8], previous: &[u8]) -> String {
    let key = show::excerpt(key);
    let previous = show::excerpt(previous);
    let remedy = "Sort the input by bytes with mr-sort, or leave out --sorted.";
    format!("the key {key} is out of order after {previous}\n{remedy}")
}

/// Identifies a record by its [`RecordSlice`] and its row in that slice.
type RecordIndex<'s> = (&'s RecordSlice, usize);

fn key_of((slice, row): RecordIndex<'_>) -> Span {
    match slice {
        RecordSlice::Raw(batch, _) => batch.keys[row],
        RecordSlice::Partial(_, key, _) => *key,
    }
}

impl<'a> SortedAggregation<'a> {
    /// Creates an aggregation that passes its rows to `rows`.
    pub fn new(plan: &'a ReducePlan, rows: &'a dyn RowOutput, resources: &'a Resources) -> Self {
        let output = OrderedOutput::new(rows, resources);
        SortedAggregation {
            plan,
            resources,
            rows,
            output,
            boundary: BoundaryGroup::new(plan, resources),
        }
    }

    /// Returns a worker for one thread.
    pub fn worker(&self) -> SortedWorker<'a> {
        let grouper = Grouper::of_rows(self.plan, self.rows, self.resources);
        SortedWorker { reader: RecordReader::new(self.plan), grouper }
    }

    /// Reduces a block of raw records and partial results. Fails if a key is out of order.
    pub fn read(&self, worker: &mut SortedWorker<'a>, block: &mut Block<'_>) -> Result<()> {
        let slices = worker.reader.read_all(block)?;
        let block = &*block;
        let records = slices.iter().flat_map(|slice| {
            let rows = if let RecordSlice::Raw(batch, _) = slice { batch.keys.len() } else { 1 };
            (0..rows).map(move |row| (slice, row))
        });
        let key_bytes = |record| &block.text[key_of(record)];
        let first_key = records.clone().next().map(key_bytes).unwrap_or_default();
        let add = |grouper: &mut Grouper<'a>, record, out: &mut OutputBuffer<'_>| {
            add_in_order(grouper, block, record, first_key, out)
        };
        self.output.write_chunk(block.number(), |out| {
            self.boundary.group_chunk(&mut worker.grouper, records, key_bytes, add, out)
        })
    }

    /// Writes the last row, after the last block. Returns the number of groups.
    pub fn finish(&self, workers: &mut [&mut SortedWorker<'a>]) -> Result<u64> {
        let mut groupers = Vec::from_iter(workers.iter_mut().map(|worker| &mut worker.grouper));
        self.boundary.finish(&mut groupers, self.rows)
    }
}

/// Adds a record to `grouper`. Fails if its key is less than that of the open group or, if there is
/// none, than the block's `first_key`.
#[inline]
fn add_in_order(
    grouper: &mut Grouper<'_>,
    block: &Block<'_>,
    (slice, row): RecordIndex<'_>,
    first_key: &[u8],
    out: &mut OutputBuffer<'_>,
) -> Result<()> {
    let text = &*block.text;
    let key = text.slice(key_of((slice, row)));
    let previous = grouper.open.key.get().unwrap_or(first_key);
    if previous > key.bytes() {
        let index = match slice {
            RecordSlice::Raw(_, lines) => lines.of(row),
            RecordSlice::Partial(index, ..) => *index,
        };
        return Err(block.error(index, out_of_order(&key, previous)));
    }
    grouper.enter(key, out)?;
    match slice {
        RecordSlice::Raw(batch, _) => grouper.add_row(text, batch, row),
        RecordSlice::Partial(.., items) => grouper.add_items(Items::new(text.slice(*items))),
    }
}
