//! The flags of `mr-run`.

use clap::Parser;
use mrtools_job::{Feed, Job, Stages};
use mrtools_record::{Result, fail};

use crate::Command;
use crate::common::Common;
use crate::map::MapFlags;
use crate::reduce::{GroupFlags, Ops, ResultFlags, ops};

/// Run mr-map and mr-reduce as one process: the same result, faster, and whole or not at all
#[derive(Debug, Parser)]
#[command(name = "mr-run", version, after_help = help!("expressions", "ops", "run"))]
pub struct Run {
    #[command(flatten)]
    map: MapFlags,
    /// Reduce the records with a comma list of OP or OP:FIELD; without it the job only maps
    #[arg(long, value_name = "OPS", value_parser = ops)]
    reduce: Option<Ops>,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    result: ResultFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Run {
    fn job(&self) -> Result<Job> {
        let job = self.map.job(&self.common, self.group.trace, |map| match &self.reduce {
            Some(ops) => self.result.reduce(&self.group, Feed::Map(map.into()), ops),
            None if self.group.key_fields.is_some() || self.result.shapes_rows() => {
                fail!("-K, --top, --format, --decimals and --every need --reduce")
            }
            None => Ok(Stages::Map(map)),
        });
        Ok(self.result.redirect(job?))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
