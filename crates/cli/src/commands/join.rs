//! The flags of `mr-join`.

use std::path::Path;

use clap::{ArgGroup, Parser};
use mrtools_job::{Job, Join, Stage};
use mrtools_record::{Result, fail};
use mrtools_sort::JoinKind;

use crate::command::Command;
use crate::common::{Common, chosen, key_fields};

/// Join two inputs on their keys: for every pair, print the key, A's values and B's values, in key
/// order. Neither needs to be sorted or to fit in memory
#[derive(Debug, Parser)]
#[command(name = "mr-join", version, after_help = help!("join"), override_usage = "mr-join [OPTIONS] A B")]
#[command(group = ArgGroup::new("kind").args(["left", "right", "full", "semi", "anti"]))]
pub struct JoinCommand {
    /// Also print A's records that have no match, with empty fields for B's
    #[arg(long)]
    left: bool,
    /// Also print B's records that have no match, with empty fields for A's
    #[arg(long)]
    right: bool,
    /// Do both
    #[arg(long)]
    full: bool,
    /// Print only A's records that have a match
    #[arg(long)]
    semi: bool,
    /// Print only A's records that have none
    #[arg(long)]
    anti: bool,
    /// The key is the first N fields
    #[arg(short = 'K', long, value_name = "N", default_value = "1", value_parser = key_fields())]
    key_fields: usize,
    #[command(flatten)]
    common: Common,
}

impl Command for JoinCommand {
    fn job(&self) -> Result<Job> {
        let job = self.common.job()?;
        let [left, right] = &job.inputs[..] else {
            fail!("name two inputs, A and B; each is a file, a directory or -");
        };
        if left == Path::new("-") && left == right {
            fail!("only one side can be standard input");
        }
        Ok(Job { inputs: Join::inputs(left.clone(), right.clone()), ..job })
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        let kinds = [
            (self.left, JoinKind::Left),
            (self.right, JoinKind::Right),
            (self.full, JoinKind::Full),
            (self.semi, JoinKind::Semi),
            (self.anti, JoinKind::Anti),
        ];
        let kind = chosen(kinds).unwrap_or(JoinKind::Inner);
        Ok(Box::new(Join { kind, key_fields: self.key_fields }))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
