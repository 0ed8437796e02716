//! Finds the fields that the ops read. That has to wait for the input's header.

use itertools::Itertools;
use mrtools_aggregate::{Op, ReducePlan, ReduceSpec};
use mrtools_record::{Header, Result};

use crate::record_input::RecordInput;
use crate::rows::unnamed_key;
use crate::stage::StageContext;

/// Resolves the ops for the records of `input`. Also returns those records' header.
pub fn resolve_ops(
    spec: &ReduceSpec,
    input: &impl RecordInput,
    context: &StageContext<'_, '_>,
) -> Result<(ReducePlan, Option<Header>)> {
    let first_line = input.first_line(context)?;
    let header = input.header(context)?;
    let placeholder = context.expects_header.then(|| placeholder_header(spec));
    let plan =
        ReducePlan::new(spec, first_line.as_deref(), header.as_ref().or(placeholder.as_ref()))?;
    Ok((plan, header))
}

/// Returns a header for an empty input, which has none to find the ops' field names in: default key
/// names, and then those names. Any positions will do, since there are no records either.
pub fn placeholder_header(spec: &ReduceSpec) -> Header {
    let key = (1..=spec.key_fields).map(|field| unnamed_key(field, spec.key_fields));
    let named = spec.ops.iter().filter_map(Op::field_name).unique().map(Vec::from);
    Header::of_names(key.chain(named).collect())
}
