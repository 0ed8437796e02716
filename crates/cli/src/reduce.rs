//! The flags of a combine or reduce stage.

use std::path::PathBuf;

use clap::Args;
use mrtools_aggregate::{Op, ReduceSpec, parse_ops};
use mrtools_io::Destination;
use mrtools_job::{Aggregation, Feed, Job, Outcome, Stages};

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
    pub fn stages(&self, feed: Feed, ops: &Ops, outcome: Outcome) -> Stages {
        let spec = ReduceSpec {
            ops: ops.0.clone(),
            key_fields: self.key_fields.unwrap_or(1),
            trace: self.trace,
        };
        Stages::Aggregate(Aggregation { feed, spec, outcome })
    }
}

#[derive(Args, Debug)]
pub struct ResultFlags {
    /// Print only the N rows with the largest first result, largest first
    #[arg(long, value_name = "N", value_parser = at_least(1), help_heading = "Output")]
    pub top: Option<usize>,

    /// Write part-00000 and _SUCCESS into DIR, which must not exist and appears all at once
    #[arg(long, value_name = "DIR", conflicts_with = "output", help_heading = "Output")]
    output_dir: Option<PathBuf>,
}

impl ResultFlags {
    pub fn outcome(&self) -> Outcome {
        self.top.map_or(Outcome::Final, Outcome::Top)
    }

    pub fn redirect(&self, job: Job) -> Job {
        Job { output: self.output_dir.clone().map_or(job.output, Destination::Directory), ..job }
    }
}
