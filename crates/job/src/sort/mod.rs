//! The stage of `mr-sort`.

mod keys;
mod merge;
mod options;

use mrtools_io::{Block, Sink};
use mrtools_record::Result;
use mrtools_record::stats::{Counter, Stats};
use mrtools_sort::{Candidates, First, LinePrinter, Loader, Sorter, Top, Unique};

use crate::driver::{Operator, drive};
use crate::stage::{Stage, StageContext};
use keys::KeyExtractor;
pub use options::{Sort, SortMode};

/// The memory limit when `-m` falls back on the sorter. Sorted input gains nothing from longer
/// runs.
const MERGE_MEMORY: usize = 64 << 20;

impl Stage for Sort {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        if self.mode == SortMode::Merge && self.top.is_none() && merge::is_possible(context) {
            return merge::merge(self, context);
        }
        let resources = context.resources;
        let header = context.first_header()?;
        let keys = KeyExtractor::new(self, header, resources);
        if self.mode == SortMode::Check {
            return drive(&CheckOperator { keys }, context);
        }
        context.write_header(header)?;
        // `-u` needs a full sort: the lines that would push a candidate out may all be duplicates.
        if let Some(limit) = self.top.filter(|_| !self.is_unique) {
            let top = &Top::new(limit, resources);
            return drive(&TopOperator { keys, top, output: context.output }, context);
        }
        let most = if self.mode == SortMode::Merge { MERGE_MEMORY } else { usize::MAX };
        let sorter = Sorter::new(resources, resources.budget.sort_share().min(most));
        drive(&SortOperator { options: self, keys, sorter, context }, context)
    }
}

/// Only finds the keys, which checks their order.
struct CheckOperator<'a> {
    keys: KeyExtractor<'a>,
}

impl Operator for CheckOperator<'_> {
    type Worker = ();

    fn worker(&self) {}

    fn consume(&self, (): &mut (), block: &mut Block<'_>) -> Result<()> {
        self.keys.feed(block, false, |_, _, _, _| Ok(()))
    }
}

/// Sorts the whole input and prints it.
struct SortOperator<'a, 'r> {
    options: &'a Sort,
    keys: KeyExtractor<'a>,
    sorter: Sorter<'a>,
    context: &'a StageContext<'a, 'r>,
}

impl Operator for SortOperator<'_, '_> {
    type Worker = Loader;

    fn worker(&self) -> Loader {
        self.sorter.loader()
    }

    fn consume(&self, loader: &mut Loader, block: &mut Block<'_>) -> Result<()> {
        loader.set_order(block.number())?;
        self.keys.feed(block, false, |text, key, line, _| loader.push_line(text, key, line))
    }

    fn needs_pause(&self) -> bool {
        self.sorter.is_full()
    }

    fn on_pause(&self, loaders: &mut [&mut Loader]) -> Result<()> {
        self.sorter.spill(loaders)
    }

    fn finish(&self, loaders: &mut [&mut Loader], stats: &mut Stats) -> Result<()> {
        let StageContext { output, resources, .. } = *self.context;
        let sorter = &self.sorter;
        match (self.options.is_unique, self.options.top) {
            (false, _) => sorter.drain(loaders, &mut resources.per_thread(|| LinePrinter), output),
            (true, None) => {
                let mut printers = resources.per_thread(|| Unique::new(LinePrinter));
                sorter.drain(loaders, &mut printers, output)
            }
            (true, Some(limit)) => sorter.drain(
                loaders,
                &mut [Unique::new(First::new(limit, &mut LinePrinter))],
                output,
            ),
        }?;
        stats.add(Counter::SpilledRecords, sorter.spilled_records());
        Ok(())
    }
}

/// Prints the first lines in sort order, without keeping the others.
struct TopOperator<'t, 'a> {
    keys: KeyExtractor<'a>,
    top: &'t Top<'a>,
    output: &'a dyn Sink,
}

impl<'t, 'a> Operator for TopOperator<'t, 'a> {
    type Worker = Candidates<'t, 'a>;

    fn worker(&self) -> Self::Worker {
        self.top.candidates()
    }

    fn consume(&self, candidates: &mut Self::Worker, block: &mut Block<'_>) -> Result<()> {
        let first = block.first_position();
        self.keys.feed(block, true, |text, key, line, index| {
            candidates.offer_line(text, key, line, first + index as u64)
        })
    }

    fn finish(&self, workers: &mut [&mut Self::Worker], stats: &mut Stats) -> Result<()> {
        workers.iter_mut().try_for_each(|candidates| candidates.submit())?;
        stats.add(Counter::SpilledRecords, self.top.drain(&mut LinePrinter, self.output)?);
        Ok(())
    }
}
