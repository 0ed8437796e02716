//! Reduces records to one row for each key.
//!
//! There is an operator for each of the three ways in which the `aggregate` crate brings a key's
//! records together.

use mrtools_aggregate::{
    Collector, GroupedSort, HashAggregation, RecordCounts, ReducePlan, ReduceSpec, RowOutput,
    SortCollector, SortedAggregation, SortedWorker,
};
use mrtools_io::{Block, Sink};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result};

use super::ops::resolve_ops;
use crate::driver::{Operator, drive};
use crate::grouping::Grouping;
use crate::lines::check_columns;
use crate::record_input::{InputLines, MapBlock, RecordInput, RecordOperator};
use crate::rows::{ResultColumns, ResultSpec, RunningResult, open_rows};
use crate::stage::StageContext;
use crate::tasks::TaskKind;

/// Applies ops to each key's records, and writes the rows.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// The key and the ops.
    pub spec: ReduceSpec,
    /// The order of each key's records, and the part files.
    pub grouping: Grouping,
    /// What becomes of the rows.
    pub result: ResultSpec,
    /// Whether the records are the partial results of map tasks, which have counted the originals.
    pub(crate) is_preaggregated: bool,
}

impl Aggregate {
    /// Returns an aggregation of the user's own records.
    pub fn new(spec: ReduceSpec, grouping: Grouping, result: ResultSpec) -> Aggregate {
        Aggregate { spec, grouping, result, is_preaggregated: false }
    }

    /// Whether the ops must see each key's records in the order of `--sort-by`.
    pub(crate) fn sorts_values(&self) -> bool {
        !self.grouping.sort_by.is_empty() && self.spec.depends_on_order()
    }

    pub(crate) fn run_on(
        &self,
        input: &impl RecordInput,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        let (plan, header) = resolve_ops(&self.spec, input, context)?;
        let reducer = &self.reducer(&plan, header.as_ref(), context);
        if self.sorts_values() {
            let order = self.grouping.sort_keys();
            let sort = GroupedSort::new(&plan, &order, context.resources);
            return input
                .drive(&GroupedSortOperator { reducer, header: header.as_ref(), sort }, context);
        }
        input.check_all_fields_used(&plan)?;
        let needs_key_order = self.result.needs_key_order();
        let operator = HashOperator {
            reducer,
            aggregation: HashAggregation::of_rows(&plan, needs_key_order, context.resources),
            running_result: self.result.every.map(|interval| RunningResult::new(interval, context)),
        };
        input.drive(&operator, context)
    }

    /// Runs on lines that are in their final order already, and streams the rows.
    pub(crate) fn run_presorted(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let (plan, header) = resolve_ops(&self.spec, &InputLines, context)?;
        let reducer = &self.reducer(&plan, header.as_ref(), context);
        let _activity = context.begin(TaskKind::Reduce, "reduce");
        let rows = reducer.open_rows(context.output)?;
        let aggregation = SortedAggregation::new(&plan, &*rows, context.resources);
        let mut stats = drive(&PresortedOperator { reducer, aggregation }, context)?;
        rows.finish(&mut stats)?;
        Ok(stats)
    }

    fn reducer<'a, 'r>(
        &'a self,
        plan: &'a ReducePlan,
        header: Option<&Header>,
        context: &'a StageContext<'a, 'r>,
    ) -> Reducer<'a, 'r> {
        let columns = ResultColumns::new(&self.spec, header.filter(|_| context.writes_header));
        Reducer { options: self, plan, columns, context }
    }
}

/// What the three operators have in common: how they count records and where their rows go.
struct Reducer<'a, 'r> {
    options: &'a Aggregate,
    plan: &'a ReducePlan,
    columns: ResultColumns,
    context: &'a StageContext<'a, 'r>,
}

impl Reducer<'_, '_> {
    fn report(&self, counts: &RecordCounts, stats: &mut Stats) {
        if !self.options.is_preaggregated {
            counts.report(self.plan, Counter::ReduceInputRecords, stats);
        }
    }

    fn open_rows<'o>(&'o self, output: &'o dyn Sink) -> Result<Box<dyn RowOutput + 'o>> {
        let context = StageContext { output, ..*self.context };
        open_rows(&self.options.result, &self.columns, self.options.grouping.partitioner(), context)
    }

    /// Writes the final result. `write` passes the rows on, and returns the number of groups.
    fn write_result(
        &self,
        stats: &mut Stats,
        write: impl FnOnce(&dyn RowOutput) -> Result<u64>,
    ) -> Result<()> {
        let _activity = self.context.begin(TaskKind::Reduce, "reduce");
        let rows = self.open_rows(self.context.output)?;
        stats.add(Counter::ReduceInputGroups, write(&*rows)?);
        rows.finish(stats)
    }
}

/// Takes records in any order, through hash tables.
struct HashOperator<'a, 'r> {
    reducer: &'a Reducer<'a, 'r>,
    aggregation: HashAggregation<'a>,
    /// Where the results so far are shown, for `--every`.
    running_result: Option<RunningResult<'a>>,
}

impl<'a> Operator for HashOperator<'a, '_> {
    type Worker = Collector<'a>;

    fn activity(&self) -> Option<(TaskKind, &'static str)> {
        Some((TaskKind::Reduce, "collect"))
    }

    fn worker(&self) -> Collector<'a> {
        self.aggregation.collector()
    }

    fn consume(&self, collector: &mut Collector<'a>, block: &mut Block<'_>) -> Result<()> {
        collector.read(block)
    }

    fn needs_pause(&self) -> bool {
        self.aggregation.is_full()
            || self.running_result.as_ref().is_some_and(RunningResult::is_due)
    }

    fn on_pause(&self, collectors: &mut [&mut Collector<'a>]) -> Result<()> {
        let Some(running_result) =
            self.running_result.as_ref().filter(|running_result| running_result.is_due())
        else {
            return self.aggregation.spill(collectors);
        };
        let records = collectors.iter().map(|collector| collector.counts().records()).sum();
        running_result.update(records, |output| {
            let rows = self.reducer.open_rows(output)?;
            self.aggregation.write_rows_so_far(collectors, &*rows)?;
            rows.finish(&mut Stats::default())
        })
    }

    fn report(&self, collector: &Collector<'a>, stats: &mut Stats) {
        self.reducer.report(collector.counts(), stats);
    }

    fn finish(&self, collectors: &mut [&mut Collector<'a>], stats: &mut Stats) -> Result<()> {
        self.running_result.as_ref().map_or(Ok(()), RunningResult::clear)?;
        self.reducer.write_result(stats, |rows| self.aggregation.write_rows(collectors, rows))?;
        self.aggregation.report(stats);
        Ok(())
    }
}

impl<'a> RecordOperator for HashOperator<'a, '_> {
    fn consume_mapped(
        &self,
        collector: &mut Collector<'a>,
        block: &mut Block<'_>,
        map: MapBlock<'_>,
    ) -> Result<()> {
        collector.start(block)?;
        map(block, collector)
    }
}

/// Sorts all records, so that the ops see each key's in the order of `--sort-by`.
struct GroupedSortOperator<'a, 'r> {
    reducer: &'a Reducer<'a, 'r>,
    header: Option<&'a Header>,
    sort: GroupedSort<'a>,
}

impl<'a> Operator for GroupedSortOperator<'a, '_> {
    type Worker = SortCollector<'a>;

    fn activity(&self) -> Option<(TaskKind, &'static str)> {
        Some((TaskKind::Reduce, "collect"))
    }

    fn worker(&self) -> SortCollector<'a> {
        self.sort.collector()
    }

    fn consume(&self, collector: &mut SortCollector<'a>, block: &mut Block<'_>) -> Result<()> {
        // The sort keys are found by position, so no input may have its columns elsewhere.
        check_columns(block, self.header)?;
        collector.read(block)
    }

    fn needs_pause(&self) -> bool {
        self.sort.is_full()
    }

    fn on_pause(&self, collectors: &mut [&mut SortCollector<'a>]) -> Result<()> {
        self.sort.spill(collectors)
    }

    fn report(&self, collector: &SortCollector<'a>, stats: &mut Stats) {
        self.reducer.report(collector.counts(), stats);
    }

    fn finish(&self, collectors: &mut [&mut SortCollector<'a>], stats: &mut Stats) -> Result<()> {
        self.reducer.write_result(stats, |rows| self.sort.write_rows(collectors, rows))?;
        self.sort.report(stats);
        Ok(())
    }
}

impl<'a> RecordOperator for GroupedSortOperator<'a, '_> {
    fn consume_mapped(
        &self,
        collector: &mut SortCollector<'a>,
        block: &mut Block<'_>,
        map: MapBlock<'_>,
    ) -> Result<()> {
        collector.start(block)?;
        map(block, collector)
    }
}

/// Takes records in key order, and writes each row as soon as the next key is read.
struct PresortedOperator<'a, 'r, 'o> {
    reducer: &'a Reducer<'a, 'r>,
    aggregation: SortedAggregation<'o>,
}

impl<'o> Operator for PresortedOperator<'_, '_, 'o> {
    type Worker = SortedWorker<'o>;

    fn worker(&self) -> SortedWorker<'o> {
        self.aggregation.worker()
    }

    fn consume(&self, worker: &mut SortedWorker<'o>, block: &mut Block<'_>) -> Result<()> {
        self.aggregation.read(worker, block)
    }

    fn report(&self, worker: &SortedWorker<'o>, stats: &mut Stats) {
        self.reducer.report(worker.counts(), stats);
    }

    fn finish(&self, workers: &mut [&mut SortedWorker<'o>], stats: &mut Stats) -> Result<()> {
        stats.add(Counter::ReduceInputGroups, self.aggregation.finish(workers)?);
        stats.list(&[Counter::SpilledRecords]);
        Ok(())
    }
}
