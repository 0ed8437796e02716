//! The combine and reduce stages, alone or fused with a mapper.

mod finisher;
mod gathering;

use itertools::Itertools;
use mrtools_aggregate::{Collector, Op, ReducePlan};
use mrtools_io::SpillDirectory;
use mrtools_map::{MapPlan, Mapper};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Header, Result, fail};
use mrtools_sort::Sorter;

use crate::map::report_mappers;
use crate::present::Columns;
use crate::{Aggregation, Feed, Report, Run};
use finisher::Finisher;
use gathering::{Gathering, Worker};

pub fn aggregate(run: &Run<'_, '_>, aggregation: &Aggregation, report: &mut Report) -> Result<()> {
    let Aggregation { feed, spec, view } = aggregation;
    let map = if let Feed::Map(spec) = feed { Some(MapPlan::new(spec)?) } else { None };
    let first_line = if map.is_none() { run.reader.peek_line()? } else { None };
    let input_header = run.reader.first_header()?;
    let header = map.as_ref().map_or(input_header.cloned(), |map| map.header(input_header));
    // An empty input has no header in which to find the ops' fields, and no record that needs them.
    let made_up = || {
        Header::of_names(
            spec.ops.iter().filter_map(Op::field_name).unique().map(Vec::from).collect(),
        )
    };
    let stand_in = (header.is_none() && run.reader.expects_header()).then(made_up);
    let plan = ReducePlan::new(spec, first_line.as_deref(), header.as_ref().or(stand_in.as_ref()))?;
    map.as_ref()
        .filter(|_| view.is_some())
        .map_or(Ok(()), |map| check_emitted_fields(map, &plan))?;

    let sorter = Sorter::new(run.resources, run.resources.sort_share());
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
            if plan.keeps_all_values() {
                SpillDirectory::clear_leftovers(run.resources);
            }
            let columns = Columns::new(spec, header.as_ref().filter(|_| run.writes_header));
            let finisher = Finisher { run, plan: &plan, view: *view, columns };
            if let Feed::SortedRecords = feed {
                finisher.reduce_sorted()?
            } else {
                gathering.reduce(&finisher)?
            }
        }
    };

    if map.is_some() {
        report_mappers(
            run,
            &Vec::from_iter(gathering.workers.iter().filter_map(|worker| worker.mapper.as_ref())),
            report,
        );
    }
    let (counters, stage) =
        (&mut report.counters, if view.is_some() { "Reduce" } else { "Combine" });
    totals.records.report(stage, counters);
    if view.is_some() {
        counters.add(FRAMEWORK, "Reduce input groups", totals.groups);
    }
    counters.add(FRAMEWORK, &format!("{stage} output records"), totals.rows);
    counters.add(FRAMEWORK, "Spilled Records", sorter.spilled_records() + totals.spilled);
    Ok(())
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
