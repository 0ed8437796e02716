//! What the client is told about a cluster, and how it starts the tasks there.

use std::ffi::OsString;
use std::path::PathBuf;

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
