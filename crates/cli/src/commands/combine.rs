//! The flags of `mr-combine`.

use clap::Parser;
use mrtools_job::{Feed, Job};
use mrtools_record::Result;

use crate::Command;
use crate::common::Common;
use crate::reduce::{GroupFlags, Ops, ops};

/// Shrink records into partial results for mr-reduce, in bounded memory and without the disk
#[derive(Debug, Parser)]
#[command(name = "mr-combine", version, after_help = help!("ops", "combine"))]
pub struct Combine {
    /// A comma list of OP or OP:FIELD
    #[arg(value_parser = ops)]
    ops: Ops,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Combine {
    fn job(&self) -> Result<Job> {
        self.common.job(self.group.combine(Feed::Records, &self.ops))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
