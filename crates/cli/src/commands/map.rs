//! The flags of `mr-map`.

use std::ffi::OsString;

use clap::Parser;
use mrtools_job::{Branch, Job, Plan, PlanSpec, Stage};
use mrtools_record::{Result, fail};

use crate::command::Command;
use crate::common::Common;
use crate::map::{MapFlags, with_expression_help};
use crate::programs::{ProgramFlags, SplitFlags, command};
use crate::reduce::{GroupFlags, Ops, ops};

/// Turn lines into tab-separated key/value records, in the order of the input
#[derive(Debug, Parser)]
#[command(name = "mr-map", version, after_help = with_expression_help(help!("map")))]
pub struct MapCommand {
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

impl Command for MapCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.map.job(&self.common, self.exec.is_some())?;
        self.group.apply(&mut job);
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        let branch = match &self.combine {
            Some(ops) => Branch::Combine(self.group.combine(ops)),
            None if self.group.key_fields.is_some() => fail!("-K needs --combine"),
            None => self.map.print(&self.common),
        };
        self.programs.check(self.exec.is_some())?;
        let plan = Plan::compile(PlanSpec {
            mapper: self.programs.program(&self.exec, &self.common),
            map: self.map.spec(&self.common, self.exec.is_some(), self.group.trace, &branch)?,
            combiner: None,
            splitting: self.splits.splitting(),
            retries: self.programs.retries(),
            cache: None,
            branch,
        })?;
        Ok(Box::new(plan))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
