//! Runs map and reduce tasks in parallel, with retries.
//!
//! An attempt's output and statistics are held back until it has succeeded, unless its failure
//! would end the job anyway.

mod attempt;
mod kind;
mod reporter;
mod runner;
mod variables;

pub use attempt::Attempt;
pub use kind::TaskKind;
pub use reporter::{LONGEST_GROUP, LONGEST_NAME, Protocol};
pub use runner::{Deliver, TaskRunner};
pub use variables::{Variables, split_variables, under_both_names};
