//! The flags of `mr-map`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{End, Flow, Job};
use mrtools_record::{Result, fail};

use crate::Command;
use crate::common::Common;
use crate::map::MapFlags;
use crate::programs::{ProgramFlags, SplitFlags, command};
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
    /// Feed the lines to CMD, whose output is the records; any -w and -e apply to those
    #[arg(long, value_name = "CMD", value_parser = command(), group = "source", conflicts_with = "delimiter", help_heading = "Programs")]
    exec: Option<OsString>,
    #[command(flatten)]
    splits: SplitFlags,
    #[command(flatten)]
    programs: ProgramFlags,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    common: Common,
}

impl Command for Map {
    fn job(&self) -> Result<Job> {
        let end = match &self.combine {
            Some(ops) => End::Combine(self.group.spec(ops, None)),
            None if self.group.key_fields.is_some() => fail!("-K needs --combine"),
            None => End::Print,
        };
        self.programs.check(self.exec.is_some())?;
        let flow = Flow {
            mapper: self.programs.program(&self.exec, &self.common),
            splitting: self.splits.splitting(),
            retries: self.programs.retries(),
            ..Flow::new(end, self.group.grouping())
        };
        self.map.job(&self.common, self.group.trace, flow)
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
