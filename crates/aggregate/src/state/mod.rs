//! Aggregation states: what is kept for each key. Any two states of the same kind can be merged.

pub mod dense;
pub mod frequencies;
pub mod registers;
pub mod values;

use mrtools_io::{Resources, Spool};
use mrtools_record::number::Decimal;
use mrtools_record::{Batch, Result, Text};

use crate::item::Value;
use crate::op::OpKind;
use frequencies::FrequencyTable;
use registers::Registers;
use values::Values;

/// A sketch rounds each number to this many significant digits, an error of at most 0.5%.
const SKETCH_DIGITS: i64 = 3;

/// A number repeated up to this many times is stored as copies, which is faster than with a count.
const FEW_REPEATS: u64 = 8;

/// The kinds of state from which ops compute their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    /// The number of records.
    Records,
    /// The number of records that have a number in the field.
    Numbers,
    Sum,
    /// The sum of the squares.
    Squares,
    Min,
    Max,
    /// Every number.
    Values,
    /// Every number, rounded, so that there are few distinct ones.
    Sketch,
    /// Each distinct text and its count.
    FrequencyTable,
    /// A HyperLogLog of the texts.
    Registers,
    First,
    Last,
    /// Every text, in order.
    List,
}

impl StateKind {
    /// Returns the states that `op` needs. Partial results store them in this order, so it must not
    /// change.
    pub(crate) fn needed_by(op: &OpKind) -> &'static [StateKind] {
        use StateKind::*;
        match op {
            OpKind::Count => &[Records],
            OpKind::Sum => &[Sum],
            OpKind::Min => &[Min],
            OpKind::Max => &[Max],
            OpKind::Mean => &[Sum, Numbers],
            OpKind::Var | OpKind::Stdev => &[Sum, Numbers, Squares],
            OpKind::Percentile(_) => &[Values],
            OpKind::ApproxPercentile(_) => &[Sketch],
            OpKind::Distinct | OpKind::Mode | OpKind::Set => &[FrequencyTable],
            OpKind::ApproxDistinct => &[Registers],
            OpKind::First => &[First],
            OpKind::Last => &[Last],
            OpKind::List => &[List],
        }
    }

    /// Whether the state is one number.
    pub fn is_scalar(self) -> bool {
        use StateKind::*;
        matches!(self, Records | Numbers | Sum | Squares | Min | Max)
    }

    /// Whether it takes its field as text and not as a number.
    pub fn reads_text(self) -> bool {
        use StateKind::*;
        matches!(self, FrequencyTable | Registers | First | Last | List)
    }

    /// Merges a number into a scalar state.
    #[inline(always)]
    pub fn fold(self, state: &mut Option<Decimal>, number: Decimal) {
        match (self, &mut *state) {
            (_, None) => *state = Some(number),
            (StateKind::Min, Some(least)) if *least <= number => {}
            (StateKind::Max, Some(greatest)) if *greatest >= number => {}
            (StateKind::Min | StateKind::Max, _) => *state = Some(number),
            (_, Some(total)) => *total += &number,
        }
    }

    /// Whether a text at `position` replaces the current first or last text, which is at `held`.
    #[inline]
    pub fn prefers(self, position: u64, held: u64) -> bool {
        (position < held) == (self == StateKind::First)
    }
}

/// A state that is kept for each key, and where its input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedState {
    pub kind: StateKind,
    /// The number of the field that it aggregates, as written in partial results.
    pub label: Option<usize>,
    /// The index of its input among a batch's number columns or text columns, depending on `kind`.
    pub column: usize,
}

impl PlannedState {
    /// Returns the value that a raw record adds to the state, or `None` for an empty text or a
    /// missing number.
    #[inline(always)]
    pub fn contribution<'t>(&self, text: &'t Text, batch: &Batch, row: usize) -> Option<Value<'t>> {
        let number = || batch.numbers[self.column].get(row);
        let field =
            || Some(&text[batch.texts[self.column].spans[row]]).filter(|field| !field.is_empty());
        match self.kind {
            StateKind::Records => Some(Value::ONE),
            StateKind::Numbers => batch.numbers[self.column].has(row).then_some(Value::ONE),
            StateKind::Sum | StateKind::Min | StateKind::Max | StateKind::Values => {
                let column = &batch.numbers[self.column];
                column.short(row).map(Value::Short).or_else(|| number().map(Value::Long))
            }
            StateKind::Squares => number().map(|number| (&number * &number).into()),
            StateKind::Sketch => match batch.numbers[self.column].short(row) {
                Some(short) if short.units.unsigned_abs() < 10_u64.pow(SKETCH_DIGITS as u32) => {
                    Some(Value::Short(short))
                }
                _ => number().map(|number| number.round_significant(SKETCH_DIGITS).into()),
            },
            StateKind::FrequencyTable | StateKind::List => field().map(Value::Text),
            StateKind::Registers => field().map(|field| Value::Short(registers::entry_of(field))),
            StateKind::First | StateKind::Last => {
                field().map(|field| Value::Positioned(batch.position(row), field))
            }
        }
    }
}

/// One state of the current key, into which that key's items are merged.
pub enum Accumulator<'a> {
    Scalar(StateKind, Option<Decimal>),
    Values(Box<Values<'a>>),
    FrequencyTable(Box<FrequencyTable<'a>>),
    Registers(Registers),
    /// The position and bytes of the first or last text. The position is `None` if there is no
    /// text.
    KeptText(StateKind, Option<u64>, Vec<u8>),
    /// Texts, each ended by an LF.
    List(Spool<'a>),
}

impl<'a> Accumulator<'a> {
    /// Creates an empty state that may use `memory` bytes.
    pub fn new(kind: StateKind, resources: &'a Resources, memory: usize) -> Accumulator<'a> {
        match kind {
            StateKind::Values | StateKind::Sketch => Accumulator::Values(
                Values::new(resources, memory, kind == StateKind::Sketch).into(),
            ),
            StateKind::FrequencyTable => {
                Accumulator::FrequencyTable(FrequencyTable::new(resources, memory).into())
            }
            StateKind::Registers => Accumulator::Registers(Registers::default()),
            StateKind::First | StateKind::Last => Accumulator::KeptText(kind, None, Vec::new()),
            StateKind::List => Accumulator::List(Spool::new(resources, memory)),
            _ => Accumulator::Scalar(kind, None),
        }
    }

    /// Adds a value that occurs `count` times.
    #[inline(always)]
    pub fn add(&mut self, value: Value<'_>, count: u64) {
        match (self, value) {
            (Accumulator::Scalar(kind, state), Value::Short(short)) => {
                kind.fold(state, short.into())
            }
            (Accumulator::Values(values), Value::Short(short)) if count <= FEW_REPEATS => {
                (0..count).for_each(|_| values.push_short(short));
            }
            (Accumulator::FrequencyTable(frequencies), Value::Text(text)) => {
                frequencies.push(text, count)
            }
            (accumulator, value) => accumulator.add_other(value, count),
        }
    }

    fn add_other(&mut self, value: Value<'_>, count: u64) {
        match (self, value) {
            (Accumulator::Scalar(kind, state), Value::Long(number)) => kind.fold(state, number),
            (Accumulator::Values(values), Value::Short(short)) => values.push(short.into(), count),
            (Accumulator::Values(values), Value::Long(number)) => values.push(number, count),
            (Accumulator::Registers(registers), Value::Short(entry)) => registers.add(entry),
            (Accumulator::Registers(registers), Value::Text(ranks)) => registers.merge(ranks),
            (Accumulator::KeptText(kind, held, kept), Value::Positioned(position, text)) => {
                if held.is_none_or(|held| kind.prefers(position, held)) {
                    *held = Some(position);
                    text.clone_into(kept);
                }
            }
            (Accumulator::List(list), Value::Text(text)) => {
                list.text.extend(text);
                list.text.push(b'\n');
            }
            _ => unreachable!("`contribution` gives each state its own form of value"),
        }
    }

    /// Returns the size of the buffered values, or 0 for a state that does not grow with their
    /// number.
    #[inline]
    pub fn bytes(&self) -> usize {
        match self {
            Accumulator::Values(values) => values.bytes(),
            Accumulator::FrequencyTable(frequencies) => frequencies.bytes(),
            Accumulator::List(list) => list.text.len(),
            _ => 0,
        }
    }

    /// Compacts the state or spills it to disk if it has outgrown its memory.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        match self {
            Accumulator::Values(values) => values.spill_if_full(),
            Accumulator::FrequencyTable(frequencies) => frequencies.spill_if_full(),
            Accumulator::List(list) => list.spill_if_full(),
            _ => Ok(()),
        }
    }

    /// Returns the value of a scalar state, or `None` if the state is empty or not scalar.
    #[inline]
    pub fn number(&self) -> Option<&Decimal> {
        if let Accumulator::Scalar(_, number) = self { number.as_ref() } else { None }
    }

    /// Empties the state, visiting values and counts from which it can be rebuilt, in a fixed
    /// order.
    pub fn drain(
        &mut self,
        mut visit: impl FnMut(Value<'_>, u64) -> Result<()> + Send,
    ) -> Result<()> {
        match self {
            Accumulator::Scalar(_, number) => {
                number.take().map_or(Ok(()), |number| visit(number.into(), 1))
            }
            Accumulator::Values(values) => {
                values.drain(|number, count| visit(number.into(), count))
            }
            Accumulator::FrequencyTable(frequencies) => {
                frequencies.drain(true, |text, count| visit(Value::Text(text), count))
            }
            Accumulator::Registers(registers) => {
                registers.drain().try_for_each(|entry| visit(Value::Short(entry), 1))
            }
            Accumulator::KeptText(_, held, text) => {
                held.take().map_or(Ok(()), |position| visit(Value::Positioned(position, text), 1))
            }
            Accumulator::List(list) => {
                list.replay(|texts| {
                    let mut lines = texts.split_inclusive(|&byte| byte == b'\n');
                    lines.try_for_each(|line| visit(Value::Text(&line[..line.len() - 1]), 1))
                })?;
                list.clear();
                Ok(())
            }
        }
    }
}
