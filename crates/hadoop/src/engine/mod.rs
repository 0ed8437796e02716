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
mod submit;
mod task;
mod wire;

use std::ffi::OsString;
use std::path::PathBuf;

pub use manifest::Manifest;
pub use submit::{describe, run};
pub use task::run_task;

/// The flag that makes this binary run as a cluster task. Its value is `map` or `reduce`.
pub const TASK_FLAG: &str = "--hadoop-task";

/// The settings needed to submit a job to a cluster, besides the job itself.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// The command line, from which each task rebuilds the job.
    pub arguments: Vec<OsString>,
    /// Hadoop's properties, each as `NAME=VALUE`. Later ones win.
    pub properties: Vec<OsString>,
    /// Extra files and directories to ship, besides those named in the programs' commands.
    pub shipped: Vec<PathBuf>,
}

/// Returns whether `path` is a URI, such as `hdfs:///logs`, and so refers to the cluster.
pub fn is_remote(path: &std::path::Path) -> bool {
    crate::places::split_uri(path.as_os_str().as_encoded_bytes()).is_some()
}
