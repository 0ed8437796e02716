//! The flags of `mr-reduce`.

use clap::Parser;
use mrtools_job::{Feed, Job};
use mrtools_record::Result;

use crate::Command;
use crate::common::Common;
use crate::reduce::{GroupFlags, Ops, ResultFlags, ops};

/// Turn records or partial results into one row for each key, in key order
#[derive(Debug, Parser)]
#[command(name = "mr-reduce", version, after_help = help!("ops", "reduce"))]
pub struct Reduce {
    /// A comma list of OP or OP:FIELD, one for each column of the result
    #[arg(value_parser = ops)]
    ops: Ops,
    /// The input is in key order: stream it, and fail at the first key that is not
    #[arg(long, conflicts_with = "every")]
    sorted: bool,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    result: ResultFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Reduce {
    fn job(&self) -> Result<Job> {
        let feed = if self.sorted { Feed::SortedRecords } else { Feed::Records };
        Ok(self.result.redirect(self.common.job(self.result.reduce(
            &self.group,
            feed,
            &self.ops,
        )?)?))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
