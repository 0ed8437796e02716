//! The functions of timestamps.

use jiff::Timestamp;
use mrtools_record::number::Decimal;

use crate::expr::context::EvalContext;
use crate::expr::eval::{interleave, rows_where};
use crate::expr::tree::Call;

pub fn time(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Timestamp>> {
    match &call.constants.format {
        Some(format) => context.read_stamps(&call.arguments[0], Some(format), rows),
        None => context.instants(&call.arguments[0], rows),
    }
}

pub fn epoch(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Decimal>> {
    let seconds = |instant: Timestamp| match instant.subsec_nanosecond() {
        0 => Decimal::from_units(instant.as_second().into(), 0),
        _ => Decimal::from_units(instant.as_nanosecond(), 9),
    };
    let instants = context.instants(&call.arguments[0], rows);
    instants.into_iter().map(|instant| instant.map(seconds)).collect()
}

pub fn bucket(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Timestamp>> {
    let width = call.constants.width.expect("its parameters include a width");
    let instants = context.instants(&call.arguments[0], rows);
    instants.into_iter().map(|instant| context.clock.bucket(instant?, width)).collect()
}

pub fn default(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Timestamp>> {
    let mut instants = context.instants(&call.arguments[0], rows);
    let lacking = rows_where(rows, instants.iter().map(Option::is_none));
    let defaults = context.instants(&call.arguments[1], &lacking);
    instants.retain(Option::is_some);
    interleave(rows, &lacking, defaults, instants)
}
