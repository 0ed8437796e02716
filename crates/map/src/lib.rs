//! The map stage: sources parse lines into fields, and expressions turn those into records.
//!
//! A [`MapSpec`] is compiled once into a [`MapPlan`]. Each thread has a [`Mapper`], which takes a
//! batch of lines at a time: the source parses them into rows with a column for each field in use,
//! and each node of an expression then runs one loop over all rows.

mod expr;
mod mapper;
mod outcome;
mod pattern;
mod plan;
mod print;
mod source;
mod time;
mod trace;

pub use expr::function_help;
pub use mapper::Mapper;
pub use plan::{CounterSpec, MapPlan, MapSpec};
pub use print::Printer;
pub use source::{LogFormat, SourceSpec};
pub use time::{Clock, parse_zone};

/// Maximum nesting depth of an expression, a regex or JSON, since all are processed recursively.
const MAX_NESTING: usize = 128;
