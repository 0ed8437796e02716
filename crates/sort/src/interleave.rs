//! Merges inputs that are sorted already, as they are read.
//!
//! Each task looks at the first unmerged block of every input, and picks the one with the smallest
//! last key. It takes the rest of that block, and the other blocks' records up to that key. No
//! later record of any input can sort before that point.

use std::collections::VecDeque;

use mrtools_io::{OrderedOutput, Resources, Sink, threads};
use mrtools_record::{Result, Span, Text};

use crate::lines::store_line;
use crate::tournament::{RunCursor, common_prefix_len, merge_runs};
use crate::{Consumer, Record};

/// The records of one block, in key order.
#[derive(Default)]
pub struct SortedBlock {
    stored: Text,
    starts: Vec<u32>,
}

impl SortedBlock {
    /// Adds a line with its key.
    #[inline]
    pub fn push_line(&mut self, text: &Text, key: Span, line: Span) {
        self.starts.push(self.stored.len() as u32);
        store_line(&mut self.stored, text, key, line);
    }

    /// Returns the memory used, in bytes.
    pub fn bytes(&self) -> usize {
        self.stored.len() + size_of_val(&*self.starts)
    }

    #[inline]
    fn record(&self, start: u32) -> Record<'_> {
        Record::read(self.stored.padded(), start as usize).0
    }

    fn last_key(&self) -> &[u8] {
        self.record(self.starts[self.starts.len() - 1]).key().bytes()
    }
}

/// The blocks of one input that have been read but not yet merged.
#[derive(Default)]
pub struct PendingBlocks {
    sorted_blocks: VecDeque<SortedBlock>,
    /// How many records of the first block are already merged.
    taken: usize,
    /// Whether the input has no more blocks.
    pub has_ended: bool,
}

impl PendingBlocks {
    /// Appends the input's next block, unless it is empty.
    pub fn push(&mut self, sorted_block: SortedBlock) {
        self.sorted_blocks.extend((!sorted_block.starts.is_empty()).then_some(sorted_block));
    }

    /// Returns the memory used, in bytes.
    pub fn bytes(&self) -> usize {
        self.sorted_blocks.iter().map(SortedBlock::bytes).sum()
    }
}

/// Some consecutive records of a [`SortedBlock`].
struct BlockCursor<'a> {
    block: &'a SortedBlock,
    starts: &'a [u32],
}

impl RunCursor for BlockCursor<'_> {
    #[inline(always)]
    fn has_record(&mut self) -> Result<bool> {
        Ok(!self.starts.is_empty())
    }

    #[inline(always)]
    fn record(&self) -> Record<'_> {
        self.block.record(self.starts[0])
    }

    #[inline(always)]
    fn take(&mut self) -> Record<'_> {
        let record = self.block.record(self.starts[0]);
        self.starts = &self.starts[1..];
        record
    }
}

/// The records of all inputs up to some key.
struct InterleaveTask<'a> {
    /// One for each input that has not ended.
    cursors: Vec<BlockCursor<'a>>,
    last_key: &'a [u8],
}

impl InterleaveTask<'_> {
    /// Leaves out the records at the start that have `key`.
    fn skip_key(&mut self, key: &[u8]) {
        for BlockCursor { block, starts } in &mut self.cursors {
            *starts =
                &starts[starts.partition_point(|&start| *block.record(start).key() == *key)..];
        }
    }

    /// Returns the length of a prefix that all its keys share.
    fn shared_prefix_len(&self) -> usize {
        self.cursors
            .iter()
            .filter(|cursor| !cursor.starts.is_empty())
            .map(|cursor| common_prefix_len(&cursor.record().key(), self.last_key))
            .min()
            .unwrap_or(0)
    }
}

/// Merges the inputs' [`PendingBlocks`] in parallel. Earlier inputs win ties.
pub struct StreamMerger<'a> {
    output: OrderedOutput<'a>,
    resources: &'a Resources,
    /// How many tasks have been done.
    done: u64,
    /// Whether later tasks skip records with the key that an earlier task ended on.
    is_unique: bool,
    last_key: Option<Vec<u8>>,
    /// Blocks that have been merged and emptied, kept to reuse their memory.
    spare: Vec<SortedBlock>,
}

impl<'a> StreamMerger<'a> {
    /// Creates a merger that writes to `sink`. One key's records may be spread over several ranges.
    /// If `is_unique`, consumers get only those in the first such range.
    pub fn new(is_unique: bool, sink: &'a dyn Sink, resources: &'a Resources) -> Self {
        StreamMerger {
            output: OrderedOutput::new(sink, resources),
            resources,
            done: 0,
            is_unique,
            last_key: None,
            spare: Vec::new(),
        }
    }

    /// Takes the emptied blocks, so that the caller can reuse their memory.
    pub fn take_spare(&mut self) -> Vec<SortedBlock> {
        std::mem::take(&mut self.spare)
    }

    /// Passes records to the consumers until an input that has not ended runs out of them.
    pub fn merge<C: Consumer>(
        &mut self,
        pending_by_input: &mut [&mut PendingBlocks],
        consumers: &mut [C],
    ) -> Result<()> {
        let mut places =
            Vec::from_iter(pending_by_input.iter().map(|pending_blocks| (0, pending_blocks.taken)));
        let mut last_key = self.last_key.as_deref();
        let tasks = Vec::from_iter(std::iter::from_fn(|| {
            let mut task = next_task(pending_by_input, &mut places)?;
            if let Some(earlier) = last_key.replace(task.last_key).filter(|_| self.is_unique) {
                task.skip_key(earlier);
            }
            Some(task)
        }));
        let count = tasks.len() as u64;
        self.run(tasks, consumers)?;
        self.done += count;
        self.last_key = last_key.map(Vec::from);
        for (pending_blocks, (sorted_blocks, taken)) in pending_by_input.iter_mut().zip(places) {
            pending_blocks.taken = taken;
            for mut sorted_block in pending_blocks.sorted_blocks.drain(..sorted_blocks) {
                sorted_block.stored.clear_and_shrink(4 * self.resources.budget.block_size);
                sorted_block.starts.clear();
                self.spare.push(sorted_block);
            }
        }
        Ok(())
    }

    fn run<C: Consumer>(&self, tasks: Vec<InterleaveTask<'_>>, consumers: &mut [C]) -> Result<()> {
        threads::share(
            self.resources,
            consumers,
            tasks.into_iter(),
            |consumer, number, mut task| {
                let depth = task.shared_prefix_len();
                self.output.write_chunk(self.done + number, |out| {
                    merge_runs(&mut task.cursors, depth, consumer, out)?;
                    consumer.end_range(out)
                })
            },
        )
    }
}

/// Returns the next task, or `None` if an input needs more blocks or all are exhausted. Advances
/// `places`, which holds each input's block index and record index.
fn next_task<'a>(
    pending_by_input: &'a [&mut PendingBlocks],
    places: &mut [(usize, usize)],
) -> Option<InterleaveTask<'a>> {
    let mut firsts = Vec::new();
    for (input, pending_blocks) in pending_by_input.iter().enumerate() {
        match pending_blocks.sorted_blocks.get(places[input].0) {
            Some(sorted_block) => firsts.push((input, sorted_block)),
            None if pending_blocks.has_ended => {}
            None => return None,
        }
    }
    let end = firsts.iter().map(|&(input, sorted_block)| (sorted_block.last_key(), input)).min()?;
    let piece = |(input, sorted_block): (usize, &'a SortedBlock)| {
        let (index, from) = places[input];
        let to = sorted_block
            .starts
            .partition_point(|&start| (sorted_block.record(start).key().bytes(), input) <= end);
        let to = to.max(from);
        places[input] = if to == sorted_block.starts.len() { (index + 1, 0) } else { (index, to) };
        BlockCursor { block: sorted_block, starts: &sorted_block.starts[from..to] }
    };
    Some(InterleaveTask { cursors: firsts.into_iter().map(piece).collect(), last_key: end.0 })
}
