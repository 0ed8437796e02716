//! Writes groups as partial results.

use itertools::Itertools;
use mrtools_record::marks::PARTIAL;
use mrtools_record::number::{Decimal, MAX_DIGITS};
use mrtools_record::{Result, Text};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use super::{EMPTY, END, PartialHeader, RANKS, VERSION};
use crate::group::GroupState;
use crate::item::Value;
use crate::op::OpKind;
use crate::plan::ReducePlan;
use crate::state::{Accumulator, registers};

/// The bytes that are percent-encoded in texts, in addition to all non-ASCII bytes.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'*').add(b',').add(b';');

/// Formats groups as partial results for one plan.
pub struct PartialWriter {
    /// The header, which precedes the states.
    start: Vec<u8>,
    /// The indexes of the plan's states, in the order in which they are written.
    states: Vec<usize>,
    /// Whether partial results can be plain records: every op is `sum`, `min` or `max`, and its
    /// result lands in the field that it reads.
    is_plain: bool,
}

impl PartialWriter {
    pub fn new(plan: &ReducePlan) -> PartialWriter {
        let stored = PartialHeader {
            key_fields: plan.key_fields(),
            ops: plan.ops.iter().map(|op| op.label.clone()).collect(),
        };
        let start = format!("{VERSION} {} {}", stored.key_fields, stored.ops.iter().join(","));
        let is_plain = plan.ops.iter().zip(plan.key_fields() + 1..).all(|(op, place)| {
            matches!(op.label.kind, OpKind::Sum | OpKind::Min | OpKind::Max)
                && [op.label.field, op.field] == [Some(place); 2]
        });
        let theirs = stored.states().1.into_iter().flatten();
        let pairs = theirs.zip(plan.ops.iter().flat_map(|op| op.states.iter().copied()));
        let states = pairs.unique_by(|&(theirs, _)| theirs).map(|(_, ours)| ours).collect();
        PartialWriter { start: [PARTIAL, start.as_bytes()].concat(), states, is_plain }
    }

    /// Appends the partial result that follows the key and its tab, and empties `group`. Unless
    /// `is_last`, the group keeps its `first` and `last` texts, since a later record may replace
    /// them.
    pub fn write(&self, group: &mut GroupState<'_>, is_last: bool, out: &mut Text) -> Result<()> {
        if self.is_plain && write_plain(&group.states, out) {
            group.clear();
            return Ok(());
        }
        out.extend(&self.start);
        for &state in &self.states {
            out.push(b' ');
            let start = out.len();
            match &mut group.states[state] {
                Accumulator::KeptText(..) if !is_last => {}
                Accumulator::Registers(registers) => write_registers(registers, out),
                state => state.drain(|value, count| {
                    write_entry(&value, count, out.len() > start, out);
                    Ok(())
                })?,
            }
            if out.len() == start {
                out.extend(EMPTY);
            }
        }
        out.extend(END);
        Ok(())
    }
}

fn write_entry(value: &Value<'_>, count: u64, follows_another: bool, out: &mut Text) {
    if follows_another {
        out.push(b',');
    }
    match value {
        Value::Short(short) => Decimal::from(*short).write(out),
        Value::Long(number) => number.write(out),
        Value::Text(EMPTY) | Value::Positioned(_, EMPTY) => out.extend(b"%2D"),
        Value::Text(text) | Value::Positioned(_, text) => {
            percent_encode(text, ESCAPED).for_each(|piece| out.extend(piece.as_bytes()))
        }
    }
    if count != 1 {
        out.push(b'*');
        Decimal::from(count).write(out);
    }
}

/// Writes a letter for the rank of each non-empty register, preceded by the number of empty
/// registers skipped, if any.
fn write_registers(registers: &mut registers::Registers, out: &mut Text) {
    let mut next = 0;
    for (index, rank) in registers.drain().map(registers::index_and_rank) {
        if index > next {
            Decimal::from((index - next) as u64).write(out);
        }
        out.push(RANKS[usize::from(rank) - 1]);
        next = index + 1;
    }
}

/// Writes scalar states as the fields of a plain record. Returns false, having written nothing, if
/// a number is longer than a raw record allows.
fn write_plain(states: &[Accumulator<'_>], out: &mut Text) -> bool {
    let start = out.len();
    for (index, state) in states.iter().enumerate() {
        if index > 0 {
            out.push(b'\t');
        }
        if out.build(|out| state.number().iter().for_each(|number| number.write(out))).len()
            > MAX_DIGITS
        {
            out.truncate(start);
            return false;
        }
    }
    // Without a key, the record would be a blank line, which the next stage skips.
    if out.last().is_none_or(|&byte| byte == b'\n') {
        out.extend(EMPTY);
    }
    true
}
