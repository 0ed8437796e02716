//! Shrinks records into partial results.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_aggregate::{Collector, HashAggregation, ReducePlan, ReduceSpec};
use mrtools_io::{Block, Order, Sink};
use mrtools_record::Result;
use mrtools_record::stats::{Counter, Stats};

use super::ops::resolve_ops;
use crate::driver::Operator;
use crate::record_input::{InputLines, MapBlock, RecordInput, RecordOperator};
use crate::stage::{Stage, StageContext};

/// Prints partial results whenever memory is full, and at the end.
#[derive(Clone, Debug)]
pub struct Combine {
    /// The key and the ops.
    pub spec: ReduceSpec,
    /// Who wants the partial results.
    pub purpose: CombinePurpose,
}

/// Why records are combined, which decides how they are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CombinePurpose {
    /// The user asked for partial results.
    Requested,
    /// It is the first half of a reducer's work, done in a map task.
    ForReducer,
}

impl Combine {
    pub(crate) fn run_on(
        &self,
        input: &impl RecordInput,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        let (plan, header) = resolve_ops(&self.spec, input, context)?;
        if self.purpose == CombinePurpose::ForReducer {
            input.check_all_fields_used(&plan)?;
        }
        context.write_header(header.as_ref())?;
        let operator = CombineOperator {
            plan: &plan,
            purpose: self.purpose,
            aggregation: HashAggregation::of_partials(&plan, context.resources),
            output: context.output,
            printed: AtomicU64::new(0),
        };
        input.drive(&operator, context)
    }
}

impl Stage for Combine {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        self.run_on(&InputLines, context)
    }

    fn input_order(&self) -> Order {
        if self.spec.depends_on_order() { Order::Kept } else { Order::Any }
    }
}

struct CombineOperator<'a> {
    plan: &'a ReducePlan,
    purpose: CombinePurpose,
    aggregation: HashAggregation<'a>,
    output: &'a dyn Sink,
    /// The number of partial results printed before the end of the input.
    printed: AtomicU64,
}

impl<'a> Operator for CombineOperator<'a> {
    type Worker = Collector<'a>;

    fn worker(&self) -> Collector<'a> {
        self.aggregation.collector()
    }

    fn consume(&self, collector: &mut Collector<'a>, block: &mut Block<'_>) -> Result<()> {
        collector.read(block)
    }

    fn needs_pause(&self) -> bool {
        self.aggregation.is_full()
    }

    fn on_pause(&self, collectors: &mut [&mut Collector<'a>]) -> Result<()> {
        let printed = self.aggregation.write_some_partials(collectors, self.output)?;
        self.printed.fetch_add(printed, Relaxed);
        Ok(())
    }

    fn report(&self, collector: &Collector<'a>, stats: &mut Stats) {
        let counter = match self.purpose {
            CombinePurpose::Requested => Counter::CombineInputRecords,
            CombinePurpose::ForReducer => Counter::ReduceInputRecords,
        };
        collector.counts().report(self.plan, counter, stats);
    }

    fn finish(&self, collectors: &mut [&mut Collector<'a>], stats: &mut Stats) -> Result<()> {
        let printed = self.aggregation.write_all_partials(collectors, self.output)?;
        if self.purpose == CombinePurpose::Requested {
            stats.add(Counter::CombineOutputRecords, self.printed.load(Relaxed) + printed);
        }
        self.aggregation.report(stats);
        Ok(())
    }
}

impl<'a> RecordOperator for CombineOperator<'a> {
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
