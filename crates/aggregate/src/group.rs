//! The whole state of one key, and the ops' results from it.

use mrtools_io::Resources;
use mrtools_record::number::Decimal;
use mrtools_record::{Batch, Result};

use crate::item::{Item, Value};
use crate::op::Kind;
use crate::plan::{ReducePlan, State, StateKind};
use crate::values::Values;

/// A repeated number is stored so many times rather than with its count, which is slower.
const FEW_REPEATS: u64 = 8;

pub struct Group<'a> {
    plan: &'a ReducePlan,
    /// These have an entry for each of the plan's states.
    scalars: Vec<Option<Decimal>>,
    values: Vec<Option<Values<'a>>>,
}

/// What a raw record adds to a state.
#[inline]
pub fn contribution(state: &State, batch: &Batch, row: usize) -> Option<Decimal> {
    match state.kind {
        StateKind::Records => Some(1.into()),
        StateKind::Numbers => batch.numbers[state.column].has(row).then(|| 1.into()),
        _ => batch.numbers[state.column].get(row),
    }
}

impl<'a> Group<'a> {
    pub fn new(plan: &'a ReducePlan, resources: &'a Resources, memory: usize) -> Group<'a> {
        let bags = plan.states.iter().filter(|state| !state.kind.is_scalar()).count();
        let values = |state: &State| {
            (state.kind == StateKind::Values).then(|| Values::new(resources, memory / bags))
        };
        Group {
            plan,
            scalars: vec![None; plan.states.len()],
            values: plan.states.iter().map(values).collect(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, item: Item<'_>) {
        let number = match (item.value, &mut self.values[item.state]) {
            (Value::Short(short), Some(values)) if item.count <= FEW_REPEATS => {
                return (0..item.count).for_each(|_| values.push_short(short));
            }
            (Value::Short(short), _) => short.into(),
            (Value::Long(number), _) => number,
            (Value::Text(_), _) => unreachable!("no state holds text"),
        };
        match &mut self.values[item.state] {
            Some(values) => values.push(number, item.count),
            None => self.plan.states[item.state].kind.fold(&mut self.scalars[item.state], number),
        }
    }

    #[inline]
    pub fn add_row(&mut self, batch: &Batch, row: usize) {
        for (index, state) in self.plan.states.iter().enumerate() {
            if let Some(number) = contribution(state, batch, row) {
                let value = number.short().map_or(Value::Long(number), Value::Short);
                self.add(Item { state: index, count: 1, value });
            }
        }
    }

    /// The memory that its values take.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.values.iter().flatten().map(Values::bytes).sum()
    }

    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        self.values.iter_mut().flatten().try_for_each(Values::spill_if_full)
    }

    /// An entry for each state, which is `None` unless it is a scalar with a number.
    pub fn scalars(&self) -> &[Option<Decimal>] {
        &self.scalars
    }

    /// Empties the scalar states.
    #[inline]
    pub fn clear(&mut self) {
        self.scalars.fill(None);
    }

    /// Visits the numbers of a state with their counts, and empties it.
    pub fn drain_state(
        &mut self,
        state: usize,
        mut visit: impl FnMut(&Decimal, u64),
    ) -> Result<()> {
        self.scalars[state].take().inspect(|number| visit(number, 1));
        self.values[state].as_mut().map_or(Ok(()), |values| values.drain(visit))
    }

    /// Sets `results` to each op's, and empties the group.
    #[inline]
    pub fn finish(&mut self, results: &mut [Option<Decimal>]) -> Result<()> {
        for (op, result) in self.plan.ops.iter().zip(&mut *results) {
            let scalar = |index: usize| self.scalars[op.states[index]].as_ref();
            *result = match op.asked.kind {
                Kind::Count => scalar(0).cloned().or(Some(Decimal::ZERO)),
                Kind::Sum | Kind::Min | Kind::Max => scalar(0).cloned(),
                Kind::Mean => {
                    scalar(0).zip(scalar(1)).and_then(|(sum, count)| sum.divided_by(count))
                }
                Kind::Percentile(_) => None,
            };
        }
        for (state, values) in self.values.iter_mut().enumerate() {
            let Some(values) = values else { continue };
            let users =
                self.plan.ops.iter().zip(&mut *results).filter_map(|(op, result)| {
                    match &op.asked.kind {
                        Kind::Percentile(percent) if op.states == [state] => {
                            Some((percent, result))
                        }
                        _ => None,
                    }
                });
            let (percents, slots): (Vec<_>, Vec<_>) = users.unzip();
            for (slot, number) in slots.into_iter().zip(values.percentiles(&percents)?) {
                *slot = Some(number);
            }
        }
        self.clear();
        Ok(())
    }
}
