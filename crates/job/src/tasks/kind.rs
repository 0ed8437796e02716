//! The two kinds of task.

use std::fmt::{self, Display};

use mrtools_record::stats::Counter;

/// Whether a task is a map task or a reduce task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// Runs before the shuffle.
    Map,
    /// Runs after the shuffle.
    Reduce,
}

impl TaskKind {
    /// Returns the counter of all attempts at such tasks.
    pub(super) fn launched(self) -> Counter {
        match self {
            TaskKind::Map => Counter::LaunchedMapTasks,
            TaskKind::Reduce => Counter::LaunchedReduceTasks,
        }
    }

    /// Returns the counter of the attempts that failed.
    pub(super) fn failed(self) -> Counter {
        match self {
            TaskKind::Map => Counter::FailedMapTasks,
            TaskKind::Reduce => Counter::FailedReduceTasks,
        }
    }
}

impl Display for TaskKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == TaskKind::Map { "map" } else { "reduce" })
    }
}
