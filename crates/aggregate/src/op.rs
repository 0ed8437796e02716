//! The ops (aggregate functions) such as `sum:2` or `p99`, and their parser.

use std::fmt::{self, Display};

use itertools::Itertools;
use mrtools_record::number::Decimal;
use mrtools_record::show;

/// An item stores its state's index in seven bits, and an op has up to three states.
const MAX_OPS: usize = 40;

/// What an op computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OpKind {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Var,
    Stdev,
    Percentile(Decimal),
    ApproxPercentile(Decimal),
    Distinct,
    ApproxDistinct,
    Mode,
    First,
    Last,
    List,
    Set,
}

const NAMES: [(&str, OpKind); 14] = [
    ("count", OpKind::Count),
    ("sum", OpKind::Sum),
    ("min", OpKind::Min),
    ("max", OpKind::Max),
    ("mean", OpKind::Mean),
    ("var", OpKind::Var),
    ("stdev", OpKind::Stdev),
    ("distinct", OpKind::Distinct),
    ("approx-distinct", OpKind::ApproxDistinct),
    ("mode", OpKind::Mode),
    ("first", OpKind::First),
    ("last", OpKind::Last),
    ("list", OpKind::List),
    ("set", OpKind::Set),
];

/// The field that an op reads, as the user gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OpField {
    /// A field number, counted from 1.
    Numbered(usize),
    Named(String),
}

/// An aggregate function and its field. Each op gives one column of the result.
#[derive(Clone, Debug)]
pub struct Op {
    pub(crate) kind: OpKind,
    pub(crate) field: Option<OpField>,
    spelled: String,
}

impl Op {
    /// Returns the op as the user wrote it, which is also the name of its column.
    pub fn name(&self) -> &str {
        &self.spelled
    }

    /// Returns the name of its field, if the field was given by name.
    pub fn field_name(&self) -> Option<&str> {
        if let Some(OpField::Named(name)) = &self.field { Some(name) } else { None }
    }

    /// Whether its result is always a number.
    pub fn gives_number(&self) -> bool {
        !matches!(
            self.kind,
            OpKind::Mode | OpKind::First | OpKind::Last | OpKind::List | OpKind::Set
        )
    }

    /// Whether its result is a list of texts.
    pub fn gives_list(&self) -> bool {
        matches!(self.kind, OpKind::List | OpKind::Set)
    }

    /// Whether its result depends on the order of the records.
    pub fn depends_on_order(&self) -> bool {
        self.kind.depends_on_order()
    }
}

impl OpKind {
    pub fn depends_on_order(&self) -> bool {
        matches!(self, OpKind::First | OpKind::Last | OpKind::List)
    }
}

/// Parses a comma-separated list of `op` or `op:FIELD`.
pub fn parse_ops(text: &str) -> Result<Vec<Op>, String> {
    let ops = text.split(',').map(|op| parse_op(op.trim())).collect::<Result<Vec<_>, _>>()?;
    if ops.len() > MAX_OPS {
        return Err(format!("that is more than the limit of {MAX_OPS} ops"));
    }
    Ok(ops)
}

fn parse_op(text: &str) -> Result<Op, String> {
    let (name, field) =
        text.split_once(':').map_or((text, None), |(name, field)| (name, Some(field)));
    let kind = match (NAMES.iter().find(|(known, _)| *known == name), name.strip_prefix("approx-"))
    {
        (Some((_, kind)), _) => kind.clone(),
        (None, Some(exact)) => OpKind::ApproxPercentile(parse_percent(exact, name)?),
        (None, None) => OpKind::Percentile(parse_percent(name, name)?),
    };
    let field = match field.map(|field| (field, field.parse::<u32>())) {
        None => None,
        Some(_) if kind == OpKind::Count => {
            return Err("count counts records, and takes no field".into());
        }
        Some((_, Ok(number @ 1..))) => Some(OpField::Numbered(number as usize)),
        Some(("", _) | (_, Ok(0))) => {
            return Err(format!("{text} names no field; they count from 1"));
        }
        Some((name, _)) => Some(OpField::Named(name.trim_start_matches('$').into())),
    };
    Ok(Op { kind, field, spelled: text.into() })
}

/// Parses `median` or `pN` as a percentage. `op` is the full name, for error messages.
fn parse_percent(percentile: &str, op: &str) -> Result<Decimal, String> {
    let digits = if percentile == "median" { Some("50") } else { percentile.strip_prefix('p') };
    let digits =
        digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
    match digits.map(|digits| Decimal::parse(digits.as_bytes())) {
        Some(Ok(percent)) if percent <= 100.into() => Ok(percent),
        Some(Ok(_)) => {
            Err(format!("{op} is past p100; for thousandths write a point, as in p99.9"))
        }
        _ => Err(format!(
            "{} is not an op; there are {}, median, and percentiles such as p99.9 or approx-p95",
            show::excerpt(op.as_bytes()),
            NAMES.iter().map(|(name, _)| name).join(", ")
        )),
    }
}

impl Display for OpKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OpKind::Percentile(percent) if *percent == 50.into() => f.write_str("median"),
            OpKind::Percentile(percent) => write!(f, "p{percent}"),
            OpKind::ApproxPercentile(percent) => {
                write!(f, "approx-{}", OpKind::Percentile(percent.clone()))
            }
            _ => NAMES
                .iter()
                .filter(|(_, kind)| kind == self)
                .try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}

/// An op and its field number, as written in partial results, such as `mean:2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Label {
    pub kind: OpKind,
    pub field: Option<usize>,
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        self.field.map_or(Ok(()), |field| write!(f, ":{field}"))
    }
}
