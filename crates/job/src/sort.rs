//! The sort stage.

use std::ops::Range;

use mrtools_io::{Block, Resources};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Error, Header, Result, Span, Text, marks};
use mrtools_sort::{
    BlockOrder, Candidates, First, LinePrinter, Loader, OrderCheck, Sorter, Top, Unique,
};

use crate::{Report, SortMode, Sorting, StageContext, check_columns, merge};

/// The memory limit when `-m` falls back on the sorter. Sorted input gains nothing from longer
/// runs.
const MERGE_MEMORY: usize = 64 << 20;

/// Sorts, merges or checks the input, as `sorting` asks.
pub fn sort(stage: &StageContext<'_, '_>, sorting: &Sorting, report: &mut Report) -> Result<()> {
    if sorting.mode == SortMode::Merge && sorting.top.is_none() && merge::is_possible(stage) {
        report.counters.add(FRAMEWORK, "Spilled Records", 0);
        return merge::merge(stage, sorting, report);
    }
    let extractor = KeyExtractor::new(sorting, stage.first_header()?, stage.resources);
    if sorting.mode == SortMode::Check {
        return stage.reader.read_all(&mut stage.workers(|| ()), |(), block| {
            extractor.feed(block, false, |_, _, _, _| Ok(()))
        });
    }
    stage.write_header(extractor.header)?;
    let spilled = match sorting.top {
        // `-u` needs a full sort: the lines that would push a candidate out may all be duplicates.
        Some(limit) if !sorting.is_unique => keep_top(stage, &extractor, limit)?,
        _ => sort_all(stage, &extractor)?,
    };
    report.counters.add(FRAMEWORK, "Spilled Records", spilled);
    Ok(())
}

/// Sorts the whole input and prints it. Returns the number of records spilled.
fn sort_all(stage: &StageContext<'_, '_>, extractor: &KeyExtractor<'_>) -> Result<u64> {
    let most = if extractor.sorting.mode == SortMode::Merge { MERGE_MEMORY } else { usize::MAX };
    let sorter = Sorter::new(stage.resources, stage.resources.budget.sort_share().min(most));
    let mut loaders = stage.workers(|| Loader::new(&sorter));
    let load = |loader: &mut Loader, block: &mut Block<'_>| {
        loader.set_order(block.number())?;
        extractor.feed(block, false, |text, key, line, _| loader.push_line(text, key, line))
    };
    while !stage.reader.read_until(&mut loaders, || sorter.is_full(), load)? {
        sorter.spill(&mut Vec::from_iter(&mut loaders))?;
    }
    let mut loaders = Vec::from_iter(&mut loaders);
    match (extractor.sorting.is_unique, extractor.sorting.top) {
        (false, _) => {
            sorter.drain(&mut loaders, &mut stage.workers(|| LinePrinter), stage.output)?
        }
        (true, None) => sorter.drain(
            &mut loaders,
            &mut stage.workers(|| Unique::new(LinePrinter)),
            stage.output,
        )?,
        (true, Some(limit)) => {
            sorter.drain(
                &mut loaders,
                &mut [Unique::new(First::new(limit, &mut LinePrinter))],
                stage.output,
            )?;
        }
    }
    Ok(sorter.spilled_records())
}

/// Prints the first `limit` lines in sort order. Returns the number of records spilled.
fn keep_top(
    stage: &StageContext<'_, '_>,
    extractor: &KeyExtractor<'_>,
    limit: usize,
) -> Result<u64> {
    let top = Top::new(limit, stage.resources);
    let mut workers = stage.workers(|| top.candidates());
    stage.reader.read_all(&mut workers, |candidates, block| {
        let first = block.first_position();
        extractor.feed(block, true, |text, key, line, index| {
            candidates.offer_line(text, key, line, first + index as u64)
        })
    })?;
    workers.iter_mut().try_for_each(Candidates::submit)?;
    top.drain(&mut LinePrinter, stage.output)
}

/// Extracts the sort keys of a block's lines, and checks their order when merging or checking.
pub struct KeyExtractor<'a> {
    sorting: &'a Sorting,
    header: Option<&'a Header>,
    order: Option<OrderCheck<'a>>,
}

impl<'a> KeyExtractor<'a> {
    pub fn new(sorting: &'a Sorting, header: Option<&'a Header>, resources: &'a Resources) -> Self {
        let is_check = sorting.mode == SortMode::Check;
        let order = (sorting.mode != SortMode::Sort)
            .then(|| OrderCheck::new(is_check && sorting.is_unique, !is_check, resources));
        KeyExtractor { sorting, header, order }
    }

    /// Calls `take` with the text, key, line and index of each good line. If `is_delimited`, keys
    /// are encoded so that none is a prefix of another.
    #[inline]
    pub fn feed(
        &self,
        block: &mut Block<'_>,
        is_delimited: bool,
        mut take: impl FnMut(&Text, Span, Span, usize) -> Result<()>,
    ) -> Result<()> {
        check_columns(block, self.header)?;
        // `-u` rejects partial results: dropping one as a duplicate would lose its counts.
        let refuses_partials = self.sorting.is_unique && block.lines.has_control;
        let mut seen = BlockOrder::default();
        self.sorting.keys.for_each_batch(
            block,
            is_delimited,
            |block, batch: Range<usize>, keys| {
                self.order
                    .as_ref()
                    .inspect(|order| order.add(&mut seen, block.text, batch.start, keys));
                for ((&key, &line), index) in
                    keys.iter().zip(&block.lines.spans[batch.clone()]).zip(batch)
                {
                    if refuses_partials && marks::is_partial(&block.text[line]) {
                        block.reject(index, marks::PARTIAL_AS_TEXT)?;
                    } else {
                        take(block.text, key, line, index)?;
                        block.counts.used += 1;
                    }
                }
                Ok(())
            },
        )?;
        let hint = if self.sorting.is_unique {
            " With -u the key is the whole line, unless -K or -k is given."
        } else {
            ""
        };
        match self.order.as_ref().map_or(Ok(None), |order| order.finish(seen, block))? {
            None => Ok(()),
            Some(disorder) if self.sorting.mode == SortMode::Check => {
                Err(Error::CheckFailed(disorder.to_string().into()))
            }
            Some(disorder) => Err(Error::new(format_args!(
                "{disorder}\nWith -m each input must be sorted already; leave it out to sort them.{hint}"
            ))),
        }
    }
}
