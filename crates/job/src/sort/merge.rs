//! `mr-sort -m`, with all inputs open at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrtools_io::{Input, Order, Reader, threads};
use mrtools_record::Result;
use mrtools_record::stats::{Counter, Stats};
use mrtools_sort::{
    Consumer, LinePrinter, MAX_RUNS, PendingBlocks, SortedBlock, StreamMerger, Unique,
};
use parking_lot::Mutex;

use super::keys::KeyExtractor;
use super::options::Sort;
use crate::stage::StageContext;

/// The memory allowed for each open input: a few blocks and a typical decoder window.
const INPUT_MEMORY: usize = 16 << 20;
/// Number of blocks that each thread reads per merge round, small enough to stay in the CPU cache.
const ROUND_BLOCKS: usize = 8;

/// Whether all inputs can be open and merged at once. If not, the caller reads them one after
/// another, checks their order and sorts them.
pub fn is_possible(context: &StageContext<'_, '_>) -> bool {
    let most = (context.resources.budget.memory / INPUT_MEMORY)
        .clamp(2, context.resources.budget.descriptors);
    // `--bad-file` must list bad lines in the order of the inputs, which a merge would not.
    context.reader.inputs().len() <= most.min(MAX_RUNS) && context.bad_file.is_none()
}

/// One sorted input, with the lines that have been read but not yet merged.
struct MergeInput<'a, 'r> {
    reader: &'a Reader<'r>,
    extractor: KeyExtractor<'a>,
    is_live: bool,
    pending_blocks: PendingBlocks,
}

/// Merges the sorted inputs into the stage's output.
pub fn merge(options: &Sort, context: &StageContext<'_, '_>) -> Result<Stats> {
    let inputs = context.reader.inputs();
    let reader = |input| {
        Reader::new(
            std::slice::from_ref(input),
            context.reader.plan(),
            Order::Kept,
            None,
            context.resources,
        )
    };
    let readers = Vec::from_iter(inputs.iter().map(reader));
    let header = readers.iter().find_map(|reader| reader.first_header().transpose()).transpose()?;
    context.write_header(header)?;
    let source = |(reader, input): (_, &Input)| MergeInput {
        reader,
        extractor: KeyExtractor::new(options, header, context.resources),
        is_live: input.is_live(),
        pending_blocks: PendingBlocks::default(),
    };
    let mut sources = Vec::from_iter(readers.iter().zip(inputs).map(source));
    if options.is_unique {
        merge_into(
            context,
            &mut sources,
            true,
            &mut context.resources.per_thread(|| Unique::new(LinePrinter)),
        )?;
    } else {
        merge_into(
            context,
            &mut sources,
            false,
            &mut context.resources.per_thread(|| LinePrinter),
        )?;
    }
    let mut stats = Stats::default();
    stats.list(&[Counter::SpilledRecords]);
    readers.iter().for_each(|reader| reader.report(&mut stats));
    Ok(stats)
}

/// Alternates between refilling the inputs' pending blocks and merging them, until all inputs have
/// ended.
fn merge_into(
    context: &StageContext<'_, '_>,
    sources: &mut [MergeInput<'_, '_>],
    is_unique: bool,
    consumers: &mut [impl Consumer],
) -> Result<()> {
    let resources = context.resources;
    let mut merger = StreamMerger::new(is_unique, context.output, resources);
    let round = ROUND_BLOCKS * resources.budget.threads * resources.budget.block_size;
    let share = (round / sources.len().max(1)).max(2 * resources.budget.block_size);
    while sources.iter().any(|source| !source.pending_blocks.has_ended) {
        // Read only the minimum from a pipe. Waiting for more could delay the output, or block the
        // process that writes the other pipes.
        let wanted = |source: &MergeInput<'_, '_>| if source.is_live { 1 } else { share };
        let mut short = Vec::from_iter(sources.iter_mut().filter(|source| {
            !source.pending_blocks.has_ended && source.pending_blocks.bytes() < wanted(source)
        }));
        let spare = Mutex::new(merger.take_spare());
        let threads = resources.budget.threads / short.len().max(1);
        threads::for_each(resources, &mut short, |source| {
            source.read(wanted(source), threads.max(1), &spare)
        })?;
        let mut pending_by_input =
            Vec::from_iter(sources.iter_mut().map(|source| &mut source.pending_blocks));
        merger.merge(&mut pending_by_input, consumers)?;
    }
    Ok(())
}

impl MergeInput<'_, '_> {
    /// Reads until the pending blocks hold `wanted` bytes or the input ends.
    fn read(
        &mut self,
        wanted: usize,
        threads: usize,
        spare: &Mutex<Vec<SortedBlock>>,
    ) -> Result<()> {
        let bytes = AtomicUsize::new(self.pending_blocks.bytes());
        let sorted_blocks = Mutex::new(Vec::new());
        let mut workers = vec![(); if self.is_live { 1 } else { threads }];
        let is_enough = || bytes.load(Relaxed) >= wanted;
        self.pending_blocks.has_ended =
            self.reader.read_until(&mut workers, is_enough, |(), block| {
                let mut sorted_block = spare.lock().pop().unwrap_or_default();
                self.extractor.feed(block, false, |text, key, line, _| {
                    sorted_block.push_line(text, key, line);
                    Ok(())
                })?;
                bytes.fetch_add(sorted_block.bytes(), Relaxed);
                sorted_blocks.lock().push((block.number(), sorted_block));
                Ok(())
            })?;
        let mut sorted_blocks = sorted_blocks.into_inner();
        sorted_blocks.sort_unstable_by_key(|&(number, _)| number);
        sorted_blocks
            .into_iter()
            .for_each(|(_, sorted_block)| self.pending_blocks.push(sorted_block));
        Ok(())
    }
}
