//! The flags of a combine or reduce stage.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use mrtools_aggregate::{Op, ReduceSpec, parse_ops};
use mrtools_io::Program;
use mrtools_job::{End, Flow, Format, Grouping, View};
use mrtools_record::{Error, Result, fail};
use mrtools_sort::KeyDefinition;

use crate::common::{DirectoryFlags, key_fields, parse_duration, positive};

/// A comma list of ops. The newtype keeps clap from reading it as a repeated flag.
#[derive(Clone, Debug)]
pub struct Ops(Vec<Op>);

pub fn ops(text: &str) -> Result<Ops, String> {
    parse_ops(text).map(Ops)
}

/// A command's first argument: its ops, or if a program takes their place, its first input.
pub fn ops_or_input(
    first: &Option<OsString>,
    has_program: bool,
) -> Result<(Option<Ops>, Option<PathBuf>)> {
    match first {
        Some(text) if !has_program => {
            Ok((Some(ops(&text.to_string_lossy()).map_err(Error::new)?), None))
        }
        _ => Ok((None, first.clone().map(PathBuf::from))),
    }
}

#[derive(Args, Debug)]
pub struct GroupFlags {
    /// The key is the first N fields; 0 makes one group of everything [default: 1]
    #[arg(short = 'K', long, value_name = "N", value_parser = key_fields())]
    pub key_fields: Option<usize>,

    /// Show on standard error what becomes of each line or key
    #[arg(long)]
    pub trace: bool,
}

impl GroupFlags {
    pub fn spec(&self, ops: &Ops, decimals: Option<u32>) -> ReduceSpec {
        ReduceSpec {
            ops: ops.0.clone(),
            key_fields: self.key_fields.unwrap_or(1),
            decimals,
            trace: self.trace,
        }
    }

    pub fn grouping(&self) -> Grouping {
        Grouping::by(self.key_fields.unwrap_or(1))
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FormatName {
    Tsv,
    Table,
    Json,
    Bars,
}

#[derive(Args, Debug)]
pub struct ResultFlags {
    /// Print only the N rows with the largest first result, largest first
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Output")]
    top: Option<usize>,

    /// How to print the rows [default: tsv]
    #[arg(long, help_heading = "Output")]
    format: Option<FormatName>,

    /// Round numbers to N decimals, half to even
    #[arg(long, value_name = "N", help_heading = "Output")]
    decimals: Option<u16>,

    /// Also print the result so far at this interval, such as 2s; in place on a terminal
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["output", "output_dir", "trace"], help_heading = "Output")]
    every: Option<Duration>,

    #[command(flatten)]
    pub directory: DirectoryFlags,

    /// Divide the keys among N part files, and among N runs of a reducer program [default: 1]
    #[arg(short = 'R', long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000), help_heading = "Partitions")]
    partitions: Option<u32>,

    /// Let only the first N fields of the key decide its partition
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Partitions")]
    partition_fields: Option<usize>,

    /// Order each key's records by KEYDEF, as in mr-sort -k; repeat to break ties
    #[arg(long, value_name = "KEYDEF", value_parser = parse_key, allow_hyphen_values = true, conflicts_with = "every", help_heading = "Partitions")]
    sort_by: Vec<KeyDefinition>,
}

/// People who know sort or Hadoop may write the `-k` too.
fn parse_key(text: &str) -> Result<KeyDefinition, String> {
    text.strip_prefix("-k").unwrap_or(text).trim_start().parse()
}

impl ResultFlags {
    /// The flow that ends in these ops or this program. With neither, it only maps.
    pub fn flow(
        &self,
        group: &GroupFlags,
        ops: Option<&Ops>,
        reducer: Option<Program>,
    ) -> Result<Flow> {
        let grouping = Grouping {
            sort_by: self.sort_by.clone(),
            partitions: self.partitions.map_or(1, |count| count.max(1) as usize),
            partition_fields: self.partition_fields,
            ..group.grouping()
        };
        if let Some(prefix) = self.partition_fields.filter(|&prefix| prefix > grouping.key_fields) {
            fail!(
                "--partition-fields {prefix} would part the records of one key; the key needs -K {prefix} or more"
            );
        }
        let shapes_rows = self.top.is_some()
            || self.format.is_some()
            || self.decimals.is_some()
            || self.every.is_some();
        let groups = group.key_fields.is_some()
            || grouping.partitions > 1
            || self.partition_fields.is_some()
            || !self.sort_by.is_empty();
        let end = match (ops, reducer) {
            (None, None) if shapes_rows || groups => {
                fail!(
                    "-K, -R, --sort-by, --partition-fields, --top, --format, --decimals and --every need --reduce; to only sort, add --reduce-exec cat"
                )
            }
            (None, None) => End::Print,
            _ if self.partitions == Some(0) => fail!("-R 0 is for a job without a reducer"),
            (Some(ops), _) => {
                End::Reduce(group.spec(ops, self.decimals.map(u32::from)), self.view(ops)?)
            }
            _ if shapes_rows || group.trace => fail!(
                "--top, --format, --decimals, --every and --trace are for ops, not for a reducer program"
            ),
            (None, Some(reducer)) => End::Program(reducer),
        };
        let flow = Flow::new(end, grouping);
        let key_fields = flow.grouping.key_fields;
        if !self.sort_by.is_empty() && !flow.depends_on_order() {
            fail!(
                "--sort-by orders each key's records, which matters only to first, last, list and programs; to order the rows, use --top or mr-sort"
            );
        }
        if !self.sort_by.is_empty() && self.sort_by.iter().all(|order| order.is_within(key_fields))
        {
            fail!(
                "--sort-by names only the key, which is the same in each key's records; fields count from the start of the record"
            );
        }
        Ok(flow)
    }

    fn view(&self, ops: &Ops) -> Result<View> {
        let format = match self.format {
            None | Some(FormatName::Tsv) => Format::Tsv,
            Some(FormatName::Table) => Format::Table,
            Some(FormatName::Json) => Format::Json,
            Some(FormatName::Bars) => Format::Bars,
        };
        if (self.top.is_some() || format == Format::Bars) && ops.0[0].gives_list() {
            fail!(
                "--top and bars go by the first op, and {} gives no number; put count first",
                ops.0[0].name()
            );
        }
        let has_parts = self.directory.output_dir.is_some() && self.partitions > Some(1);
        if has_parts && (self.top.is_some() || format != Format::Tsv) {
            fail!("--top and --format need a single output, and -R makes several part files");
        }
        Ok(View { top: self.top, format, every: self.every })
    }
}
