//! The combine and reduce stages, alone or fused with a mapper.

mod finisher;
mod gathering;

use mrtools_aggregate::{Collector, ReducePlan, ReduceSpec};

use mrtools_map::{MapPlan, Mapper};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Result, fail};
use mrtools_sort::Sorter;

use super::map::report_mappers;
use crate::present::Columns;
use crate::{Flow, Report, Run, Scope, View};

use finisher::Finisher;
use gathering::{Gathering, Worker};

/// Without a `view`, it prints partial results.
pub fn aggregate(
    flow: &Flow,
    spec: &ReduceSpec,
    view: Option<View>,
    run: &Run<'_, '_>,
    report: &mut Report,
) -> Result<()> {
    let map = flow.map.as_ref().map(MapPlan::new).transpose()?;
    let first_line = if map.is_none() { run.reader.peek_line()? } else { None };
    let input_header = run.first_header()?;
    let header = map.as_ref().map_or(input_header.cloned(), |map| map.header(input_header));
    // An empty input has no header in which to find the ops' fields, and no record that needs them.
    let stand_in = flow.made_up_header().filter(|_| header.is_none() && run.expects_header);
    let plan = ReducePlan::new(spec, first_line.as_deref(), header.as_ref().or(stand_in.as_ref()))?;
    let is_for_reducer = view.is_some() || run.scope == Scope::Split;
    map.as_ref()
        .filter(|_| is_for_reducer)
        .map_or(Ok(()), |map| check_emitted_fields(map, &plan))?;

    let sorter = Sorter::new(run.resources, run.resources.sort_share());
    let sorter = if view.is_some() { sorter.metered() } else { sorter };

    let worker = || Worker {
        mapper: map.as_ref().map(Mapper::new),
        fixed_columns: input_header
            .filter(|_| map.as_ref().is_some_and(MapPlan::passes_all_columns)),
        collector: Collector::new(&plan, &sorter, run.resources),
    };
    let mut gathering =
        Gathering { run, plan: &plan, sorter: &sorter, workers: run.workers(worker) };
    let totals = match view {
        None => {
            run.write_header(header.as_ref())?;
            gathering.combine()?
        }
        Some(view) => {
            let columns = Columns::new(spec, header.as_ref().filter(|_| run.writes_header));
            let has_parts = flow.grouping.partitions > 1 && run.site.output.directory().is_some();
            let parts = has_parts.then(|| flow.grouping.partitioner());
            let finisher = Finisher { run, plan: &plan, view, columns, parts };
            if flow.is_sorted { finisher.reduce_sorted()? } else { gathering.reduce(&finisher)? }
        }
    };

    if map.is_some() {
        report_mappers(
            run,
            &Vec::from_iter(gathering.workers.iter().filter_map(|worker| worker.mapper.as_ref())),
            report,
        );
    }
    let counters = &mut report.counters;
    totals.records.report(if is_for_reducer { "Reduce" } else { "Combine" }, counters);
    match (view, run.scope) {
        (Some(_), _) => {
            counters.add(FRAMEWORK, "Reduce input groups", totals.groups);
            counters.add(FRAMEWORK, "Reduce output records", totals.rows);
        }
        (None, Scope::Whole) => counters.add(FRAMEWORK, "Combine output records", totals.rows),
        (None, Scope::Split) => {}
    }
    if run.scope == Scope::Split {
        totals.records.report_fields(&plan, counters);
    }

    counters.add(FRAMEWORK, "Spilled Records", sorter.spilled_records() + totals.spilled);
    Ok(())
}

/// As [`check_emitted_fields`], if the ops' fields can be found without an input's header.
pub fn check_without_input(map: &MapPlan, spec: &ReduceSpec) -> Result<()> {
    ReducePlan::new(spec, None, map.header(None).as_ref())
        .map_or(Ok(()), |plan| check_emitted_fields(map, &plan))
}

/// Refuses a mapper whose records do not fit the ops, before any input is read.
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
