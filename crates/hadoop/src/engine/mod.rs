//! `mr-run --engine hadoop`: runs a job on the user's Hadoop cluster.
//!
//! The cluster runs this same binary as mapper and reducer ([`run_task`]). It is shipped with a
//! manifest that holds the user's command line, so Hadoop never splits the user's arguments into
//! words. Between map and reduce, records are opaque bytes with keys that we encode, so
//! partitioning and sort order match the local engine's.

mod client;
mod cluster_cleanup;
mod counters;
mod follow;
mod inputs;
mod manifest;
mod plan;
mod programs;
mod results;
mod shuffle_output;
mod submission;
mod submit;
mod task;
mod wire;

pub use crate::paths::is_remote;
pub use manifest::Manifest;
pub use submission::Submission;
pub use submit::{describe, run};
pub use task::run_task;
