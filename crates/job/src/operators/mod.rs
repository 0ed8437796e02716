//! The steps that can take a job's records. Each has a public type that holds its options, and runs
//! as an [`Operator`](crate::driver::Operator) under the driver.

mod aggregate;
mod combine;
mod combiner_program;
mod ops;
mod print;
mod reducer_program;

pub use aggregate::Aggregate;
pub use combine::{Combine, CombinePurpose};
pub use combiner_program::CombinerProgram;
pub use ops::placeholder_header;
pub use print::Print;
pub use reducer_program::ReducerProgram;
