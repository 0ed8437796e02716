//! What a job can be told to do.

use std::time::Duration;

use mrtools_io::{Order, Program};
use mrtools_sort::{JoinKind, SortKeys};

use crate::{End, Flow};

/// The stages of a job.
#[derive(Clone, Debug)]
pub enum Stages {
    /// Prints the lines.
    Lines {
        /// Whether each has its offset before it.
        offsets: bool,
    },
    /// Prints ranges of the files, of about so many bytes.
    Ranges(u64),
    /// Deals the lines into part files.
    Parts(Division),
    /// Gives each part to a run of a program.
    PartPrograms {
        /// How the lines are dealt.
        division: Division,
        /// What gets them.
        program: Program,
        /// How often it is tried again after a failure.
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

/// How lines are dealt into parts.
#[derive(Clone, Copy, Debug)]
pub enum Division {
    /// So many lines to a part.
    Lines(u64),
    /// At most so many bytes to a part, unless one line has more.
    Bytes(u64),
    /// So many parts of about equal size.
    Count(usize),
    /// By Hadoop's hash of the key.
    ByKey {
        /// How many parts.
        parts: usize,
        /// How many fields make the key.
        key_fields: usize,
    },
}

/// A sort stage.
#[derive(Clone, Debug)]
pub struct Sorting {
    /// The order.
    pub keys: SortKeys,
    /// Whether only the first line of each key is kept.
    pub is_unique: bool,
    /// What is known or asked about the order of the input.
    pub mode: SortMode,
    /// If only so many lines are wanted.
    pub top: Option<usize>,
}

/// What a sort stage does about the order of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortMode {
    /// Any will do.
    Sort,
    /// Each input must be in order already.
    Merge,
    /// It only says whether the input is in order.
    Check,
}

/// How final rows are shown.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// If only so many rows are wanted, those with the largest first result.
    pub top: Option<usize>,
    /// Their form.
    pub format: Format,
    /// How often to show the result so far.
    pub every: Option<Duration>,
}

/// The form of final rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Records.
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
    /// The flow, if that is what they are.
    pub fn flow(&self) -> Option<&Flow> {
        if let Stages::Flow(flow) = self { Some(flow) } else { None }
    }

    /// Whether they show on standard error what becomes of each line or key.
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

    pub(crate) fn order(&self) -> Order {
        self.flow().map_or(Order::Kept, Flow::order)
    }
}
