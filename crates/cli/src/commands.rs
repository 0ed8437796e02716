//! The commands. Their help is their doc comments and the files in `help/`, and
//! the tests run the examples in it.

use clap::Parser;
use mrtools_job::{Feed, Job, Outcome, Stages};
use mrtools_record::{Result, fail};

use crate::Command;
use crate::common::{Common, key_fields};
use crate::map::MapFlags;
use crate::reduce::{GroupFlags, Ops, ResultFlags, ops};

/// The named files of `help/`, one after another.
macro_rules! help {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../help/", $name, ".txt"))),+) };
}

/// Print the lines of files, as a cat that decompresses and never fuses two files' lines
#[derive(Debug, Parser)]
#[command(name = "mr-split", version, after_help = help!("split"))]
pub struct Split {
    /// Put each line's byte offset within its file, and a tab, before it
    #[arg(long)]
    offsets: bool,
    #[command(flatten)]
    common: Common,
}

impl Command for Split {
    fn job(&self) -> Result<Job> {
        self.common.job(Stages::Split { offsets: self.offsets })
    }

    fn common(&self) -> &Common {
        &self.common
    }
}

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
        let map = self.map.spec(self.group.trace)?;
        self.common.job(match &self.combine {
            Some(ops) => self.group.stages(Feed::Map(map), ops, Outcome::Partial),
            None if self.group.key_fields.is_some() => fail!("-K needs --combine"),
            None => Stages::Map(map),
        })
    }

    fn common(&self) -> &Common {
        &self.common
    }
}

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
        self.common.job(self.group.stages(Feed::Records, &self.ops, Outcome::Partial))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}

/// Sort lines by the bytes of their keys, stably and at any size
#[derive(Debug, Parser)]
#[command(name = "mr-sort", version, after_help = help!("sort"))]
pub struct Sort {
    /// The key is the first N tab-separated fields
    #[arg(short = 'K', long, value_name = "N", default_value = "1", value_parser = key_fields())]
    key_fields: usize,
    #[command(flatten)]
    common: Common,
}

impl Command for Sort {
    fn job(&self) -> Result<Job> {
        self.common.job(Stages::Sort { key_fields: self.key_fields })
    }

    fn common(&self) -> &Common {
        &self.common
    }
}

/// Turn records or partial results into one row for each key, in key order
#[derive(Debug, Parser)]
#[command(name = "mr-reduce", version, after_help = help!("ops", "reduce"))]
pub struct Reduce {
    /// A comma list of OP or OP:FIELD, one for each column of the result
    #[arg(value_parser = ops)]
    ops: Ops,
    /// The input is in key order: stream it, and fail at the first key that is not
    #[arg(long)]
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
        Ok(self.result.redirect(self.common.job(self.group.stages(
            feed,
            &self.ops,
            self.result.outcome(),
        ))?))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}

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
        let map = self.map.spec(self.group.trace)?;
        let stages = match &self.reduce {
            Some(ops) => self.group.stages(Feed::Map(map), ops, self.result.outcome()),
            None if self.group.key_fields.or(self.result.top).is_some() => {
                fail!("-K and --top need --reduce")
            }
            None => Stages::Map(map),
        };
        Ok(self.result.redirect(self.common.job(stages)?))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
