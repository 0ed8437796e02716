//! The kinds of work that a job can do, and their options.

use std::time::Duration;

use mrtools_io::{Order, Program};
use mrtools_sort::{JoinKind, SortKeys};

use crate::{End, Flow};

/// The stages of a job.
#[derive(Clone, Debug)]
pub enum Stages {
    /// Prints the lines.
    Lines {
        /// Whether to print each line's offset before it.
        offsets: bool,
    },
    /// Prints the byte ranges that cut the files into splits of about this many bytes.
    Ranges(u64),
    /// Distributes the lines among part files.
    Parts(Division),
    /// Runs a program once for each part.
    PartPrograms {
        /// How the lines are divided into parts.
        division: Division,
        /// The program that reads each part.
        program: Program,
        /// Number of retries after the program fails.
        retries: u32,
    },
    /// Sorts the lines.
    Sort(Sorting),
    /// Joins two inputs.
    Join {
        /// Which records to print.
        kind: JoinKind,
        /// How many fields make the key.
        key_fields: usize,
    },
    /// Maps, combines or reduces.
    Flow(Box<Flow>),
}

/// How lines are divided into parts.
#[derive(Clone, Copy, Debug)]
pub enum Division {
    /// This many lines per part.
    Lines(u64),
    /// At most this many bytes per part, unless a single line is longer.
    Bytes(u64),
    /// This many parts of about equal size.
    Count(usize),
    /// By Hadoop's hash of the key.
    ByKey {
        /// Number of parts.
        parts: usize,
        /// How many fields make the key.
        key_fields: usize,
    },
}

/// The options of a sort stage.
#[derive(Clone, Debug)]
pub struct Sorting {
    /// The sort keys.
    pub keys: SortKeys,
    /// Whether only the first line of each key is kept.
    pub is_unique: bool,
    /// Whether to sort, merge or only check the input.
    pub mode: SortMode,
    /// Number of leading lines to print; `None` prints all.
    pub top: Option<usize>,
}

/// What a sort stage does about the order of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortMode {
    /// Sorts input that is in any order.
    Sort,
    /// Merges inputs that must each be sorted already.
    Merge,
    /// Only checks whether the input is sorted.
    Check,
}

/// How final rows are shown.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// Number of rows to keep, those with the largest first result; `None` keeps all.
    pub top: Option<usize>,
    /// The output format.
    pub format: Format,
    /// How often to show the result so far.
    pub every: Option<Duration>,
}

/// The output format of final rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Tab-separated records.
    Tsv,
    /// Aligned columns under their names.
    Table,
    /// A JSON object on each line.
    Json,
    /// Aligned columns, and a bar for the first result.
    Bars,
}

impl From<Flow> for Stages {
    fn from(flow: Flow) -> Stages {
        Stages::Flow(flow.into())
    }
}

impl Stages {
    /// Returns the flow, or `None` for other kinds of stages.
    pub fn flow(&self) -> Option<&Flow> {
        if let Stages::Flow(flow) = self { Some(flow) } else { None }
    }

    /// Whether the stages trace each line or key on standard error.
    pub fn is_traced(&self) -> bool {
        self.flow().is_some_and(|flow| match &flow.end {
            End::Combine(spec) | End::Reduce(spec, _) => spec.trace,
            _ => flow.map.as_ref().is_some_and(|map| map.trace),
        })
    }

    /// Whether a result is shown while the input is still being read.
    pub fn is_live(&self) -> bool {
        self.flow()
            .is_some_and(|flow| matches!(flow.end, End::Reduce(_, View { every: Some(_), .. })))
    }

    /// Whether a program gets the input's lines as they are read.
    pub(crate) fn streams_into_program(&self) -> bool {
        self.flow().is_some_and(|flow| {
            flow.mapper.is_some() || (flow.is_sorted && matches!(flow.end, End::Program(_)))
        })
    }

    /// Returns the order in which the reader must provide the input.
    pub(crate) fn order(&self) -> Order {
        self.flow().map_or(Order::Kept, Flow::order)
    }
}
