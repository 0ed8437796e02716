//! The flags of `mr-reduce`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{Job, Presorted, Stage};
use mrtools_record::{Result, fail};

use crate::command::Command;
use crate::common::Common;
use crate::programs::{ProgramFlags, command};
use crate::reduce::{GroupFlags, ResultFlags, first_input, parse_first};

/// Turn records or partial results into one row for each key, in key order
#[derive(Debug, Parser)]
#[command(name = "mr-reduce", version, after_help = help!("ops", "reduce"))]
#[command(
    override_usage = "mr-reduce [OPTIONS] OPS [FILE]...\n       mr-reduce [OPTIONS] --exec CMD [FILE]..."
)]
pub struct ReduceCommand {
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

impl Command for ReduceCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.common.job()?;
        self.group.apply(&mut job);
        self.result.apply(&mut job);
        job.writes_header |= self.names;
        job.inputs.splice(..0, first_input(&self.ops, &self.exec));
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        self.programs.check(self.exec.is_some())?;
        let retries = self.programs.retries();
        let branch = match self.programs.program(&self.exec, &self.common) {
            Some(program) => self.result.reducer_program(&self.group, program, retries)?,
            None => self.result.aggregate(&self.group, &parse_first(&self.ops)?)?,
        };
        if !self.sorted {
            return Ok(Box::new(branch));
        }
        if self.exec.is_some() && (branch.grouping().partitions > 1 || retries > 0) {
            fail!(
                "--sorted streams into one run of the program, so it cannot have -R or --retries"
            );
        }
        Ok(Box::new(Presorted(branch)))
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn has_output_dir(&self) -> bool {
        self.result.directory.output_dir.is_some()
    }
}
