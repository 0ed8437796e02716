//! `mr-run --engine hadoop`: the same job, on the user's cluster.
//!
//! The cluster runs this very program as mapper and reducer ([`run_task`]). It is shipped with a
//! manifest that holds the user's command line, so nothing of the user's passes through Hadoop's
//! splitting of words. Between the two, records are opaque bytes whose keys we make, so partitions
//! and order are the local engine's.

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

/// The flag with which the cluster starts us. The kind of task follows it.
pub const TASK_FLAG: &str = "--hadoop-task";

/// What a job on a cluster is told, besides the job itself.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// The command line, from which each task builds the job anew.
    pub arguments: Vec<OsString>,
    /// Hadoop's properties, each as `NAME=VALUE`. Later ones win.
    pub properties: Vec<OsString>,
    /// Files and directories that programs need, besides those that their commands name.
    pub shipped: Vec<PathBuf>,
}

/// Whether a path is a URI of the cluster's, such as `hdfs:///logs`.
pub fn is_remote(path: &std::path::Path) -> bool {
    crate::places::split_uri(path.as_os_str().as_encoded_bytes()).is_some()
}
