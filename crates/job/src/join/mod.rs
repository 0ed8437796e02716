//! The stage of `mr-join`: a sort-merge join.

mod csv_check;

use std::path::PathBuf;

use mrtools_io::{Block, Input};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result};
use mrtools_sort::{JoinKind, Joiner, Loader, Side, Sorter, load_side};

use crate::driver::{Operator, drive};
use crate::lines::check_columns;
use crate::stage::{Stage, StageContext};
use csv_check::SeparatorCounts;

const SIDES: [Side; 2] = [Side::Left, Side::Right];

/// Joins two inputs on their keys.
pub struct Join {
    /// Which records to print.
    pub kind: JoinKind,
    /// How many fields make the key.
    pub key_fields: usize,
}

impl Join {
    /// Returns the two inputs in the order in which the job must list them. The sort is stable, so
    /// reading the right side first brings each key's right records to the joiner first.
    pub fn inputs(left: PathBuf, right: PathBuf) -> Vec<PathBuf> {
        vec![right, left]
    }

    /// Returns the names of the result's columns. `left_width` is the number of the left side's
    /// fields after the key.
    fn header(&self, [left, right]: [Option<&Header>; 2], left_width: usize) -> Option<Header> {
        if matches!(self.kind, JoinKind::Semi | JoinKind::Anti) {
            return left.cloned();
        }
        let mut names = Vec::from_iter(left.or(right)?.names.iter().take(self.key_fields).cloned());
        names.resize(self.key_fields, Vec::new());
        names.extend_from_slice(self.value_names(left));
        names.resize(self.key_fields + left_width, Vec::new());
        names.extend_from_slice(self.value_names(right));
        Some(Header::of_names(names))
    }

    /// Returns the names after the key.
    fn value_names<'h>(&self, header: Option<&'h Header>) -> &'h [Vec<u8>] {
        header.and_then(|header| header.names.get(self.key_fields..)).unwrap_or_default()
    }
}

fn side_of(input: &Input) -> Side {
    if input.argument == 0 { Side::Right } else { Side::Left }
}

impl Stage for Join {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let sorter = Sorter::new(context.resources, context.resources.budget.sort_share());
        drive(&JoinOperator { options: self, sorter, context }, context)
    }
}

/// Sorts the records of both sides together, and then pairs them.
struct JoinOperator<'a, 'r> {
    options: &'a Join,
    sorter: Sorter<'a>,
    context: &'a StageContext<'a, 'r>,
}

struct JoinWorker {
    loader: Loader,
    /// For each side, the largest number of fields after the key.
    widths: [usize; 2],
    separators: [SeparatorCounts; 2],
}

impl JoinOperator<'_, '_> {
    fn inputs_of(&self, side: Side) -> impl Iterator<Item = &Input> {
        self.context.reader.inputs().iter().filter(move |input| side_of(input) == side)
    }

    fn header_of(&self, side: Side) -> Option<&Header> {
        self.inputs_of(side).find_map(Input::header)
    }

    fn check_not_csv(&self, workers: &[&mut JoinWorker]) -> Result<()> {
        let separators = |side: Side| {
            let by_thread = workers.iter().map(|worker| worker.separators[side as usize]);
            by_thread.fold(SeparatorCounts::default(), SeparatorCounts::merge)
        };
        let name = |side| self.inputs_of(side).next().map_or_else(String::new, Input::name);
        csv_check::check(SIDES.map(separators), SIDES.map(name))
    }
}

impl Operator for JoinOperator<'_, '_> {
    type Worker = JoinWorker;

    fn worker(&self) -> JoinWorker {
        JoinWorker { loader: self.sorter.loader(), widths: [0; 2], separators: Default::default() }
    }

    fn consume(&self, worker: &mut JoinWorker, block: &mut Block<'_>) -> Result<()> {
        let side = side_of(block.input());
        check_columns(block, block.input().header().and_then(|_| self.header_of(side)))?;
        worker.separators[side as usize].add_block(block);
        let width = load_side(block, side, self.options.key_fields, &mut worker.loader)?;
        worker.widths[side as usize] = worker.widths[side as usize].max(width);
        Ok(())
    }

    fn needs_pause(&self) -> bool {
        self.sorter.is_full()
    }

    fn on_pause(&self, workers: &mut [&mut JoinWorker]) -> Result<()> {
        self.sorter.spill(&mut loaders(workers))
    }

    fn finish(&self, workers: &mut [&mut JoinWorker], stats: &mut Stats) -> Result<()> {
        let Join { kind, key_fields } = *self.options;
        let context = self.context;
        if key_fields > 0 {
            self.check_not_csv(workers)?;
        }
        let widths = SIDES.map(|side| {
            let named = self.options.value_names(self.header_of(side)).len();
            workers.iter().map(|worker| worker.widths[side as usize]).fold(named, usize::max)
        });
        let headers = SIDES.map(|side| self.header_of(side));
        context.write_header(self.options.header(headers, widths[0]).as_ref())?;
        let mut joiners = context
            .resources
            .per_thread(|| Joiner::new(kind, key_fields, widths, context.resources));
        self.sorter.drain(&mut loaders(workers), &mut joiners, context.output)?;
        stats.add(Counter::SpilledRecords, self.sorter.spilled_records());
        Ok(())
    }
}

fn loaders<'w>(workers: &'w mut [&mut JoinWorker]) -> Vec<&'w mut Loader> {
    workers.iter_mut().map(|worker| &mut worker.loader).collect()
}
