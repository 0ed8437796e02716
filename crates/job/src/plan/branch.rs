//! The second half of a plan: the operator that takes the records.

use mrtools_aggregate::{ReducePlan, ReduceSpec};
use mrtools_io::{Order, Program};
use mrtools_map::MapPlan;
use mrtools_record::stats::Stats;
use mrtools_record::{Header, Result, fail};

use crate::grouping::Grouping;
use crate::operators::{
    Aggregate, Combine, CombinePurpose, Print, ReducerProgram, placeholder_header,
};
use crate::record_input::{InputLines, RecordInput};
use crate::stage::{Stage, StageContext};

/// What becomes of a job's records. As a stage of its own, it reads them as lines.
#[derive(Clone, Debug)]
pub enum Branch {
    /// They are printed as they are.
    Print(Print),
    /// They are combined into partial results.
    Combine(Combine),
    /// They are reduced to rows.
    Aggregate(Aggregate),
    /// They go to a reducer program.
    Program(ReducerProgram),
}

impl Branch {
    /// Runs the operator on the records of `input`.
    pub(super) fn run_on(
        &self,
        input: &impl RecordInput,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        match self {
            Branch::Print(print) => print.run_on(input, context),
            Branch::Combine(combine) => combine.run_on(input, context),
            Branch::Aggregate(aggregate) => aggregate.run_on(input, context),
            Branch::Program(reducer) => reducer.run_on(input, context),
        }
    }

    /// Divides the work into what a map task can do with one split, and what is left for the
    /// records of all splits. The cache stores what lies between, and Hadoop shuffles it.
    pub fn cut_at_shuffle(&self) -> (Branch, Branch) {
        let print = |checked_for| Branch::Print(Print { is_under_header: false, checked_for });
        match self {
            Branch::Print(_) | Branch::Combine(_) => (self.clone(), print(None)),
            Branch::Program(_) => (print(None), self.clone()),
            Branch::Aggregate(aggregate) => {
                // Only final results are rounded, so a cached split serves any `--decimals`.
                let spec = ReduceSpec { decimals: None, ..aggregate.spec.clone() };
                if aggregate.sorts_values() {
                    return (print(Some(spec)), self.clone());
                }
                let combine = Combine { spec, purpose: CombinePurpose::ForReducer };
                let merge = Aggregate { is_preaggregated: true, ..aggregate.clone() };
                (Branch::Combine(combine), Branch::Aggregate(merge))
            }
        }
    }

    /// Returns the key and the ops, if the operator has ops.
    pub fn ops(&self) -> Option<&ReduceSpec> {
        match self {
            Branch::Combine(Combine { spec, .. }) | Branch::Aggregate(Aggregate { spec, .. }) => {
                Some(spec)
            }
            Branch::Print(_) | Branch::Program(_) => None,
        }
    }

    /// Returns how the operator groups the records. Printing makes one group of them all.
    pub fn grouping(&self) -> Grouping {
        match self {
            Branch::Print(_) => Grouping::by(0),
            Branch::Combine(combine) => Grouping::by(combine.spec.key_fields),
            Branch::Aggregate(aggregate) => aggregate.grouping.clone(),
            Branch::Program(reducer) => reducer.grouping.clone(),
        }
    }

    /// Whether the result depends on the order of each key's records.
    pub fn depends_on_order(&self) -> bool {
        self.ops().is_none_or(ReduceSpec::depends_on_order)
    }

    /// Returns a header in which the ops find their fields when the input is empty.
    pub fn placeholder_header(&self) -> Option<Header> {
        self.ops().map(placeholder_header)
    }

    pub(super) fn program_mut(&mut self) -> Option<&mut Program> {
        if let Branch::Program(reducer) = self { Some(&mut reducer.program) } else { None }
    }

    /// Fails if the fields that `map` emits do not fit the operator, as far as that is known
    /// without the input's header.
    pub(super) fn check_fields_of(&self, map: &MapPlan) -> Result<()> {
        // A mapper that emits a single field appends the value 1, which makes two.
        if let Some(width) = map.written_fields().max().map(|written| written.max(2))
            && let Some(order) =
                self.grouping().sort_by.iter().find(|order| order.first_field() > width)
        {
            fail!("--sort-by names field {}, and -e emits only {width}", order.first_field());
        }
        if let Branch::Aggregate(aggregate) = self
            && !aggregate.sorts_values()
            && let Ok(ops) =
                ReducePlan::new(&aggregate.spec, None, map.output_header(None).as_ref())
        {
            map.check_all_fields_used(&ops)?;
        }
        Ok(())
    }
}

impl Stage for Branch {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        self.run_on(&InputLines, context)
    }

    fn input_order(&self) -> Order {
        if self.depends_on_order() { Order::Kept } else { Order::Any }
    }
}

/// A branch whose lines arrive in their final order, so that it can stream them: for `--sorted`,
/// and after Hadoop's shuffle.
pub struct Presorted(pub Branch);

impl Stage for Presorted {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        match &self.0 {
            Branch::Aggregate(aggregate) => aggregate.run_presorted(context),
            Branch::Program(reducer) => reducer.run_presorted(context),
            Branch::Print(_) | Branch::Combine(_) => self.0.run(context),
        }
    }

    fn may_stop_reading(&self) -> bool {
        matches!(self.0, Branch::Program(_))
    }
}
