//! Turns partial results into items.

use std::borrow::Cow;

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_record::number::Decimal;
use mrtools_record::scan::find_either;
use mrtools_record::{Span, Text};

use super::{EMPTY, END, PartialHeader, RANKS, Unreadable};
use crate::item::{self, TRACE, Value};
use crate::plan::ReducePlan;
use crate::state::{StateKind, registers};

/// A count above this is treated as damage. The limit leaves room to add counts up.
const MAX_COUNT: u64 = 1 << 53;

/// Maps the stored states of partial results with one particular header to a plan's states.
struct StateMapping {
    /// The header: the marked field up to the first state.
    start: Text,
    key_fields: usize,
    /// For each stored state, its kind and the plan's states that it feeds.
    states: Vec<(StateKind, Vec<usize>)>,
}

impl StateMapping {
    /// Builds the mapping for the header of the `marked` field, or says why `plan` cannot use it.
    /// `fields` are the ops' fields in this input's raw records.
    fn new(
        marked: &[u8],
        plan: &ReducePlan,
        fields: &[Option<usize>],
    ) -> Result<StateMapping, Unreadable> {
        let (stored, len) = PartialHeader::parse(marked)?;
        let unsuitable = |why: String| {
            let holds = format!("{} under -K {}", stored.ops.iter().join(","), stored.key_fields);
            Unreadable::Unsuitable(format!("the input holds partial results of {holds}, {why}"))
        };
        if stored.key_fields < plan.key_fields() {
            return Err(unsuitable(format!(
                "which cannot be split by a longer key (-K {})",
                plan.key_fields()
            )));
        }
        if stored.key_fields > plan.key_fields() && plan.depends_on_order() {
            return Err(unsuitable(
                "which have lost the order that first, last and list need under a shorter key"
                    .into(),
            ));
        }
        let (kinds, of_ops) = stored.states();
        let mut sources = vec![None; plan.states.len()];
        for (op, &field) in plan.ops.iter().zip(fields) {
            let found = stored
                .find(&op.asked, if op.asked.field.is_some() { field } else { op.label.field });
            let found = found.ok_or_else(|| {
                unsuitable(format!("from which {} cannot be had", op.asked.name()))
            })?;
            let is_same_field = op.admits(stored.ops[found].field, stored.key_fields);
            for (&ours, &theirs) in op.states.iter().zip(&of_ops[found]) {
                if !is_same_field || *sources[ours].get_or_insert(theirs) != theirs {
                    return Err(unsuitable(format!(
                        "but its first line gave {}; name the field that you mean",
                        op.label
                    )));
                }
            }
        }
        let fed_by = |theirs| sources.iter().positions(|&source| source == Some(theirs)).collect();
        let states =
            kinds.into_iter().enumerate().map(|(theirs, kind)| (kind, fed_by(theirs))).collect();
        Ok(StateMapping { start: marked[..len].into(), key_fields: stored.key_fields, states })
    }
}

/// Parses one input's partial results into items.
pub struct PartialReader<'a> {
    plan: &'a ReducePlan,
    fields: Vec<Option<usize>>,
    /// The most recently added translations. Several are cached, since sorting partial results from
    /// several files interleaves their headers.
    translations: Vec<StateMapping>,
    items: Text,
}

impl<'a> PartialReader<'a> {
    /// Creates a reader for an input in whose raw records the ops read `fields`.
    pub fn new(plan: &'a ReducePlan, fields: Vec<Option<usize>>) -> PartialReader<'a> {
        PartialReader { plan, fields, translations: Vec::new(), items: Text::default() }
    }

    /// Parses the partial result in the marked `field` of `line`, which is at `position` in the
    /// input. Returns the length of the key at the start of the line, and the items.
    #[inline]
    pub fn read(
        &mut self,
        text: &Text,
        line: Span,
        field: Span,
        position: u64,
    ) -> Result<(usize, &Text), Unreadable> {
        let padded = text.padded();
        let key = line.start as usize..field.start as usize;
        let known = self.translations.iter().position(|StateMapping { start, .. }| {
            start.len() <= field.len()
                && start.padded() == padded.slice(key.end..key.end + start.len())
        });

        if known.is_none() {
            self.translations.truncate(15);
            self.translations.insert(0, StateMapping::new(&text[field], self.plan, &self.fields)?);
        }
        let translation = &self.translations[known.unwrap_or(0)];
        let mut key_fields = 0;
        let mut key_len = 0;
        let mut at = key.start;
        while at < key.end {
            at = find_either(padded, at..key.end, b'\t', b'\t') + 1;
            key_fields += 1;
            key_len =
                if key_fields == self.plan.key_fields() { at - 1 - key.start } else { key_len };
        }
        at += translation.start.len();
        let end = field.end as usize - END.len();
        if key_fields != translation.key_fields || !text[field].ends_with(END) {
            return Err(Unreadable::Damaged);
        }
        self.items.clear();
        for (kind, targets) in &translation.states {
            let state = Span::new(at, find_either(padded, at..end, b' ', b' '));
            let state = padded.with_padding().get(state.range()).ok_or(Unreadable::Damaged)?;
            at += state.len() + 1;

            for &target in targets.iter().filter(|_| state != EMPTY) {
                let write = |value: Value<'_>, count| {
                    item::write_count(&mut self.items, count);
                    item::write(&mut self.items, target, &value);
                };
                read_state(state, *kind, position, write).ok_or(Unreadable::Damaged)?;
            }
        }
        if at <= end {
            return Err(Unreadable::Damaged);
        }
        if self.plan.trace {
            item::write(&mut self.items, TRACE, &Value::Text(&text[field][1..]));
        }

        Ok((key_len, &self.items))
    }
}

fn read_count(text: &[u8]) -> Option<u64> {
    let add = |count: u64, digit: &u8| {
        (digit.is_ascii_digit() && count <= MAX_COUNT).then(|| 10 * count + u64::from(digit - b'0'))
    };
    text.iter().try_fold(0, add).filter(|count| (1..=MAX_COUNT).contains(count))
}

/// Percent-decodes a text. Returns `None` if it is empty or contains a tab or an LF, since no
/// stored text does.
fn read_text(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    Some(Cow::from(percent_encoding::percent_decode(text)))
        .filter(|text| !text.is_empty() && text.find_byteset(b"\t\n").is_none())
}

/// Parses one state, calling `add` with each value and its count. Returns `None` if it is
/// malformed.
#[inline]
fn read_state(
    text: &[u8],
    kind: StateKind,
    position: u64,
    mut add: impl FnMut(Value<'_>, u64),
) -> Option<()> {
    let number = |text| Decimal::parse_result(text).ok().map(Value::from);
    let entries = text.split(|&byte| byte == b',');
    let counted = entries.clone().map(|entry| {
        entry
            .find_byte(b'*')
            .map_or((entry, Some(1)), |at| (&entry[..at], read_count(&entry[at + 1..])))
    });
    match kind {
        StateKind::Records | StateKind::Numbers => add(Decimal::from(read_count(text)?).into(), 1),
        StateKind::Sum | StateKind::Squares | StateKind::Min | StateKind::Max => {
            add(number(text)?, 1)
        }
        StateKind::First | StateKind::Last => {
            add(Value::Positioned(position, &read_text(text)?), 1)
        }
        StateKind::Values | StateKind::Sketch => {
            for (value, count) in counted {
                add(number(value)?, count?);
            }
        }
        StateKind::FrequencyTable => {
            for (value, count) in counted {
                add(Value::Text(&read_text(value)?), count?);
            }
        }
        StateKind::List => {
            for value in entries {
                add(Value::Text(&read_text(value)?), 1);
            }
        }
        StateKind::Registers => {
            let mut index = 0;
            for step in text.split_inclusive(|byte| !byte.is_ascii_digit()) {
                let (letter, skipped) = step.split_last()?;
                index += if skipped.is_empty() { 0 } else { read_count(skipped)? as usize };
                let rank = RANKS.find_byte(*letter).filter(|_| index < registers::COUNT)?;
                add(Value::Short(registers::entry(index, rank as u8 + 1)), 1);
                index += 1;
            }
        }
    }
    Some(())
}
