//! The flags of `mr-combine`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{CombinerProgram, Job, Stage};
use mrtools_record::Result;

use crate::command::Command;
use crate::common::Common;
use crate::programs::{ProgramFlags, command};
use crate::reduce::{GroupFlags, first_input, parse_first};

/// Shrink records into partial results for mr-reduce, in bounded memory and without the disk
#[derive(Debug, Parser)]
#[command(name = "mr-combine", version, after_help = help!("ops", "combine"))]
#[command(
    override_usage = "mr-combine [OPTIONS] OPS [FILE]...\n       mr-combine [OPTIONS] --exec CMD [FILE]..."
)]
pub struct CombineCommand {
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

impl Command for CombineCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.common.job()?;
        self.group.apply(&mut job);
        job.inputs.splice(..0, first_input(&self.ops, &self.exec));
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        self.programs.check(self.exec.is_some())?;
        Ok(match self.programs.program(&self.exec, &self.common) {
            Some(program) => Box::new(CombinerProgram {
                program,
                key_fields: self.group.key_fields(),
                retries: self.programs.retries(),
            }),
            None => Box::new(self.group.combine(&parse_first(&self.ops)?)),
        })
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
