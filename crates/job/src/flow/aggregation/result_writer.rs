//! Turns groups into final rows, applying `--top`, `--format` and partitioning.

use mrtools_aggregate::{
    GroupOutput, Grouper, RecordCounts, ReducePlan, RowPrinter, SortedReducer, SortedWorker,
};
use mrtools_io::{OrderedOutput, OutputBuffer, Sink};
use mrtools_record::Result;
use mrtools_record::counters::Counters;
use mrtools_sort::Top;

use crate::part_writer::distribute;
use crate::present::ResultColumns;
use crate::tasks::Kind;
use crate::{Partitioner, StageContext, View};

/// The counts of a finished combine or reduce stage.
pub struct Totals {
    pub records: RecordCounts,
    pub groups: u64,
    pub rows: u64,
    /// Records spilled while selecting the top rows.
    pub spilled: u64,
}

impl Totals {
    pub fn new(records: RecordCounts, groupers: &[Grouper<'_>]) -> Totals {
        let sum = |count: fn(&Grouper<'_>) -> u64| groupers.iter().map(count).sum();
        Totals {
            records,
            groups: sum(|grouper| grouper.groups),
            rows: sum(|grouper| grouper.written),
            spilled: 0,
        }
    }
}

/// Runs the input checks. Call it after all input is read and before the remaining rows are
/// printed. `counters` are those of the mappers, if any.
pub fn check_records(
    stage: &StageContext<'_, '_>,
    plan: &ReducePlan,
    records: &RecordCounts,
    mut counters: Counters,
) -> Result<()> {
    records.report_fields(plan, &mut counters);
    stage.check_input(&counters)
}

/// Writes the final rows of a reduce stage.
pub struct ResultWriter<'a, 'r> {
    pub stage: &'a StageContext<'a, 'r>,
    pub plan: &'a ReducePlan,
    pub view: View,
    pub columns: ResultColumns,
    /// The partitioner, if the rows go to several part files.
    pub parts: Option<Partitioner>,
}

impl ResultWriter<'_, '_> {
    /// Writes one complete result. `feed` must pass the records to the groupers, which write their
    /// rows to the given sink, and return the record counts.
    pub fn write(
        &self,
        output: &dyn Sink,
        feed: impl for<'g> FnOnce(&mut [Grouper<'g>], &dyn Sink) -> Result<RecordCounts>,
    ) -> Result<Totals> {
        let plan = self.plan;
        let resources = self.stage.resources;
        let top = self.view.top.map(|limit| Top::new(limit, resources));
        let rows =
            || top.as_ref().map_or(GroupOutput::Final, |top| GroupOutput::Top(top.candidates()));
        let mut groupers = self.stage.workers(|| Grouper::new(plan, rows(), resources));
        let produce = |sink: &dyn Sink| {
            let sink: &dyn Sink = &|rows: &[u8]| {
                self.stage.context.job_status.note_rows(rows, plan.key_fields());
                sink.write(rows)
            };
            let records = feed(&mut groupers, sink)?;
            if records.is_empty() && plan.key_fields() == 0 {
                self.write_last_part(sink, |out| groupers[0].write_empty_group(out))?;
            }
            let mut totals = Totals::new(records, &groupers);
            let mut printer = RowPrinter::default();
            if let Some(top) = &top {
                groupers.iter_mut().try_for_each(Grouper::submit)?;
                totals.spilled = top.drain(&mut printer, sink)?;
                totals.rows = printer.written;
            }
            Ok(totals)
        };
        let stage = &StageContext { output, ..*self.stage };
        match self.parts {
            Some(parts) => {
                let header = stage.header_text(Some(self.columns.header()));
                let write = |out, rows: &[u8]| stage.context.output.write_part(out, rows);
                let (totals, sizes) = distribute(parts, &header, &write, resources, produce)?;
                stage.context.job_status.note_partitions(sizes.into_iter());
                Ok(totals)
            }
            None => self.columns.present(self.view.format, stage, produce),
        }
    }

    /// Reduces input that is already in key order, streaming it.
    pub fn reduce_sorted(&self) -> Result<Totals> {
        let stage = self.stage;
        let plan = self.plan;
        let _entry = self.stage.begin(Kind::Reduce, "reduce");
        self.write(stage.output, |groupers, sink| {
            let reducer = SortedReducer::for_grouper(&groupers[0]);
            let mut workers: Vec<_> = groupers.iter_mut().map(SortedWorker::new).collect();
            let output = OrderedOutput::new(sink, stage.resources);
            stage
                .reader
                .read_all(&mut workers, |worker, block| reducer.reduce(worker, block, &output))?;
            let records = RecordCounts::total(workers.iter().map(SortedWorker::counts));
            check_records(stage, plan, &records, Counters::default())?;
            self.write_last_part(sink, |out| reducer.finish(&mut groupers[0], out))?;
            Ok(records)
        })
    }

    /// Gives `write` a `OutputBuffer` to fill, and writes it to `sink`.
    fn write_last_part(
        &self,
        sink: &dyn Sink,
        write: impl FnOnce(&mut OutputBuffer<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut out = OutputBuffer::new(sink, &self.stage.resources.budget);
        write(&mut out)?;
        out.flush()
    }
}
