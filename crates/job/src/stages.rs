//! What a job can be told to do.

use std::time::Duration;

use mrtools_aggregate::{Op, ReduceSpec};
use mrtools_io::Order;
use mrtools_map::MapSpec;
use mrtools_sort::{JoinKind, SortKeys};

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
    /// Prints a mapper's records.
    Map(MapSpec),
    /// Sorts the lines.
    Sort(Sorting),
    /// Joins two inputs.
    Join {
        /// Which records to print.
        kind: JoinKind,
        /// How many fields make the key.
        key_fields: usize,
    },
    /// Combines or reduces.
    Aggregate(Aggregation),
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

/// A combine or reduce stage, and what feeds it.
#[derive(Clone, Debug)]
pub struct Aggregation {
    /// Where the records come from.
    pub feed: Feed,
    /// The key and the ops.
    pub spec: ReduceSpec,
    /// How final rows are shown. Without it, the stage prints partial results.
    pub view: Option<View>,
}

/// Where an aggregation's records come from.
#[derive(Clone, Debug)]
pub enum Feed {
    /// The input's lines, in any order.
    Records,
    /// The input's lines, in key order.
    SortedRecords,
    /// A mapper in the same process.
    Map(Box<MapSpec>),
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

impl Stages {
    pub(crate) fn is_traced(&self) -> bool {
        match self {
            Stages::Map(map) => map.trace,
            Stages::Aggregate(aggregation) => aggregation.spec.trace,
            _ => false,
        }
    }

    /// Whether a result is shown while the input is still being read.
    pub fn is_live(&self) -> bool {
        matches!(
            self,
            Stages::Aggregate(Aggregation { view: Some(View { every: Some(_), .. }), .. })
        )
    }

    pub(crate) fn order(&self) -> Order {
        match self {
            Stages::Aggregate(Aggregation { feed: Feed::Records | Feed::Map(_), spec, .. })
                if !spec.ops.iter().any(Op::depends_on_order) =>
            {
                Order::Any
            }
            _ => Order::Kept,
        }
    }
}
