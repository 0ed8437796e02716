//! The flags of `mr-combine`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{End, Flow, Job};
use mrtools_record::Result;

use crate::Command;
use crate::common::Common;
use crate::programs::{ProgramFlags, command};
use crate::reduce::{GroupFlags, ops_or_input};

/// Shrink records into partial results for mr-reduce, in bounded memory and without the disk
#[derive(Debug, Parser)]
#[command(name = "mr-combine", version, after_help = help!("ops", "combine"))]
#[command(
    override_usage = "mr-combine [OPTIONS] OPS [FILE]...\n       mr-combine [OPTIONS] --exec CMD [FILE]..."
)]
pub struct Combine {
    /// A comma list of OP or OP:FIELD
    #[arg(required_unless_present = "exec")]
    ops: Option<OsString>,
    /// In place of OPS, run CMD on each batch of records that fills the memory, sorted by key
    #[arg(long, value_name = "CMD", value_parser = command(), conflicts_with = "trace", help_heading = "Programs")]
    exec: Option<OsString>,
    #[command(flatten)]
    programs: ProgramFlags,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Combine {
    fn job(&self) -> Result<Job> {
        let combiner = self.programs.program(&self.exec, &self.common);
        self.programs.check(combiner.is_some())?;
        let (ops, input) = ops_or_input(&self.ops, combiner.is_some())?;
        let end = ops.map_or(End::Print, |ops| End::Combine(self.group.spec(&ops, None)));
        let flow = Flow {
            combiner,
            retries: self.programs.retries(),
            ..Flow::new(end, self.group.grouping())
        };
        let mut job = self.common.job(flow.into())?;
        job.inputs.splice(..0, input);
        Ok(job)
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
