//! The flags of a combine or reduce stage.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use mrtools_aggregate::{Op, ReduceSpec, parse_ops};
use mrtools_io::Program;
use mrtools_job::{
    Aggregate, Branch, Combine, CombinePurpose, Format, Grouping, Job, ReducerProgram, ResultSpec,
};
use mrtools_record::{Error, Result, fail};
use mrtools_sort::KeyDefinition;

use crate::common::{DirectoryFlags, key_fields, parse_duration, positive};

/// A comma list of ops. The newtype keeps clap from reading it as a repeated flag.
#[derive(Clone, Debug)]
pub struct Ops(Vec<Op>);

pub fn ops(text: &str) -> Result<Ops, String> {
    parse_ops(text).map(Ops)
}

/// Parses a command's first argument as its ops.
pub fn parse_first(first: &Option<OsString>) -> Result<Ops> {
    ops(&first.as_deref().unwrap_or_default().to_string_lossy()).map_err(Error::new)
}

/// Returns a command's first argument as an input, if a program takes the place of the ops.
pub fn first_input(first: &Option<OsString>, program: &Option<OsString>) -> Option<PathBuf> {
    first.as_ref().filter(|_| program.is_some()).map(PathBuf::from)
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
    /// Gives a traced job the terminal, and one thread, which keeps the trace in order.
    pub fn apply(&self, job: &mut Job) {
        if self.trace {
            job.setup.resources.threads = Some(1);
            job.shows_progress = false;
        }
    }

    pub fn key_fields(&self) -> usize {
        self.key_fields.unwrap_or(1)
    }

    /// Returns the step that prints partial results for `ops`.
    pub fn combine(&self, ops: &Ops) -> Combine {
        Combine { spec: self.spec(ops, None), purpose: CombinePurpose::Requested }
    }

    fn spec(&self, ops: &Ops, decimals: Option<u32>) -> ReduceSpec {
        ReduceSpec {
            ops: ops.0.clone(),
            key_fields: self.key_fields(),
            decimals,
            trace: self.trace,
            writes_empty_group: true,
        }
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
    /// Sets where the result of `job` goes, and whether it is shown while input is still read.
    pub fn apply(&self, job: &mut Job) {
        self.directory.apply(job);
        if self.every.is_some() {
            job.reading.ticks = true;
            job.shows_progress = false;
        }
    }

    /// Returns the branch that reduces with `ops`.
    pub fn aggregate(&self, group: &GroupFlags, ops: &Ops) -> Result<Branch> {
        let spec = group.spec(ops, self.decimals.map(u32::from));
        if !self.sort_by.is_empty() && !spec.depends_on_order() {
            fail!(
                "--sort-by orders each key's records, which matters only to first, last, list and programs; \
                 to order the rows, use --top or mr-sort"
            );
        }
        Ok(Branch::Aggregate(Aggregate::new(spec, self.grouping(group)?, self.result_spec(ops)?)))
    }

    /// Returns the branch that reduces with `program`.
    pub fn reducer_program(
        &self,
        group: &GroupFlags,
        program: Program,
        retries: u32,
    ) -> Result<Branch> {
        let grouping = self.grouping(group)?;
        if self.shapes_rows() || group.trace {
            fail!(
                "--top, --format, --decimals, --every and --trace are for ops, not for a reducer program"
            );
        }
        Ok(Branch::Program(ReducerProgram { program, grouping, retries }))
    }

    /// Fails if a job without a reducer is given a flag that needs one.
    pub fn check_unused(&self, group: &GroupFlags) -> Result<()> {
        let groups = group.key_fields.is_some()
            || self.partitions > Some(1)
            || self.partition_fields.is_some()
            || !self.sort_by.is_empty();
        if self.shapes_rows() || groups {
            fail!(
                "-K, -R, --sort-by, --partition-fields, --top, --format, --decimals and --every need --reduce; \
                 to only sort, add --reduce-exec cat"
            );
        }
        Ok(())
    }

    /// Whether any flag is given that only the rows of ops can honour.
    fn shapes_rows(&self) -> bool {
        self.top.is_some()
            || self.format.is_some()
            || self.decimals.is_some()
            || self.every.is_some()
    }

    fn grouping(&self, group: &GroupFlags) -> Result<Grouping> {
        let key_fields = group.key_fields();
        if let Some(prefix) = self.partition_fields.filter(|&prefix| prefix > key_fields) {
            fail!(
                "--partition-fields {prefix} would part the records of one key; the key needs -K {prefix} or more"
            );
        }
        if self.partitions == Some(0) {
            fail!("-R 0 is for a job without a reducer");
        }
        if !self.sort_by.is_empty() && self.sort_by.iter().all(|order| order.is_within(key_fields))
        {
            fail!(
                "--sort-by names only the key, which is the same in each key's records; \
                 fields count from the start of the record"
            );
        }
        Ok(Grouping {
            key_fields,
            sort_by: self.sort_by.clone(),
            partitions: self.partitions.unwrap_or(1) as usize,
            partition_fields: self.partition_fields,
        })
    }

    fn result_spec(&self, ops: &Ops) -> Result<ResultSpec> {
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
        let result = ResultSpec { top: self.top, format, every: self.every };
        let has_parts = self.directory.output_dir.is_some() && self.partitions > Some(1);
        if has_parts && !result.can_be_partitioned() {
            fail!("--top and --format need a single output, and -R makes several part files");
        }
        Ok(result)
    }
}
