//! The flags of `mr-split`.

use std::ffi::OsString;

use clap::{ArgGroup, Parser};
use mrtools_job::{CopyLines, Division, Job, ListRanges, PartFiles, PartPrograms, Stage};
use mrtools_record::{Result, fail};

use crate::command::Command;
use crate::common::{Common, DirectoryFlags, key_fields, parse_size, positive};
use crate::programs::{ProgramFlags, command};

/// Print the lines of files, as a cat that decompresses and never fuses two files' lines; or cut
/// them into ranges, chunks or partitions
#[derive(Debug, Parser)]
#[command(name = "mr-split", version, after_help = help!("split"))]
#[command(group = ArgGroup::new("parts").args(["lines", "bytes", "number"]).conflicts_with_all(["offsets", "ranges"]))]
pub struct SplitCommand {
    /// Put each line's byte offset within its file, and a tab, before it
    #[arg(long)]
    offsets: bool,
    /// Print FILE, START and LENGTH for ranges of whole lines of about SIZE, for mr-map --splits
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with_all = ["offsets", "header", "skip"])]
    ranges: Option<usize>,
    /// Write parts of N lines
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Parts")]
    lines: Option<usize>,
    /// Write parts of whole lines and at most SIZE
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Parts")]
    bytes: Option<usize>,
    /// Write N parts of about equal size
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000), help_heading = "Parts")]
    number: Option<u32>,
    /// With -n, give each key to one part, the same that Hadoop would
    #[arg(long, requires = "number", conflicts_with_all = ["lines", "bytes"], help_heading = "Parts")]
    by_key: bool,
    /// The key is the first N fields [default: 1]
    #[arg(short = 'K', long, value_name = "N", value_parser = key_fields(), requires = "by_key", help_heading = "Parts")]
    key_fields: Option<usize>,
    #[command(flatten)]
    directory: DirectoryFlags,
    /// Feed each part to a run of CMD, and print what they print, in order, or put it in --output-dir
    #[arg(long, value_name = "CMD", value_parser = command(), requires = "parts", help_heading = "Programs")]
    exec: Option<OsString>,
    #[command(flatten)]
    programs: ProgramFlags,

    #[command(flatten)]
    common: Common,
}

impl SplitCommand {
    fn division(&self) -> Option<Division> {
        let counted = self.number.map(|parts| parts as usize).map(|parts| match self.by_key {
            true => Division::ByKey { parts, key_fields: self.key_fields.unwrap_or(1) },
            false => Division::Count(parts),
        });
        let lines = self.lines.map(|lines| Division::Lines(lines as u64));
        counted.or(lines).or(self.bytes.map(|bytes| Division::Bytes(bytes as u64)))
    }
}

impl Command for SplitCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.common.job()?;
        self.directory.apply(&mut job);
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        self.programs.check(self.exec.is_some())?;
        let Some(division) = self.division() else {
            return Ok(match self.ranges {
                Some(size) => Box::new(ListRanges { size: size as u64 }),
                None => Box::new(CopyLines { offsets: self.offsets }),
            });
        };
        match self.programs.program(&self.exec, &self.common) {
            Some(program) => {
                Ok(Box::new(PartPrograms { division, program, retries: self.programs.retries() }))
            }
            None if self.has_output_dir() => Ok(Box::new(PartFiles(division))),
            None => fail!("parts need a place: add --output-dir DIR or --exec CMD"),
        }
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn has_output_dir(&self) -> bool {
        self.directory.output_dir.is_some()
    }
}
