//! The combine and reduce stages, alone or fused with a mapper.

mod hash_aggregation;
mod result_writer;

use mrtools_aggregate::{Collector, ReducePlan, ReduceSpec};

use mrtools_map::{MapPlan, Mapper};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Result, fail};
use mrtools_sort::Sorter;

use super::map::report_mappers;
use crate::present::ResultColumns;
use crate::{Flow, InputScope, Report, StageContext, View};

use hash_aggregation::{HashAggregation, Worker};
use result_writer::ResultWriter;

/// Runs a built-in reduce stage, or without a `view`, a combine stage that prints partial results.
pub fn aggregate(
    flow: &Flow,
    spec: &ReduceSpec,
    view: Option<View>,
    stage: &StageContext<'_, '_>,
    report: &mut Report,
) -> Result<()> {
    let map = flow.map.as_ref().map(MapPlan::new).transpose()?;
    let first_line = if map.is_none() { stage.reader.peek_line()? } else { None };
    let input_header = stage.first_header()?;
    let header = map.as_ref().map_or(input_header.cloned(), |map| map.header(input_header));
    // An empty input has no header to resolve the ops' field names in. A placeholder will do, since
    // there are no records either.
    let stand_in = flow.placeholder_header().filter(|_| header.is_none() && stage.expects_header);
    let plan = ReducePlan::new(spec, first_line.as_deref(), header.as_ref().or(stand_in.as_ref()))?;
    let is_for_reducer = view.is_some() || stage.scope == InputScope::Split;
    map.as_ref()
        .filter(|_| is_for_reducer)
        .map_or(Ok(()), |map| check_emitted_fields(map, &plan))?;

    let sorter = Sorter::new(stage.resources, stage.resources.budget.sort_share());
    let sorter = if view.is_some() { sorter.metered() } else { sorter };

    let worker = || Worker {
        mapper: map.as_ref().map(Mapper::new),
        fixed_columns: input_header
            .filter(|_| map.as_ref().is_some_and(MapPlan::passes_all_columns)),
        collector: Collector::new(&plan, &sorter, stage.resources),
    };
    let mut hash_aggregation =
        HashAggregation { stage, plan: &plan, sorter: &sorter, workers: stage.workers(worker) };
    let totals = match view {
        None => {
            stage.write_header(header.as_ref())?;
            hash_aggregation.combine()?
        }
        Some(view) => {
            let columns = ResultColumns::new(spec, header.as_ref().filter(|_| stage.writes_header));
            let has_parts =
                flow.grouping.partitions > 1 && stage.context.output.directory().is_some();
            let parts = has_parts.then(|| flow.grouping.partitioner());
            let result_writer = ResultWriter { stage, plan: &plan, view, columns, parts };
            if flow.is_sorted {
                result_writer.reduce_sorted()?
            } else {
                hash_aggregation.reduce(&result_writer)?
            }
        }
    };

    if map.is_some() {
        report_mappers(
            stage,
            &Vec::from_iter(
                hash_aggregation.workers.iter().filter_map(|worker| worker.mapper.as_ref()),
            ),
            report,
        );
    }
    let counters = &mut report.counters;
    totals.records.report(if is_for_reducer { "Reduce" } else { "Combine" }, counters);
    match (view, stage.scope) {
        (Some(_), _) => {
            counters.add(FRAMEWORK, "Reduce input groups", totals.groups);
            counters.add(FRAMEWORK, "Reduce output records", totals.rows);
        }
        (None, InputScope::Whole) => counters.add(FRAMEWORK, "Combine output records", totals.rows),
        (None, InputScope::Split) => {}
    }
    if stage.scope == InputScope::Split {
        totals.records.report_fields(&plan, counters);
    }

    counters.add(FRAMEWORK, "Spilled Records", sorter.spilled_records() + totals.spilled);
    Ok(())
}

/// Runs [`check_emitted_fields`] if the ops' fields can be resolved without an input's header.
pub fn check_without_input(map: &MapPlan, spec: &ReduceSpec) -> Result<()> {
    ReducePlan::new(spec, None, map.header(None).as_ref())
        .map_or(Ok(()), |plan| check_emitted_fields(map, &plan))
}

/// Fails if the mapper emits a field that is neither in the key nor read by an op. Needs no input.
fn check_emitted_fields(map: &MapPlan, plan: &ReducePlan) -> Result<()> {
    let is_unused = |&field: &usize| field > plan.key_fields() && !plan.reads_field(field);
    match map.written_fields().find_map(|written| (1..=written).rev().find(is_unused)) {
        Some(unused) => fail!(
            "field {unused} of -e is not part of the key, and no op reads it.\n\
             Group by it with -K {unused}, read it with an op such as sum:{unused}, or leave it out."
        ),
        None => Ok(()),
    }
}
