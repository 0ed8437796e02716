//! The ops, as users write them.

use std::fmt::{self, Display};

use mrtools_record::number::Decimal;
use mrtools_record::show;

/// Each state has a number of seven bits, and an op has up to three states.
const MAX_OPS: usize = 40;

const KNOWN: &str = "count, sum, min, max, mean, median, and percentiles such as p95 or p99.9";

/// What an op computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Percentile(Decimal),
}

/// One column of a reduced row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Op {
    pub(crate) kind: Kind,
    /// The field that the user named, counted from 1.
    pub(crate) field: Option<usize>,
}

/// Reads a comma list of `op` or `op:FIELD`.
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
    let kind = match name {
        "count" => Kind::Count,
        "sum" => Kind::Sum,
        "min" => Kind::Min,
        "max" => Kind::Max,
        "mean" => Kind::Mean,
        "median" => Kind::Percentile(50.into()),
        _ => Kind::Percentile(parse_percent(name)?),
    };
    let field = match field.map(|field| (field, field.parse::<u32>())) {
        None => None,
        Some(_) if kind == Kind::Count => {
            return Err("count counts records, and takes no field".into());
        }
        Some((_, Ok(number @ 1..))) => Some(number as usize),
        Some((field, _)) => {
            return Err(format!(
                "{} is not a field's number; they count from 1",
                show::excerpt(field.as_bytes())
            ));
        }
    };
    Ok(Op { kind, field })
}

fn parse_percent(name: &str) -> Result<Decimal, String> {
    let digits = name
        .strip_prefix('p')
        .filter(|rest| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
    match digits.map(|digits| Decimal::parse(digits.as_bytes())) {
        Some(Ok(percent)) if percent <= 100.into() => Ok(percent),
        Some(Ok(_)) => {
            Err(format!("{name} is past p100; for thousandths write a point, as in p99.9"))
        }
        _ => Err(format!("{} is not an op; there are {KNOWN}", show::excerpt(name.as_bytes()))),
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Count => "count",
            Kind::Sum => "sum",
            Kind::Min => "min",
            Kind::Max => "max",
            Kind::Mean => "mean",
            Kind::Percentile(percent) if *percent == 50.into() => "median",
            Kind::Percentile(percent) => return write!(f, "p{percent}"),
        })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        self.field.map_or(Ok(()), |field| write!(f, ":{field}"))
    }
}
