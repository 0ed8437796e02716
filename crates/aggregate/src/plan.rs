//! Turns ops into the states that must be kept for each key.

use mrtools_record::Layout;
use mrtools_record::number::Decimal;

use crate::op::{Kind, Op};
use crate::partial::Header;

/// A combine or reduce stage as the user describes it.
#[derive(Clone, Debug)]
pub struct ReduceSpec {
    /// The columns of the result.
    pub ops: Vec<Op>,
    /// How many fields make the key.
    pub key_fields: usize,
    /// Whether to show each key, its values and its result on standard error.
    pub trace: bool,
}

/// What is kept about a key. Any two states of a kind merge into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateKind {
    /// How many records.
    Records,
    /// How many of them have a number in the field.
    Numbers,
    Sum,
    Min,
    Max,
    /// Every number.
    Values,
}

impl StateKind {
    /// The states of an op. Partial results store them in this order, so it must not change.
    fn needed_by(op: &Kind) -> &'static [StateKind] {
        match op {
            Kind::Count => &[StateKind::Records],
            Kind::Sum => &[StateKind::Sum],
            Kind::Min => &[StateKind::Min],
            Kind::Max => &[StateKind::Max],
            Kind::Mean => &[StateKind::Sum, StateKind::Numbers],
            Kind::Percentile(_) => &[StateKind::Values],
        }
    }

    /// Whether the state is one number.
    pub fn is_scalar(self) -> bool {
        self != StateKind::Values
    }

    /// Merges a number into a scalar state.
    #[inline]
    pub fn fold(self, state: &mut Option<Decimal>, number: Decimal) {
        match (self, &*state) {
            (_, None) => *state = Some(number),
            (StateKind::Min, Some(least)) if *least <= number => {}
            (StateKind::Max, Some(greatest)) if *greatest >= number => {}
            (StateKind::Min | StateKind::Max, _) => *state = Some(number),
            (_, Some(total)) => *state = Some(total + &number),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State {
    pub kind: StateKind,
    /// The field that it is about, as partial results name it.
    pub label: Option<usize>,
    /// The batch's column that raw records feed it from.
    pub column: usize,
}

pub(crate) struct PlannedOp {
    /// As the user wrote it.
    pub asked: Op,
    /// With the field that partial results name.
    pub labelled: Op,
    /// Indexes into the plan's states.
    pub states: Vec<usize>,
}

/// A compiled combine or reduce stage, shared by all threads.
pub struct ReducePlan {
    pub(crate) ops: Vec<PlannedOp>,
    /// Ops share a state where they can.
    pub(crate) states: Vec<State>,
    pub(crate) layout: Layout,
    pub(crate) trace: bool,
}

impl ReducePlan {
    /// Compiles `spec`. If the input's first line is a partial result, an op without a field is
    /// about the field of the stored op of that name.
    pub fn new(spec: &ReduceSpec, first_line: Option<&[u8]>) -> ReducePlan {
        let stored = first_line.and_then(Header::of_line);
        let layout =
            Layout { key_fields: spec.key_fields, keeps_values: spec.trace, ..Layout::default() };
        let mut plan =
            ReducePlan { ops: Vec::new(), states: Vec::new(), layout, trace: spec.trace };
        for op in &spec.ops {
            let field = (op.kind != Kind::Count).then(|| op.field.unwrap_or(spec.key_fields + 1));
            let namesake =
                stored.as_ref().and_then(|stored| Some(&stored.ops[stored.find(op, field)?]));
            let label = namesake.map_or(field, |namesake| namesake.field);
            let column = field.map_or(0, |field| index_in(&mut plan.layout.number_fields, field));
            let kinds = StateKind::needed_by(&op.kind).iter();
            let states = kinds
                .map(|&kind| index_in(&mut plan.states, State { kind, label, column }))
                .collect();
            plan.ops.push(PlannedOp {
                asked: op.clone(),
                labelled: Op { field: label, ..op.clone() },
                states,
            });
        }
        plan
    }

    /// How many fields make the key.
    pub fn key_fields(&self) -> usize {
        self.layout.key_fields
    }

    /// Whether an op reads this field of a raw record.
    pub fn reads_field(&self, field: usize) -> bool {
        self.layout.number_fields.contains(&field)
    }

    /// Whether a group may have to spill into a directory.
    pub fn keeps_all_values(&self) -> bool {
        self.states.iter().any(|state| state.kind == StateKind::Values)
    }
}

/// The index of `item`, which is added if it is new.
fn index_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
