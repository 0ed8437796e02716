//! The combine and reduce stages, alone or fused with a mapper.

use mrtools_aggregate::{
    Collector, Grouper, RecordCounts, ReducePlan, RowPrinter, Rows, SortedReducer, SortedWorker,
};
use mrtools_io::{Block, Ordered, Part, SpillDirectory, threads};
use mrtools_map::{MapPlan, Mapper};
use mrtools_record::counters::{Counters, FRAMEWORK};
use mrtools_record::{Result, fail};
use mrtools_sort::{Loader, Sorter, Top};

use crate::filter::report_mappers;
use crate::{Aggregation, Feed, Outcome, Run};

pub fn aggregate(
    run: &Run<'_, '_>,
    aggregation: &Aggregation,
    counters: &mut Counters,
) -> Result<()> {
    let (resources, outcome) = (run.resources, aggregation.outcome);
    let (map, first_line) = match &aggregation.feed {
        Feed::Map(spec) => (Some(MapPlan::new(spec)?), None),
        Feed::Records | Feed::SortedRecords => (None, run.reader.peek_line()?),
    };
    let plan = ReducePlan::new(&aggregation.spec, first_line.as_deref());
    map.as_ref().map_or(Ok(()), |map| check_emitted_fields(map, &plan))?;
    if plan.keeps_all_values() && outcome != Outcome::Partial {
        SpillDirectory::clear_leftovers(resources);
    }

    let top_sorter = Sorter::new(resources, resources.sort_share() / 4);
    let top = if let Outcome::Top(limit) = outcome {
        Some(Top::new(limit, &top_sorter, resources))
    } else {
        None
    };
    let mut groupers = run.workers(|| {
        let rows = if outcome == Outcome::Partial { Rows::Partial } else { Rows::Final };
        Grouper::new(&plan, top.as_ref().map_or(rows, |top| Rows::Top(top.candidates())), resources)
    });
    let sorter = Sorter::new(resources, resources.sort_share());
    let records = if let Feed::SortedRecords = aggregation.feed {
        reduce_sorted(run, &plan, &mut groupers)?
    } else {
        let worker = || Worker {
            mapper: map.as_ref().map(Mapper::new),
            collector: Collector::new(&plan, &sorter, resources),
        };
        let mut workers = run.workers(worker);
        let records = collect(run, &plan, &sorter, outcome, &mut workers, &mut groupers)?;
        if map.is_some() {
            report_mappers(
                run,
                workers.iter().filter_map(|worker| worker.mapper.as_ref()),
                counters,
            );
        }
        records
    };
    if records.is_empty() && plan.key_fields() == 0 && outcome != Outcome::Partial {
        write_last_part(run, |part| groupers[0].write_empty_group(part))?;
    }

    let mut printer = RowPrinter::default();
    if let Some(top) = &top {
        groupers.iter_mut().try_for_each(Grouper::hand_in)?;
        top.drain(&mut printer, run.output)?;
    }
    let stage = if outcome == Outcome::Partial { "Combine" } else { "Reduce" };
    records.report(stage, counters);
    if outcome != Outcome::Partial {
        counters.add(
            FRAMEWORK,
            "Reduce input groups",
            groupers.iter().map(|grouper| grouper.groups).sum(),
        );
    }
    let written = printer.written + groupers.iter().map(|grouper| grouper.written).sum::<u64>();
    counters.add(FRAMEWORK, &format!("{stage} output records"), written);
    counters.add(
        FRAMEWORK,
        "Spilled Records",
        sorter.spilled_records() + top_sorter.spilled_records(),
    );
    Ok(())
}

/// Refuses a mapper whose records do not fit the ops, before any input is read.
fn check_emitted_fields(map: &MapPlan, plan: &ReducePlan) -> Result<()> {
    let key_fields = plan.key_fields();
    for &written in map.written_fields() {
        if let Some(unused) =
            (key_fields + 1..=written).rev().find(|&field| !plan.reads_field(field))
        {
            fail!(
                "field {unused} of -e is not part of the key, and no op reads it.\n\
                 Group by it with -K {unused}, read it with an op such as sum:{unused}, or leave it out."
            );
        }
    }
    Ok(())
}

struct Worker<'a> {
    mapper: Option<Mapper<'a>>,
    collector: Collector<'a>,
}

impl Worker<'_> {
    fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        match &mut self.mapper {
            Some(mapper) => mapper.map(block, &mut self.collector),
            None => self.collector.read(block),
        }
    }
}

fn loaders<'w, 'a>(workers: &'w mut [Worker<'a>]) -> Vec<&'w mut Loader<'a>> {
    workers.iter_mut().map(|worker| worker.collector.loader()).collect()
}

fn collect(
    run: &Run<'_, '_>,
    plan: &ReducePlan,
    sorter: &Sorter<'_>,
    outcome: Outcome,
    workers: &mut [Worker<'_>],
    groupers: &mut [Grouper<'_>],
) -> Result<RecordCounts> {
    while !run.reader.read_until(workers, || sorter.is_full(), Worker::read)? {
        if outcome == Outcome::Partial {
            sorter.drain(&mut loaders(workers), groupers, run.output)?;
        } else {
            sorter.spill(&mut loaders(workers))?;
        }
    }
    let records = RecordCounts::total(workers.iter().map(|worker| worker.collector.counts()));
    records.check_fields(plan)?;
    let mut used: Vec<_> =
        workers.iter_mut().filter(|worker| !worker.collector.counts().is_empty()).collect();
    threads::for_each(run.resources, &mut used, |worker| worker.collector.flush())?;
    sorter.drain(&mut loaders(workers), groupers, run.output)?;
    Ok(records)
}

fn reduce_sorted<'a>(
    run: &Run<'a, '_>,
    plan: &'a ReducePlan,
    groupers: &mut [Grouper<'a>],
) -> Result<RecordCounts> {
    let reducer = SortedReducer::new(plan, run.resources);
    let mut workers: Vec<_> =
        groupers.iter_mut().map(|grouper| SortedWorker::new(plan, grouper)).collect();
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut workers, |worker, block| reducer.reduce(worker, block, &output))?;
    let records = RecordCounts::total(workers.iter().map(SortedWorker::counts));
    records.check_fields(plan)?;
    write_last_part(run, |part| reducer.finish(&mut groupers[0], part))?;
    Ok(records)
}

fn write_last_part(
    run: &Run<'_, '_>,
    write: impl FnOnce(&mut Part<'_>) -> Result<()>,
) -> Result<()> {
    let output = Ordered::new(run.output, run.resources);
    let mut part = output.part(0);
    write(&mut part)?;
    part.finish()
}
