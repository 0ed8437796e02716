//! The flags of `mr-reduce`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{Flow, Job};
use mrtools_record::{Result, fail};

use crate::Command;
use crate::common::Common;
use crate::programs::{ProgramFlags, command};
use crate::reduce::{GroupFlags, ResultFlags, ops_or_input};

/// Turn records or partial results into one row for each key, in key order
#[derive(Debug, Parser)]
#[command(name = "mr-reduce", version, after_help = help!("ops", "reduce"))]
#[command(
    override_usage = "mr-reduce [OPTIONS] OPS [FILE]...\n       mr-reduce [OPTIONS] --exec CMD [FILE]..."
)]
pub struct Reduce {
    /// A comma list of OP or OP:FIELD, one for each column of the result
    #[arg(required_unless_present = "exec")]
    ops: Option<OsString>,
    /// The input is in key order: stream it, and fail at the first key that is not
    #[arg(long, conflicts_with_all = ["every", "sort_by"])]
    sorted: bool,
    /// Write a header, without reading one
    #[arg(long, conflicts_with = "exec")]
    names: bool,
    /// In place of OPS, feed the records to CMD, stably sorted by key
    #[arg(long, value_name = "CMD", value_parser = command(), help_heading = "Programs")]
    exec: Option<OsString>,
    #[command(flatten)]
    programs: ProgramFlags,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    result: ResultFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Reduce {
    fn job(&self) -> Result<Job> {
        let reducer = self.programs.program(&self.exec, &self.common);
        self.programs.check(reducer.is_some())?;
        let (ops, input) = ops_or_input(&self.ops, reducer.is_some())?;
        let flow = self.result.flow(&self.group, ops.as_ref(), reducer)?;
        if self.sorted
            && self.exec.is_some()
            && (flow.grouping.partitions > 1 || self.programs.retries() > 0)
        {
            fail!(
                "--sorted streams into one run of the program, so it cannot have -R or --retries"
            );
        }
        let flow = Flow { is_sorted: self.sorted, retries: self.programs.retries(), ..flow };
        let mut job = self.result.directory.redirect(self.common.job(flow.into())?);
        job.writes_header |= self.names;
        job.inputs.splice(..0, input);
        Ok(job)
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn has_output_dir(&self) -> bool {
        self.result.directory.output_dir.is_some()
    }
}
