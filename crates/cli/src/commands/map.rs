//! The flags of `mr-map`.

use clap::Parser;
use mrtools_job::{Feed, Job, Stages};
use mrtools_record::{Result, fail};

use crate::Command;
use crate::common::Common;
use crate::map::MapFlags;
use crate::reduce::{GroupFlags, Ops, ops};

/// Turn lines into tab-separated key/value records, in the order of the input
#[derive(Debug, Parser)]
#[command(name = "mr-map", version, after_help = help!("expressions", "map"))]
pub struct Map {
    #[command(flatten)]
    map: MapFlags,
    /// Do mr-combine's work before anything is printed
    #[arg(long, value_name = "OPS", value_parser = ops, help_heading = "Map")]
    combine: Option<Ops>,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Map {
    fn job(&self) -> Result<Job> {
        self.map.job(&self.common, self.group.trace, |map| match &self.combine {
            Some(ops) => Ok(self.group.combine(Feed::Map(map.into()), ops)),
            None if self.group.key_fields.is_some() => fail!("-K needs --combine"),
            None => Ok(Stages::Map(map)),
        })
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
