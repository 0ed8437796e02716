//! The expression language of `-w`, `-e` and `--counter`.

mod compare;
mod eval;
mod functions;
mod operands;
mod parse;
mod quantity;
mod scan;

use jiff::Timestamp;
use mrtools_record::number::Decimal;

use crate::time::{TimeFormat, Width};
pub(crate) use eval::EvalContext;
pub use parse::{Compiler, caret_error};

/// A compiled expression tree. Fields and patterns are indexes into the plan's lists.
#[derive(Debug)]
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
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Compare(Comparison, Box<[Expr; 2]>),
    CompareTimes(Comparison, Box<[Expr; 2]>),
    /// A regex test: the subject and the pattern's index.
    Matches(Box<Expr>, usize),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    /// A condition, the value if it holds, and the value if not.
    Choice(Box<[Expr; 3]>),
    Call(Function, Vec<Expr>),
    /// A subexpression that uses no field, so it is evaluated once per line rather than per row.
    PerLine(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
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

/// A function, with those of its arguments that are fixed when the expression is compiled.
#[derive(Debug)]
pub(crate) enum Function {
    /// A zero-based, half-open byte range of the line.
    Cols(usize, usize),
    /// The rest of the line, starting at the field given as the argument.
    Rest,
    Lower,
    Upper,
    Trim,
    Len,
    Num,
    Concat,
    Default,
    Replace(usize, Vec<Replacement>),
    Extract(usize),
    File,
    Offset,
    /// Parses a timestamp, with an explicit format if one is given.
    Time(Option<TimeFormat>),
    Epoch,
    Bucket(Width),
}

/// One part of a `replace` template: literal text or a capture group.
#[derive(Debug)]
pub enum Replacement {
    Text(Vec<u8>),
    Group(usize),
}

/// The static result type of an expression. Each converts implicitly to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Number,
    Truth,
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
            | Expr::Any(_) => Type::Truth,
            Expr::Choice(parts) => numeric_if_all(&parts[1..]),
            Expr::Call(Function::Len | Function::Num | Function::Offset | Function::Epoch, _) => {
                Type::Number
            }
            Expr::Call(Function::Default, values) => numeric_if_all(values),
            Expr::Call(..) => Type::Text,
            Expr::PerLine(inner) => inner.kind(),
        }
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
            Expr::Choice(parts) => parts.iter_mut().collect(),
            Expr::Matches(inner, _) | Expr::Not(inner) | Expr::PerLine(inner) => vec![inner],
            Expr::All(parts) | Expr::Any(parts) | Expr::Call(_, parts) => {
                parts.iter_mut().collect()
            }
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
