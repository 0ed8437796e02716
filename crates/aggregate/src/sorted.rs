//! `--sorted`: streaming aggregation of input that is already in key order.
//!
//! Only a block's first and last keys can have records in other blocks. So each thread first
//! reduces the records after its block's first key, in parallel with the others. Then, in block
//! order, it adds the first key's records to the group that the previous block left open, and
//! leaves its own last group open for the next block.

use std::mem::swap;

use mrtools_io::{Block, OrderedOutput, OutputBuffer};
use mrtools_record::{Result, Span, show};
use parking_lot::Mutex;

use crate::grouper::{Grouper, OpenGroup};
use crate::item::Items;
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};

/// The state shared by the threads of a sorted reduce: the group left open between blocks.
pub struct SortedReducer<'a> {
    plan: &'a ReducePlan,
    left_open: Mutex<OpenGroup<'a>>,
}

/// The per-thread state of a sorted reduce.
#[repr(align(128))]
pub struct SortedWorker<'g, 'a> {
    reader: RecordReader<'a>,
    grouper: &'g mut Grouper<'a>,
}

impl<'g, 'a> SortedWorker<'g, 'a> {
    /// Creates a worker that writes through `grouper`.
    pub fn new(grouper: &'g mut Grouper<'a>) -> Self {
        SortedWorker { reader: RecordReader::new(grouper.plan), grouper }
    }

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
type RecordIndex<'p> = (&'p RecordSlice, usize);

fn key_of((piece, row): RecordIndex<'_>) -> Span {
    match piece {
        RecordSlice::Raw(batch, _) => batch.keys[row],
        RecordSlice::Partial(_, key, _) => *key,
    }
}

impl<'a> SortedReducer<'a> {
    /// Creates a reducer with no open group, with the same plan and resources as `grouper`.
    pub fn for_grouper(grouper: &Grouper<'a>) -> SortedReducer<'a> {
        let plan = grouper.plan;
        let resources = grouper.resources;
        SortedReducer { plan, left_open: Mutex::new(OpenGroup::new(plan, resources)) }
    }

    /// Reduces a block into its part of `output`.
    pub fn reduce(
        &self,
        worker: &mut SortedWorker<'_, 'a>,
        block: &mut Block<'_>,
        output: &OrderedOutput<'_>,
    ) -> Result<()> {
        let mut pieces = Vec::new();
        worker.reader.start(block);
        worker.reader.read(block, |_, piece| {
            pieces.push(piece);
            Ok(())
        })?;
        let entries = pieces.iter().flat_map(|piece| {
            let rows = if let RecordSlice::Raw(batch, _) = piece { batch.keys.len() } else { 1 };
            (0..rows).map(move |row| (piece, row))
        });
        output.write_chunk(block.number(), |out| {
            let Some(first_key) = entries.clone().next().map(|entry| &block.text[key_of(entry)])
            else {
                return Ok(());
            };
            // A trace must be printed in order, so with `--trace` the whole block waits for its turn.
            let is_head = |&entry: &RecordIndex<'_>| {
                self.plan.trace || block.text[key_of(entry)] == *first_key
            };
            let head_len = entries.clone().take_while(is_head).count();

            let grouper = &mut *worker.grouper;
            let mut later = OutputBuffer::in_memory();
            let rest = self.add(
                grouper,
                block,
                entries.clone().skip(head_len),
                Some(first_key),
                &mut later,
            );
            let has_rest = grouper.open.key.get().is_some();

            out.flush()?;
            let mut left_open = self.left_open.lock();
            swap(&mut grouper.open, &mut left_open);
            // An out-of-order key at the start of the block is reported before a later one.
            self.add(grouper, block, entries.take(head_len), None, out).and(rest)?;
            if has_rest {
                grouper.close(out)?;
            } else {
                swap(&mut grouper.open, &mut left_open);
            }
            drop(left_open);
            out.text.extend(&later.text);
            Ok(())
        })
    }

    /// Adds records to `grouper`, and fails if a key is out of order. `before` is the preceding
    /// key, used if the grouper has no open group.
    fn add<'p>(
        &self,
        grouper: &mut Grouper<'_>,
        block: &Block<'_>,
        mut entries: impl Iterator<Item = RecordIndex<'p>>,
        before: Option<&[u8]>,
        out: &mut OutputBuffer<'_>,
    ) -> Result<()> {
        let text = &*block.text;
        entries.try_for_each(|(piece, row)| {
            let key = key_of((piece, row));
            if let Some(previous) =
                grouper.open.key.get().or(before).filter(|&previous| previous > &text[key])
            {
                let index = match piece {
                    RecordSlice::Raw(_, lines) => lines.of(row),
                    RecordSlice::Partial(index, ..) => *index,
                };
                return Err(block.error(index, out_of_order(&text[key], previous)));
            }
            grouper.enter(text.slice(key), out)?;
            match piece {
                RecordSlice::Raw(batch, _) => grouper.add_row(text, batch, row),
                RecordSlice::Partial(.., items) => {
                    grouper.add_items(Items::new(text.slice(*items)))
                }
            }
        })
    }

    /// Writes the last group's row.
    pub fn finish(&self, grouper: &mut Grouper<'a>, out: &mut OutputBuffer<'_>) -> Result<()> {
        swap(&mut grouper.open, &mut self.left_open.lock());
        grouper.close(out)
    }
}
