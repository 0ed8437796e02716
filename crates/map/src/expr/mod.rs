//! The expression language of `-w`, `-e` and `--counter`.

mod compare;
mod compiler;
mod context;
mod eval;
mod functions;
mod operands;
mod parse;
mod quantity;
mod scan;
mod tree;

pub(crate) use compiler::Compiler;
pub(crate) use context::EvalContext;
pub use functions::function_help;
pub(crate) use parse::caret_error;
pub(crate) use tree::{Expr, Reads, Replacement, Type};
