//! Where an operator's records come from: the input's own lines, or a built-in mapper that runs on
//! the same threads and hands over batches, with no text in between.

use mrtools_aggregate::ReducePlan;
use mrtools_io::Block;
use mrtools_map::{Clock, MapPlan, Mapper};
use mrtools_record::stats::Stats;
use mrtools_record::{Header, RecordSink, Result, fail};

use crate::driver::{Operator, drive};
use crate::lines::check_columns;
use crate::stage::StageContext;
use crate::tasks::TaskKind;

/// A callback that maps a block, and sends its records to a sink.
pub type MapBlock<'a> = &'a mut dyn FnMut(&mut Block<'_>, &mut dyn RecordSink) -> Result<()>;

/// An operator that can take a mapper's records as well as lines.
pub trait RecordOperator: Operator {
    /// As [`Operator::consume`], for the records that `map` makes of the block.
    fn consume_mapped(
        &self,
        worker: &mut Self::Worker,
        block: &mut Block<'_>,
        map: MapBlock<'_>,
    ) -> Result<()>;
}

/// A supplier of records.
pub trait RecordInput {
    /// Returns the names of the records' fields, if they have any.
    fn header(&self, context: &StageContext<'_, '_>) -> Result<Option<Header>>;

    /// Returns the first line, which shows whether the input holds partial results. A mapper's
    /// records never do, so it returns `None`.
    fn first_line(&self, context: &StageContext<'_, '_>) -> Result<Option<Vec<u8>>>;

    /// Fails if the user asked for a field that is neither in the key nor read by an op.
    fn check_all_fields_used(&self, plan: &ReducePlan) -> Result<()>;

    /// Runs `operator` on the records.
    fn drive(
        &self,
        operator: &impl RecordOperator,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats>;
}

/// Supplies each input line as a record, without a mapper.
pub struct InputLines;

impl RecordInput for InputLines {
    fn header(&self, context: &StageContext<'_, '_>) -> Result<Option<Header>> {
        Ok(context.first_header()?.cloned())
    }

    fn first_line(&self, context: &StageContext<'_, '_>) -> Result<Option<Vec<u8>>> {
        context.reader.peek_line()
    }

    fn check_all_fields_used(&self, _: &ReducePlan) -> Result<()> {
        Ok(())
    }

    fn drive(
        &self,
        operator: &impl RecordOperator,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        drive(operator, context)
    }
}

impl RecordInput for MapPlan {
    fn header(&self, context: &StageContext<'_, '_>) -> Result<Option<Header>> {
        Ok(self.output_header(context.first_header()?))
    }

    fn first_line(&self, _: &StageContext<'_, '_>) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn check_all_fields_used(&self, plan: &ReducePlan) -> Result<()> {
        let is_unused = |&field: &usize| field > plan.key_fields() && !plan.reads_field(field);
        match self.written_fields().find_map(|written| (1..=written).rev().find(is_unused)) {
            Some(unused) => fail!(
                "field {unused} of -e is not part of the key, and no op reads it.\n\
                 Group by it with -K {unused}, read it with an op such as sum:{unused}, or leave it out."
            ),
            None => Ok(()),
        }
    }

    fn drive(
        &self,
        operator: &impl RecordOperator,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        // Clone the clock, so that each split's cache entry has only the years inferred for it.
        let clock = self.spec().clock.clone();
        let fixed_columns = context.first_header()?.filter(|_| self.passes_all_columns());
        let mut stats =
            drive(&Mapped { plan: self, clock: &clock, fixed_columns, operator }, context)?;
        stats.findings.valid_times = Some(clock.guesses.valid());
        Ok(stats)
    }
}

/// An operator with a mapper in front of each of its workers.
struct Mapped<'a, O> {
    plan: &'a MapPlan,
    clock: &'a Clock,
    /// The header that every input must agree with, if the mapper passes whole lines on.
    fixed_columns: Option<&'a Header>,
    operator: &'a O,
}

impl<'a, O: RecordOperator> Operator for Mapped<'a, O> {
    type Worker = (Mapper<'a>, O::Worker);

    fn activity(&self) -> Option<(TaskKind, &'static str)> {
        Some((TaskKind::Map, "map"))
    }

    fn worker(&self) -> Self::Worker {
        (Mapper::new(self.plan, self.clock), self.operator.worker())
    }

    fn consume(&self, (mapper, worker): &mut Self::Worker, block: &mut Block<'_>) -> Result<()> {
        check_columns(block, self.fixed_columns)?;
        self.operator.consume_mapped(worker, block, &mut |block, sink| mapper.map(block, sink))
    }

    fn needs_pause(&self) -> bool {
        self.operator.needs_pause()
    }

    fn on_pause(&self, workers: &mut [&mut Self::Worker]) -> Result<()> {
        self.operator.on_pause(&mut without_mappers(workers))
    }

    fn report(&self, (mapper, worker): &Self::Worker, stats: &mut Stats) {
        mapper.report(stats);
        self.operator.report(worker, stats);
    }

    fn finish(&self, workers: &mut [&mut Self::Worker], stats: &mut Stats) -> Result<()> {
        self.operator.finish(&mut without_mappers(workers), stats)
    }
}

fn without_mappers<'w, W>(workers: &'w mut [&mut (Mapper<'_>, W)]) -> Vec<&'w mut W> {
    workers.iter_mut().map(|(_, worker)| worker).collect()
}
