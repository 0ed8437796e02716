//! `mr-sort -m`, with all inputs open at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrtools_io::{Input, Order, Reader, threads};
use mrtools_record::Result;
use mrtools_sort::{Backlog, Consumer, Interleaver, LinePrinter, Sheet, Unique};
use parking_lot::Mutex;

use crate::sort::Feeder;
use crate::{Report, Run, Sorting};

/// What an open input may take: a few blocks, and a decoder's usual window.
const INPUT_MEMORY: usize = 16 << 20;
/// How many blocks each thread reads before they merge. These should stay in the cache.
const ROUND_BLOCKS: usize = 8;

/// Whether the inputs can all be open. If not, they are checked and sorted one after another.
pub fn is_possible(run: &Run<'_, '_>) -> bool {
    let most = (run.resources.budget / INPUT_MEMORY).clamp(2, run.resources.descriptors());
    // Bad lines are kept in the order of the inputs.
    run.reader.inputs().len() <= most && run.bad_file.is_none()
}

struct Source<'a, 'r> {
    reader: &'a Reader<'r>,
    feeder: Feeder<'a>,
    is_live: bool,
    backlog: Backlog,
}

pub fn merge(run: &Run<'_, '_>, sorting: &Sorting, report: &mut Report) -> Result<()> {
    let inputs = run.reader.inputs();
    let reader = |input| {
        Reader::new(
            std::slice::from_ref(input),
            run.reader.plan(),
            Order::Kept,
            None,
            run.resources,
        )
    };
    let readers = Vec::from_iter(inputs.iter().map(reader));
    let header = readers.iter().find_map(|reader| reader.first_header().transpose()).transpose()?;
    run.write_header(header)?;
    let source = |(reader, input): (_, &Input)| Source {
        reader,
        feeder: Feeder::new(sorting, header, run.resources),
        is_live: input.is_live(),
        backlog: Backlog::default(),
    };
    let mut sources = Vec::from_iter(readers.iter().zip(inputs).map(source));
    if sorting.is_unique {
        merge_into(run, &mut sources, true, &mut run.workers(|| Unique::new(LinePrinter)))?;
    } else {
        merge_into(run, &mut sources, false, &mut run.workers(|| LinePrinter))?;
    }
    readers.iter().for_each(|reader| reader.report(&mut report.counters));
    Ok(())
}

fn merge_into(
    run: &Run<'_, '_>,
    sources: &mut [Source<'_, '_>],
    is_unique: bool,
    consumers: &mut [impl Consumer],
) -> Result<()> {
    let resources = run.resources;
    let mut interleaver = Interleaver::new(is_unique, run.output, resources);
    let round = ROUND_BLOCKS * resources.threads * resources.block_size;
    let share = (round / sources.len().max(1)).max(2 * resources.block_size);
    while sources.iter().any(|source| !source.backlog.has_ended) {
        // To wait for more of a pipe than is needed could hold up lines, or whoever writes the others.
        let wanted = |source: &Source<'_, '_>| if source.is_live { 1 } else { share };
        let mut short =
            Vec::from_iter(sources.iter_mut().filter(|source| {
                !source.backlog.has_ended && source.backlog.bytes() < wanted(source)
            }));
        let (spare, threads) =
            (Mutex::new(interleaver.take_spare()), resources.threads / short.len().max(1));
        threads::for_each(resources, &mut short, |source| {
            source.read(wanted(source), threads.max(1), &spare)
        })?;
        let mut backlogs = Vec::from_iter(sources.iter_mut().map(|source| &mut source.backlog));
        interleaver.merge(&mut backlogs, consumers)?;
    }
    Ok(())
}

impl Source<'_, '_> {
    /// Reads until the backlog has `wanted` bytes.
    fn read(&mut self, wanted: usize, threads: usize, spare: &Mutex<Vec<Sheet>>) -> Result<()> {
        let (bytes, sheets) = (AtomicUsize::new(self.backlog.bytes()), Mutex::new(Vec::new()));
        let mut workers = vec![(); if self.is_live { 1 } else { threads }];
        let is_enough = || bytes.load(Relaxed) >= wanted;
        self.backlog.has_ended = self.reader.read_until(&mut workers, is_enough, |(), block| {
            let mut sheet = spare.lock().pop().unwrap_or_default();
            self.feeder.feed(block, false, |text, key, line, _| {
                sheet.push_line(text, key, line);
                Ok(())
            })?;
            bytes.fetch_add(sheet.bytes(), Relaxed);
            sheets.lock().push((block.number(), sheet));
            Ok(())
        })?;
        let mut sheets = sheets.into_inner();
        sheets.sort_unstable_by_key(|&(number, _)| number);
        sheets.into_iter().for_each(|(_, sheet)| self.backlog.push(sheet));
        Ok(())
    }
}
