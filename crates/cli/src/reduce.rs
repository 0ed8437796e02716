//! The flags of a combine or reduce stage.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use mrtools_aggregate::{Op, ReduceSpec, parse_ops};
use mrtools_io::Destination;
use mrtools_job::{Aggregation, Feed, Format, Job, Stages, View};
use mrtools_record::{Result, fail};

use crate::common::{at_least, key_fields};

/// A comma list of ops. The newtype keeps clap from reading it as a repeated flag.
#[derive(Clone, Debug)]
pub struct Ops(Vec<Op>);

pub fn ops(text: &str) -> Result<Ops, String> {
    parse_ops(text).map(Ops)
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
    fn spec(&self, ops: &Ops, decimals: Option<u32>) -> ReduceSpec {
        ReduceSpec {
            ops: ops.0.clone(),
            key_fields: self.key_fields.unwrap_or(1),
            decimals,
            trace: self.trace,
        }
    }

    pub fn combine(&self, feed: Feed, ops: &Ops) -> Stages {
        Stages::Aggregate(Aggregation { feed, spec: self.spec(ops, None), view: None })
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
    #[arg(long, value_name = "N", value_parser = at_least(1), help_heading = "Output")]
    top: Option<usize>,

    /// How to print the rows [default: tsv]
    #[arg(long, help_heading = "Output")]
    format: Option<FormatName>,

    /// Round numbers to N decimals, half to even
    #[arg(long, value_name = "N", help_heading = "Output")]
    decimals: Option<u16>,

    /// Also print the result so far at this interval, such as 2s; in place on a terminal
    #[arg(long, value_name = "TIME", value_parser = parse_interval, conflicts_with_all = ["output", "output_dir", "trace"], help_heading = "Output")]
    every: Option<Duration>,

    /// Write part-00000 and _SUCCESS into DIR, which must not exist and appears all at once
    #[arg(long, value_name = "DIR", conflicts_with = "output", help_heading = "Output")]
    output_dir: Option<PathBuf>,
}

/// A bare number is seconds.
fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse()).ok();
    let interval =
        interval.filter(|interval| interval.is_positive() && interval.as_hours() < 1 << 20);
    interval
        .map(SignedDuration::unsigned_abs)
        .ok_or("expected a time such as 500ms, 2s or 1m".into())
}

impl ResultFlags {
    /// Whether a flag is given that only final rows can follow.
    pub fn shapes_rows(&self) -> bool {
        self.top.is_some()
            || self.format.is_some()
            || self.decimals.is_some()
            || self.every.is_some()
    }

    pub fn reduce(&self, group: &GroupFlags, feed: Feed, ops: &Ops) -> Result<Stages> {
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
        let (spec, view) = (
            group.spec(ops, self.decimals.map(u32::from)),
            View { top: self.top, format, every: self.every },
        );
        Ok(Stages::Aggregate(Aggregation { feed, spec, view: Some(view) }))
    }

    pub fn redirect(&self, job: Job) -> Job {
        Job { output: self.output_dir.clone().map_or(job.output, Destination::Directory), ..job }
    }
}
