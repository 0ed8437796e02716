//! A compiled expression, and the shape of the functions that it can call.

use std::ops::Range;

use jiff::Timestamp;
use mrtools_record::Span;
use mrtools_record::number::Decimal;

use super::context::EvalContext;
use crate::time::{TimeFormat, Width};

/// A compiled expression tree. Fields and patterns are indexes into the plan's lists.
pub(crate) enum Expr {
    Text(Vec<u8>),
    Number(Decimal),
    /// A literal that is compared with a time, parsed at compile time.
    Instant(Timestamp),
    /// `$0`, the whole line.
    Line,
    Field(usize),
    /// A first operand and the operations applied to it in order. The list is flat so that a long
    /// sum is not a deep tree.
    Arithmetic(Box<Expr>, Vec<(ArithmeticOperator, Expr)>),
    Compare(Comparison, Box<[Expr; 2]>),
    CompareTimes(Comparison, Box<[Expr; 2]>),
    /// A regex test: the subject and the pattern's index.
    Matches(Box<Expr>, usize),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    /// A condition, the value if it holds, and the value if not.
    Conditional(Box<[Expr; 3]>),
    Call(Box<Call>),
    /// A subexpression that uses no field, so it is evaluated once per line rather than per row.
    PerLine(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithmeticOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// All that is known about a function: one entry of the table in `functions`.
pub struct Function {
    pub name: &'static str,
    /// Each parameter, with its name in the help.
    pub parameters: &'static [(&'static str, Parameter)],
    /// What it returns, for the manual, in Markdown.
    pub help: &'static str,
    pub reads: Reads,
    pub implementation: Implementation,
}

/// What may be written for a parameter, and where in the [`Call`] it ends up.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// An expression, appended to [`Call::arguments`].
    Value,
    /// One or more expressions, appended to [`Call::arguments`].
    Values,
    /// An expression that will be read as a timestamp.
    Stamp,
    /// An expression that will be read as a timestamp, and optionally a [`Constants::format`].
    StampAndFormat,
    /// The number of a field that is an unchanged part of its line. That field is the next
    /// argument.
    FieldNumber,
    /// The first and the last byte of [`Constants::columns`].
    Columns,
    /// A regex, which becomes [`Constants::pattern`].
    Regex,
    /// A [`Constants::template`] in quotes, which refers to the groups of the regex before it.
    Template,
    /// A [`Constants::width`] of time, in quotes.
    Width,
}

/// What a function's result depends on besides its arguments. That decides whether the result must
/// be searched for tabs, and what the cache's key includes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    /// The bytes of the line, separators included.
    Line,
    /// The input's path.
    Path,
    /// The line's offset.
    Offset,
}

/// Computes a call's value for each of the given rows.
pub type Evaluate<T> = fn(&mut EvalContext<'_, '_, '_>, &Call, &[u32]) -> Vec<T>;

/// The type of a function's result, and how to compute it. `None` or an empty span is a missing
/// value.
#[derive(Clone, Copy)]
pub enum Implementation {
    Text(Evaluate<Span>),
    Number(Evaluate<Option<Decimal>>),
    /// A number of seconds since 1970, which unlike other numbers may be compared with a time.
    Seconds(Evaluate<Option<Decimal>>),
    /// A time, which is printed in UTC where a text is wanted.
    Time(Evaluate<Option<Timestamp>>),
    /// The value of one of its arguments, which has their type.
    Argument {
        text: Evaluate<Span>,
        time: Evaluate<Option<Timestamp>>,
    },
}

/// A call of a function.
pub struct Call {
    pub function: &'static Function,
    /// The arguments that are evaluated for each row.
    pub arguments: Vec<Expr>,
    pub constants: Constants,
}

/// The arguments that are fixed when the expression is compiled. Each [`Parameter`] says which it
/// sets.
#[derive(Default)]
pub struct Constants {
    /// A byte range of the line.
    pub columns: Range<usize>,
    /// An index into the plan's patterns.
    pub pattern: usize,
    pub template: Vec<Replacement>,
    pub format: Option<TimeFormat>,
    pub width: Option<Width>,
}

/// One part of a `replace` template: literal text or a capture group.
pub enum Replacement {
    Text(Vec<u8>),
    Group(usize),
}

/// The static result type of an expression. Each converts implicitly to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Number,
    Bool,
}

impl Expr {
    pub fn kind(&self) -> Type {
        let numeric_if_all = |values: &[Expr]| {
            if values.iter().all(|value| value.kind() != Type::Text) {
                Type::Number
            } else {
                Type::Text
            }
        };
        match self {
            Expr::Text(_) | Expr::Instant(_) | Expr::Line | Expr::Field(_) => Type::Text,
            Expr::Number(_) | Expr::Arithmetic(..) => Type::Number,
            Expr::Compare(..)
            | Expr::CompareTimes(..)
            | Expr::Matches(..)
            | Expr::Not(_)
            | Expr::All(_)
            | Expr::Any(_) => Type::Bool,
            Expr::Conditional(parts) => numeric_if_all(&parts[1..]),
            Expr::Call(call) => match call.function.implementation {
                Implementation::Text(_) | Implementation::Time(_) => Type::Text,
                Implementation::Number(_) | Implementation::Seconds(_) => Type::Number,
                Implementation::Argument { .. } => numeric_if_all(&call.arguments),
            },
            Expr::PerLine(inner) => inner.kind(),
        }
    }

    /// Returns the implementation of the function that it calls, if it is a call.
    pub fn implementation(&self) -> Option<Implementation> {
        if let Expr::Call(call) = self { Some(call.function.implementation) } else { None }
    }

    fn children(&mut self) -> Vec<&mut Expr> {
        match self {
            Expr::Text(_) | Expr::Number(_) | Expr::Instant(_) | Expr::Line | Expr::Field(_) => {
                Vec::new()
            }
            Expr::Arithmetic(first, steps) => std::iter::once(&mut **first)
                .chain(steps.iter_mut().map(|(_, step)| step))
                .collect(),
            Expr::Compare(_, parts) | Expr::CompareTimes(_, parts) => parts.iter_mut().collect(),
            Expr::Conditional(parts) => parts.iter_mut().collect(),
            Expr::Matches(inner, _) | Expr::Not(inner) | Expr::PerLine(inner) => vec![inner],
            Expr::All(parts) | Expr::Any(parts) => parts.iter_mut().collect(),
            Expr::Call(call) => call.arguments.iter_mut().collect(),
        }
    }

    /// Whether `test` holds for this expression or any inside it.
    pub fn has(&mut self, test: fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.has(test))
    }

    pub fn uses_fields(&mut self) -> bool {
        self.has(|expr| matches!(expr, Expr::Field(_)))
    }

    /// Wraps the largest subexpressions that use no field in [`Expr::PerLine`]. Without this,
    /// testing `$0` for each word of a line would take quadratic time.
    pub fn hoist_per_line(&mut self) {
        if self.uses_fields() {
            self.children().into_iter().for_each(Expr::hoist_per_line);
        } else if !matches!(self, Expr::Text(_) | Expr::Number(_) | Expr::Instant(_)) {
            *self = Expr::PerLine(Box::new(std::mem::replace(self, Expr::Line)));
        }
    }
}
