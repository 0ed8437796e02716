//! Aggregates unsorted records in per-thread hash tables, which flush into the sorter.

use std::time::Instant;

use mrtools_aggregate::{
    Collector, GroupOutput, Grouper, RecordCounts, ReducePlan, merge_partitions,
};
use mrtools_io::{Block, OutputBuffer, threads};
use mrtools_map::Mapper;
use mrtools_record::counters::Counters;
use mrtools_record::{Header, Result};
use mrtools_sort::{Consumer, Loader, PageWriter, Sorter};

use super::result_writer::{ResultWriter, Totals, check_records};
use crate::present::Screen;
use crate::tasks::Kind;
use crate::{StageContext, check_columns};

/// One thread's collector, and the mapper that feeds it, if any.
pub struct Worker<'a> {
    pub mapper: Option<Mapper<'a>>,
    /// The header that every input must agree with, if the mapper passes whole lines on.
    pub fixed_columns: Option<&'a Header>,
    pub collector: Collector<'a>,
}

impl Worker<'_> {
    fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        check_columns(block, self.fixed_columns)?;
        self.collector.start(block)?;
        match &mut self.mapper {
            Some(mapper) => mapper.map(block, &mut self.collector),
            None => self.collector.read(block),
        }
    }
}

/// The state of a combine or reduce stage over unsorted input.
pub struct HashAggregation<'a, 'r> {
    pub stage: &'a StageContext<'a, 'r>,
    pub plan: &'a ReducePlan,
    pub sorter: &'a Sorter<'a>,
    pub workers: Vec<Worker<'a>>,
}

impl<'a> HashAggregation<'a, '_> {
    /// Prints partial results whenever memory is full, and at the end.
    pub fn combine(&mut self) -> Result<Totals> {
        let stage = self.stage;
        let sorter = self.sorter;
        let mut groupers =
            stage.workers(|| Grouper::new(self.plan, GroupOutput::Partial, stage.resources));
        while !stage.reader.read_until(&mut self.workers, || sorter.is_full(), Worker::read)? {
            // Records left in a table would otherwise be printed after later ones.
            if self.plan.depends_on_order() {
                self.empty_tables()?;
            }
            self.load_partitioned()?;
            self.collectors().into_iter().for_each(Collector::stop_partitioning);
            sorter.drain(&mut self.loaders(), &mut groupers, stage.output)?;
        }
        let records = self.finish_reading()?;
        self.load_partitioned()?;
        sorter.drain(&mut self.loaders(), &mut groupers, stage.output)?;
        Ok(Totals::new(records, &groupers))
    }

    /// Reads the input and prints the final rows. With `--every`, it also prints running results.
    pub fn reduce(&mut self, result_writer: &ResultWriter<'_, '_>) -> Result<Totals> {
        let stage = self.stage;
        let sorter = self.sorter;
        let every = result_writer.view.every;
        let mut screen = Screen::new(stage);
        let mut records_shown = 0;
        let mut due = every.map(|every| Instant::now() + every);
        if result_writer.view.top.is_some() {
            self.collectors().into_iter().for_each(Collector::forgo_key_order);
        }
        let maps = self.workers[0].mapper.is_some();
        let reading =
            if maps { stage.begin(Kind::Map, "map") } else { stage.begin(Kind::Reduce, "collect") };
        loop {
            let is_due = || due.is_some_and(|due| Instant::now() >= due);
            if stage.reader.read_until(
                &mut self.workers,
                || sorter.is_full() || is_due(),
                Worker::read,
            )? {
                break;
            }
            if is_due() {
                let records = self.records();
                if std::mem::replace(&mut records_shown, records.records()) != records_shown {
                    self.compact()?;
                    screen.show(|screen_buffer| {
                        result_writer.write(screen_buffer, |groupers, sink| {
                            sorter.replay(groupers, sink).map(|()| records)
                        })
                    })?;
                }
                due = every.map(|every| Instant::now() + every);
            } else {
                self.load_partitioned()?;
                // Skip the spill if merging freed over half the memory: the keys then fit in it.
                if sorter.is_half_full() {
                    self.collectors().into_iter().for_each(Collector::stop_partitioning);
                    sorter.spill(&mut self.loaders())?;
                }
            }
        }
        let records = self.finish_reading()?;
        drop(reading);
        let _entry = stage.begin(Kind::Reduce, "reduce");
        screen.clear_previous()?;
        result_writer.write(stage.output, |groupers, sink| {
            // `--top` needs no key order, so skip the sort if all records are in the hash
            // partitions.
            let is_all_partitioned =
                !sorter.has_runs() && self.loaders().iter().all(|loader| loader.is_empty());
            if result_writer.view.top.is_some() && is_all_partitioned {
                return self.offer_partitioned(groupers).map(|()| records);
            }
            self.load_partitioned()?;
            sorter.drain(&mut self.loaders(), groupers, sink).map(|()| records)
        })
    }

    /// Merges all state held for each key, so that the next running result does not merge it again.
    fn compact(&mut self) -> Result<()> {
        self.empty_tables()?;
        self.load_partitioned()?;
        let resources = self.stage.resources;
        let mut mergers = self.stage.workers(|| {
            Grouper::new(self.plan, GroupOutput::Merged(PageWriter::new(resources)), resources)
        });
        self.sorter.compact(&mut self.loaders(), &mut mergers)
    }

    /// Runs the input checks, flushes the tables and returns the record counts.
    fn finish_reading(&mut self) -> Result<RecordCounts> {
        let records = self.records();
        let mut counters = Counters::default();
        let mappers = self.workers.iter().filter_map(|worker| worker.mapper.as_ref());
        mappers.for_each(|mapper| mapper.report(&mut counters));
        check_records(self.stage, self.plan, &records, counters)?;
        self.empty_tables()?;
        Ok(records)
    }

    fn records(&self) -> RecordCounts {
        RecordCounts::total(self.workers.iter().map(|worker| worker.collector.counts()))
    }

    /// Merges the hash partitions into one record per key, and loads those into the sorter.
    fn load_partitioned(&mut self) -> Result<()> {
        let resources = self.stage.resources;
        let mut consumers = self.stage.workers(|| ());
        merge_partitions(&mut self.collectors(), &mut consumers, resources, |(), loader, record| {
            loader.push(record)
        })
    }

    /// Merges the hash partitions straight into `groupers`, unsorted, as candidates for the top
    /// rows.
    fn offer_partitioned(&mut self, groupers: &mut [Grouper<'_>]) -> Result<()> {
        let resources = self.stage.resources;
        let mut consumers =
            Vec::from_iter(groupers.iter_mut().map(|grouper| (grouper, OutputBuffer::in_memory())));
        merge_partitions(
            &mut self.collectors(),
            &mut consumers,
            resources,
            |(grouper, part), _, record| grouper.take(record, part),
        )?;
        consumers.iter_mut().try_for_each(|(grouper, part)| grouper.end_range(part))
    }

    /// Flushes every table. If any collector is partitioning, all of them start to first.
    fn empty_tables(&mut self) -> Result<()> {
        if self.workers.iter().any(|worker| worker.collector.is_partitioning()) {
            self.collectors().into_iter().for_each(Collector::start_partitioning);
        }
        let mut used: Vec<_> = self
            .workers
            .iter_mut()
            .filter(|worker| !worker.collector.counts().is_empty())
            .collect();
        threads::for_each(self.stage.resources, &mut used, |worker| worker.collector.flush())
    }

    fn collectors(&mut self) -> Vec<&mut Collector<'a>> {
        self.workers.iter_mut().map(|worker| &mut worker.collector).collect()
    }

    fn loaders(&mut self) -> Vec<&mut Loader> {
        self.workers.iter_mut().map(|worker| worker.collector.loader()).collect()
    }
}
