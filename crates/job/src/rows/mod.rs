//! What becomes of an aggregation's rows: they pass through *row steps*, and end in a format.
//!
//! Both are a [`RowOutput`], and a step holds the one after it. [`open_rows`] builds that chain.

mod columns;
mod json;
mod part_files;
mod row_stats;
mod running_result;
mod table;
mod top;
mod tsv;

use std::time::Duration;

use mrtools_aggregate::RowOutput;
use mrtools_record::Result;

use crate::partition::Partitioner;
use crate::stage::StageContext;
pub use columns::{ResultColumns, unnamed_key};
use json::JsonLines;
use part_files::PartitionedRows;
use row_stats::RowStats;
pub use running_result::RunningResult;
use table::AlignedTable;
use top::TopRows;
use tsv::Tsv;

/// The user's choice of row steps and format.
#[derive(Clone, Copy, Debug)]
pub struct ResultSpec {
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

impl ResultSpec {
    /// Whether the first step needs its rows in key order. If not, they may never be sorted.
    pub(crate) fn needs_key_order(&self) -> bool {
        self.top.is_none()
    }

    /// Whether the result can be made in partitions that know nothing of each other.
    pub fn can_be_partitioned(&self) -> bool {
        self.top.is_none() && self.format == Format::Tsv
    }
}

/// Starts one result on the context's output, and returns the step that takes the rows first.
pub fn open_rows<'a, 'r: 'a>(
    spec: &ResultSpec,
    columns: &'a ResultColumns,
    partitioner: Partitioner,
    context: StageContext<'a, 'r>,
) -> Result<Box<dyn RowOutput + 'a>> {
    // The chain is built from its end.
    let mut rows: Box<dyn RowOutput + 'a> =
        match (context.part_files(partitioner.count), spec.format) {
            (Some(files), _) => {
                Box::new(PartitionedRows::open(columns, partitioner, files, &context)?)
            }
            (None, Format::Tsv) => Box::new(Tsv::open(columns, &context)?),
            (None, Format::Json) => Box::new(JsonLines::new(columns, context.output)),
            (None, Format::Table) => Box::new(AlignedTable::with_names(columns, &context)),
            (None, Format::Bars) => Box::new(AlignedTable::with_bars(columns, &context)),
        };
    rows = Box::new(RowStats::new(rows, context.job.status));
    if let Some(limit) = spec.top {
        rows = Box::new(TopRows::new(limit, rows, columns.decimals, context.resources));
    }
    Ok(rows)
}
