//! The flags of `mr-sort`.

use std::ffi::OsString;

use clap::{ArgGroup, Parser};
use mrtools_job::{Job, Sort, SortMode, Stage};
use mrtools_record::scan::Separator;
use mrtools_record::{Dialect, Result, fail};
use mrtools_sort::{Collation, KeyDefinition, KeyOptions, SortKeys};

use crate::command::Command;
use crate::common::{Common, chosen, key_fields, parse_separator, positive};

/// Sort lines, stably and at any size: by the bytes of their first field, or as GNU sort's flags say
#[derive(Debug, Parser)]
#[command(name = "mr-sort", version, after_help = help!("sort"), disable_help_flag = true, disable_version_flag = true)]
#[command(group = ArgGroup::new("collation").args(["numeric", "general", "human", "version_order"]))]
pub struct SortCommand {
    /// The key is the first N fields [default: 1, or with -u the whole line]
    #[arg(short = 'K', long, value_name = "N", value_parser = key_fields(), conflicts_with = "key", help_heading = "Order")]
    key_fields: Option<usize>,
    /// Sort by F[.C][opts][,F[.C][opts]], where opts are among bfghnrV; repeat to break ties
    #[arg(short, long, value_name = "KEYDEF", help_heading = "Order")]
    key: Vec<KeyDefinition>,
    /// Fields are separated by the byte SEP [default: tab]
    #[arg(
        short = 't',
        long,
        value_name = "SEP",
        allow_hyphen_values = true,
        help_heading = "Order"
    )]
    field_separator: Option<OsString>,
    /// Compare as decimal numbers
    #[arg(short, long = "numeric-sort", help_heading = "Order")]
    numeric: bool,
    /// Compare as floating-point numbers, with exponents
    #[arg(short, long = "general-numeric-sort", help_heading = "Order")]
    general: bool,
    /// Compare as sizes, such as 2K and 1G
    #[arg(short, long = "human-numeric-sort", help_heading = "Order")]
    human: bool,
    /// Compare as names with version numbers
    #[arg(short = 'V', long = "version-sort", help_heading = "Order")]
    version_order: bool,
    /// Compare lower case as upper case
    #[arg(short = 'f', long, help_heading = "Order")]
    ignore_case: bool,
    /// Pass over blanks at the start of a field
    #[arg(short = 'b', long, help_heading = "Order")]
    ignore_leading_blanks: bool,
    /// Reverse the order of the keys
    #[arg(short, long, help_heading = "Order")]
    reverse: bool,
    /// Keep the input's order among equal keys, as is always done
    #[arg(short, long, help_heading = "Order")]
    stable: bool,
    /// Print only the first line of each key
    #[arg(short, long)]
    unique: bool,
    /// Print only the first N lines
    #[arg(long, value_name = "N", value_parser = positive)]
    top: Option<usize>,
    /// Merge inputs that are sorted already, and fail if one is not
    #[arg(short, long)]
    merge: bool,
    /// Only check the order, and end with status 1 at the first line that is out of it
    #[arg(short, long, conflicts_with_all = ["merge", "top", "output"])]
    check: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    /// Print version
    #[arg(long, action = clap::ArgAction::Version)]
    version: Option<bool>,
    #[command(flatten)]
    common: Common,
}

impl SortCommand {
    fn separator(&self) -> Result<u8> {
        match self.field_separator.as_deref().map_or(Ok(Separator::TAB), parse_separator)? {
            Separator::Byte(separator) => Ok(separator),
            _ => fail!("-t takes a single byte"),
        }
    }

    fn options(&self) -> KeyOptions {
        let collations = [
            (self.numeric, Collation::Numeric),
            (self.general, Collation::General),
            (self.human, Collation::Human),
            (self.version_order, Collation::Version),
        ];
        KeyOptions {
            collation: chosen(collations).unwrap_or_default(),
            folds_case: self.ignore_case,
            is_reversed: self.reverse,
            skips_blanks: self.ignore_leading_blanks,
        }
    }
}

impl Command for SortCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.common.job()?;
        job.reading.dialect = Dialect::Separated(Separator::Byte(self.separator()?));
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        let separator = self.separator()?;
        let keys = if self.key.is_empty() {
            SortKeys::leading(
                self.key_fields.or((!self.unique).then_some(1)),
                self.options(),
                separator,
            )
        } else {
            SortKeys::defined(&self.key, self.options(), separator)
        };
        let mode = match (self.check, self.merge) {
            (true, _) => SortMode::Check,
            (_, true) => SortMode::Merge,
            _ => SortMode::Sort,
        };
        Ok(Box::new(Sort { keys, is_unique: self.unique, mode, top: self.top }))
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
