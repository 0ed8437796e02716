//! Runs map and reduce tasks in parallel, with retries.
//!
//! An attempt's output and statistics are held back until it has succeeded, unless its failure
//! would end the job anyway.

mod attempt;
mod kind;
mod phase;
mod reporter;
mod variables;

pub use attempt::Attempt;
pub use kind::TaskKind;
pub use phase::{Deliver, Phase};
pub use reporter::{LONGEST_GROUP, LONGEST_NAME, Protocol};
pub use variables::{Variables, split_variables, under_both_names};
