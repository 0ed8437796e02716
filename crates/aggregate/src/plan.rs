//! Turns ops into the states that must be kept for each key.

use mrtools_record::{Batch, Error, Header, Layout, Records, Reject, Result, Text};

use crate::interning::index_in;
use crate::item::{self, TRACE, Value};
use crate::op::{Label, Op, OpField, OpKind};
use crate::partial::PartialHeader;
use crate::state::{PlannedState, StateKind};

/// A combine or reduce stage as the user describes it.
#[derive(Clone, Debug)]
pub struct ReduceSpec {
    /// The columns of the result.
    pub ops: Vec<Op>,
    /// The number of key fields.
    pub key_fields: usize,
    /// The number of decimal places to round final results to.
    pub decimals: Option<u32>,
    /// Whether to show each key, its values and its result on standard error.
    pub trace: bool,
    /// Whether an empty input gives a row if there are no key fields. Among a cluster's reducers,
    /// only one does that.
    pub writes_empty_group: bool,
}

/// An op with its field resolved and its states assigned.
pub(crate) struct PlannedOp {
    pub asked: Op,
    /// Its field in the first input's raw records.
    pub field: Option<usize>,
    pub label: Label,
    /// The number of key fields in the records that `label.field` refers to.
    pub label_key_fields: usize,
    /// Indexes into the plan's states.
    pub states: Vec<usize>,
}

impl PlannedOp {
    /// Whether the op may aggregate `field` of records that have `key_fields` key fields. An op
    /// given without a field must read the same field throughout: either the same field number or
    /// the same offset after the key.
    pub fn admits(&self, field: Option<usize>, key_fields: usize) -> bool {
        let after_key = |field: Option<usize>, key_fields| field?.checked_sub(key_fields);
        let place = after_key(field, key_fields);
        self.asked.field.is_some()
            || field == self.label.field
            || (place.is_some() && place == after_key(self.label.field, self.label_key_fields))
    }
}

impl ReduceSpec {
    /// Whether a result depends on the order of the records.
    pub fn depends_on_order(&self) -> bool {
        self.ops.iter().any(Op::depends_on_order)
    }
}

/// A compiled combine or reduce stage, shared by all threads.
pub struct ReducePlan {
    pub(crate) ops: Vec<PlannedOp>,
    /// Ops share a state where they can.
    pub(crate) states: Vec<PlannedState>,
    pub(crate) layout: Layout,
    pub(crate) decimals: Option<u32>,
    pub(crate) trace: bool,
    pub(crate) writes_empty_group: bool,
    header: Option<Header>,
}

/// The positions of the ops' fields in one input.
pub(crate) struct Binding {
    pub layout: Layout,
    pub fields: Vec<Option<usize>>,
}

impl ReducePlan {
    /// Compiles `spec` for records with this `header`. If the input's first line is a partial
    /// result, an op given without a field uses the field of the stored op of the same name.
    pub fn new(
        spec: &ReduceSpec,
        first_line: Option<&[u8]>,
        header: Option<&Header>,
    ) -> Result<ReducePlan> {
        let stored = first_line.and_then(PartialHeader::of_line);
        let mut plan = ReducePlan {
            ops: Vec::new(),
            states: Vec::new(),
            layout: Layout {
                key_fields: spec.key_fields,
                keeps_values: spec.trace,
                ..Layout::default()
            },
            decimals: spec.decimals,
            trace: spec.trace,
            writes_empty_group: spec.writes_empty_group,
            header: header.cloned(),
        };
        for op in &spec.ops {
            let field = plan
                .field_of(op, header)
                .map_err(|why| Error::new(format_args!("{}: {why}", op.name())))?;
            let stored_match =
                stored.as_ref().and_then(|stored| Some(&stored.ops[stored.find(op, field)?]));
            let label = stored_match.cloned().unwrap_or(Label { kind: op.kind.clone(), field });
            let mut states = Vec::new();
            for &kind in StateKind::needed_by(&op.kind) {
                let column =
                    field.map_or(0, |field| index_in(columns_for(kind, &mut plan.layout), field));
                states.push(index_in(
                    &mut plan.states,
                    PlannedState { kind, label: label.field, column },
                ));
            }
            let label_key_fields = stored
                .as_ref()
                .filter(|_| stored_match.is_some())
                .map_or(spec.key_fields, |stored| stored.key_fields);
            plan.ops.push(PlannedOp { asked: op.clone(), field, label, label_key_fields, states });
        }
        Ok(plan)
    }

    /// Returns the number of the field that `op` reads, or `None` for `count`.
    fn field_of(&self, op: &Op, header: Option<&Header>) -> Result<Option<usize>, String> {
        match (&op.field, header) {
            _ if op.kind == OpKind::Count => Ok(None),
            (None, _) => Ok(Some(self.key_fields() + 1)),
            // A number past the last column may be a column's name, such as a year.
            (Some(OpField::Numbered(number)), Some(header)) if *number > header.names.len() => {
                Ok(header.position(number.to_string().as_bytes()).ok().or(Some(*number)))
            }
            (Some(OpField::Numbered(number)), _) => Ok(Some(*number)),
            (Some(OpField::Named(name)), Some(header)) => {
                header.position(name.as_bytes()).map(Some)
            }
            (Some(OpField::Named(_)), None) => {
                Err("fields have names only under a header; add -H, or give a number".into())
            }
        }
    }

    /// Finds the ops' fields in an input with this header. Fields given by name may be at other
    /// positions than in the first header; key fields and all others may not.
    pub(crate) fn bind(&self, header: Option<&Header>) -> Result<Binding, String> {
        if let Some((header, first)) = header.zip(self.header.as_ref()) {
            let by_number =
                self.ops.iter().filter(|op| !matches!(op.asked.field, Some(OpField::Named(_))));
            header.check_in_place(
                first,
                (1..=self.key_fields()).chain(by_number.filter_map(|op| op.field)),
            )?;
        }
        let mut binding = Binding { layout: self.layout.clone(), fields: Vec::new() };
        for op in &self.ops {
            let field = self.field_of(&op.asked, header.or(self.header.as_ref()))?;
            binding.fields.push(field);
            for (state, field) in
                op.states.iter().filter_map(|&state| Some((self.states[state], field?)))
            {
                columns_for(state.kind, &mut binding.layout)[state.column] = field;
            }
        }
        Ok(binding)
    }

    /// Returns the number of key fields.
    pub fn key_fields(&self) -> usize {
        self.layout.key_fields
    }

    /// Returns the records of a batch that the ops could not use.
    pub fn check(&self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        records.iter().flat_map(|records| self.layout.cut(text, records).rejects).collect()
    }

    /// Appends what a raw record adds to each state, as items.
    #[inline(always)]
    pub(crate) fn write_items(&self, text: &Text, batch: &Batch, row: usize, items: &mut Text) {
        if let Some(&values) = batch.values.get(row) {
            item::write(items, TRACE, &Value::Text(&text[values]));
        }
        for (index, state) in self.states.iter().enumerate() {
            if let Some(value) = state.contribution(text, batch, row) {
                item::write(items, index, &value);
            }
        }
    }

    /// Whether an op reads this field of a raw record.
    pub fn reads_field(&self, field: usize) -> bool {
        self.ops.iter().any(|op| op.field == Some(field))
    }

    /// Whether a result depends on the order of the records.
    pub fn depends_on_order(&self) -> bool {
        self.ops.iter().any(|op| op.asked.depends_on_order())
    }

    pub(crate) fn has(&self, kind: StateKind) -> bool {
        self.states.iter().any(|state| state.kind == kind)
    }
}

fn columns_for(kind: StateKind, layout: &mut Layout) -> &mut Vec<usize> {
    if kind.reads_text() { &mut layout.text_fields } else { &mut layout.number_fields }
}
