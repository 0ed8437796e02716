//! Holds all the states of one key, and computes the ops' results from them.

use mrtools_io::{Resources, Spool};
use mrtools_record::number::Decimal;
use mrtools_record::{Batch, Result, Text};

use crate::op::OpKind;
use crate::plan::{PlannedOp, ReducePlan};
use crate::row::{Cell, ListSource, RowBuffer};
use crate::state::Accumulator;

/// The accumulators of the current key. Reused from one key to the next.
pub struct GroupState<'a> {
    plan: &'a ReducePlan,
    /// One for each of the plan's states.
    pub states: Vec<Accumulator<'a>>,
    has_only_scalars: bool,
    /// For each state that `set` reads, its sorted texts, each ended by an LF.
    sets: Vec<Spool<'a>>,
}

impl<'a> GroupState<'a> {
    pub fn new(plan: &'a ReducePlan, resources: &'a Resources, memory: usize) -> GroupState<'a> {
        let large = plan.states.iter().filter(|state| !state.kind.is_scalar()).count();
        let memory = memory / large.max(1);
        GroupState {
            plan,
            states: plan
                .states
                .iter()
                .map(|state| Accumulator::new(state.kind, resources, memory))
                .collect(),
            has_only_scalars: large == 0,
            sets: plan.states.iter().map(|_| Spool::new(resources, memory / 4)).collect(),
        }
    }

    #[inline]
    pub fn add_row(&mut self, text: &Text, batch: &Batch, row: usize) {
        for (state, accumulator) in self.plan.states.iter().zip(&mut self.states) {
            if let Some(value) = state.contribution(text, batch, row) {
                accumulator.add(value, 1);
            }
        }
    }

    /// Returns the memory used by the buffered values.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.states.iter().map(Accumulator::bytes).sum()
    }

    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.has_only_scalars {
            Ok(())
        } else {
            self.states.iter_mut().try_for_each(Accumulator::spill_if_full)
        }
    }

    /// Sets `cells` to the ops' results. Call [`GroupState::clear`] after writing them.
    #[inline]
    pub fn finish(&mut self, cells: &mut [Cell]) -> Result<()> {
        for (op, cell) in self.plan.ops.iter().zip(&mut *cells) {
            *cell = self.scalar_result(op).map_or(Cell::Empty, Cell::Number);
        }
        if self.has_only_scalars {
            Ok(())
        } else {
            (0..self.states.len()).try_for_each(|state| self.finish_large(state, cells))
        }
    }

    /// Returns the result of an op whose states are scalar. `None` for other ops, or if it has no
    /// value.
    #[inline]
    fn scalar_result(&self, op: &PlannedOp) -> Option<Decimal> {
        let number = |index: usize| self.states[op.states[index]].number();
        match op.asked.kind {
            OpKind::Count => number(0).cloned().or(Some(Decimal::ZERO)),
            OpKind::Sum | OpKind::Min | OpKind::Max => number(0).cloned(),
            OpKind::Mean => number(0)?.divided_by(number(1)?),
            OpKind::Var | OpKind::Stdev => {
                // The arithmetic is exact, so this subtraction loses no precision, unlike with
                // floats.
                let sum = number(0)?;
                let count = number(1)?;
                let squares = number(2)?;
                let spread = &(count * squares) - &(sum * sum);
                let pairs = count * &(count - &1.into());
                if op.asked.kind == OpKind::Var {
                    spread.divided_by(&pairs)
                } else {
                    spread.root_of_quotient(&pairs)
                }
            }
            _ => None,
        }
    }

    /// Sets the cells of all ops that read the non-scalar `state`, in one pass over it.
    fn finish_large(&mut self, state: usize, cells: &mut [Cell]) -> Result<()> {
        let kinds =
            || self.plan.ops.iter().filter(|op| op.states == [state]).map(|op| &op.asked.kind);
        let mut cells = self
            .plan
            .ops
            .iter()
            .zip(cells)
            .filter(|(op, _)| op.states == [state])
            .map(|(_, cell)| cell);
        match &mut self.states[state] {
            Accumulator::Scalar(..) => {}
            Accumulator::Values(values) => {
                let percents = kinds().filter_map(|kind| match kind {
                    OpKind::Percentile(percent) | OpKind::ApproxPercentile(percent) => {
                        Some(percent)
                    }
                    _ => None,
                });
                cells
                    .zip(values.percentiles(&percents.collect::<Vec<_>>())?)
                    .for_each(|(cell, number)| *cell = Cell::Number(number));
            }
            Accumulator::FrequencyTable(frequencies) => {
                let mut set =
                    kinds().any(|kind| *kind == OpKind::Set).then_some(&mut self.sets[state]);
                let wants_mode = kinds().any(|kind| *kind == OpKind::Mode);
                let mut distinct = 0;
                let mut mode = Vec::new();
                let mut most = 0;
                frequencies.drain(set.is_some(), |text, count| {
                    distinct += 1;
                    if wants_mode && (count > most || (count == most && text < &mode[..])) {
                        most = count;
                        text.clone_into(&mut mode);
                    }
                    let Some(set) = &mut set else { return Ok(()) };
                    set.text.extend(text);
                    set.text.push(b'\n');
                    set.spill_if_full()
                })?;
                for (kind, cell) in kinds().zip(&mut cells) {
                    *cell = match kind {
                        OpKind::Distinct => Cell::Number(distinct.into()),
                        OpKind::Mode => Cell::Text(mode.clone()),
                        _ => Cell::List(state),
                    };
                }
            }
            Accumulator::Registers(registers) => {
                let estimate = registers.estimate();
                cells.for_each(|cell| *cell = Cell::Number(estimate.into()));
            }
            Accumulator::KeptText(_, position, text) => {
                cells
                    .filter(|_| position.is_some())
                    .for_each(|cell| *cell = Cell::Text(text.clone()));
            }
            Accumulator::List(_) => cells.for_each(|cell| *cell = Cell::List(state)),
        }
        Ok(())
    }

    /// Resets the states that [`GroupState::finish`] does not empty, ready for the next key.
    #[inline]
    pub fn clear(&mut self) {
        for (state, set) in self.states.iter_mut().zip(&mut self.sets) {
            match state {
                Accumulator::Scalar(_, number) => *number = None,
                Accumulator::KeptText(_, position, _) => *position = None,
                Accumulator::List(list) => list.clear(),
                Accumulator::FrequencyTable(_) => set.clear(),
                Accumulator::Values(_) | Accumulator::Registers(_) => {}
            }
        }
    }
}

impl ListSource for GroupState<'_> {
    /// A text that contains a comma or starts with a quote is quoted as in CSV.
    fn write_list(&self, state: usize, out: &mut dyn RowBuffer) -> Result<()> {
        let spool = if let Accumulator::List(list) = &self.states[state] {
            list
        } else {
            &self.sets[state]
        };
        let mut is_first = true;
        spool.replay(|texts| {
            let Some(texts) = texts.strip_suffix(b"\n") else { return Ok(()) };
            if !std::mem::take(&mut is_first) {
                out.flush_if_full()?;
                out.text().push(b',');
            }
            if memchr::memchr2(b',', b'"', texts).is_some() {
                write_quoting(texts, out.text());
                return Ok(());
            }
            let added = out.text().build(|out| out.extend(texts));
            (**out.text())[added.range()]
                .iter_mut()
                .for_each(|byte| *byte = if *byte == b'\n' { b',' } else { *byte });
            Ok(())
        })
    }
}

/// Writes `texts`, which have LFs between them, as the fields of a CSV record.
fn write_quoting(texts: &[u8], out: &mut Text) {
    for (index, text) in texts.split(|&byte| byte == b'\n').enumerate() {
        out.extend(if index == 0 { b"" } else { b"," });
        if !text.starts_with(b"\"") && !text.contains(&b',') {
            out.extend(text);
            continue;
        }
        out.push(b'"');
        for piece in text.split_inclusive(|&byte| byte == b'"') {
            out.extend(piece);
            out.extend(if piece.ends_with(b"\"") { b"\"" } else { b"" });
        }
        out.push(b'"');
    }
}
