//! The flags that all commands share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use mrtools_io::{BadLines, Destination, Exclusions, MAX_MAX_LINE, ReadPlan, ResourcePlan};
use mrtools_job::{Job, JobSetup};
use mrtools_record::scan::Separator;
use mrtools_record::{Dialect, Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Bad {
    Fail,
    Skip,
}

/// Input, output, statistics and resources.
#[derive(Args, Debug)]
pub struct Common {
    /// Files or directories to read, plain or compressed; '-' or none is standard input
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// Each input starts with a header, and so does the output
    #[arg(short = 'H', long)]
    pub(crate) header: bool,

    /// Pass over the first N lines of each input, such as a title above its header
    #[arg(long, value_name = "N")]
    skip: Option<usize>,

    /// Leave out the files and directories whose names match GLOB; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,

    /// Write to FILE, which appears whole or not at all; .gz, .zst, .bz2, .xz and .lz4 are compressed
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub(crate) output: Option<PathBuf>,

    /// Print counters, time and peak memory on standard error
    #[arg(long, help_heading = "Output")]
    pub(crate) stats: bool,

    /// Write the same to FILE as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats_json: Option<PathBuf>,

    /// What to do with a line that cannot be used [default: fail]
    #[arg(long, value_name = "POLICY", help_heading = "Bad input")]
    bad: Option<Bad>,

    /// Skip bad lines and keep them in FILE
    #[arg(long, value_name = "FILE", help_heading = "Bad input")]
    bad_file: Option<PathBuf>,

    /// Skip up to N bad lines, and fail at one more
    #[arg(long, value_name = "N", help_heading = "Bad input")]
    max_bad: Option<u64>,

    /// Fail if the input holds no record
    #[arg(long, help_heading = "Bad input")]
    fail_empty: bool,

    /// Refuse a line longer than SIZE
    #[arg(long, value_name = "SIZE", default_value = "64M", value_parser = parse_size, help_heading = "Bad input")]
    pub(crate) max_line: usize,

    /// Use at most N threads [default: all available]
    #[arg(short = 'j', long, value_name = "N", value_parser = positive, help_heading = "Resources")]
    threads: Option<usize>,

    /// Memory budget, such as 64M or 2G [default: a quarter of what is allowed]
    #[arg(short = 'S', long, value_name = "SIZE", value_parser = parse_size, help_heading = "Resources")]
    memory: Option<usize>,

    /// Where to spill what does not fit the budget [default: $TMPDIR or /tmp]
    #[arg(short = 'T', long, value_name = "DIR", help_heading = "Resources")]
    temp_dir: Option<PathBuf>,

    /// Bytes in a block of input; the tests make it tiny
    #[arg(long, value_name = "SIZE", value_parser = parse_size, hide = true)]
    block_size: Option<usize>,
}

pub fn positive(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number from 1".into())
}

/// `-K`. A short line is padded to this many fields, hence the limit.
pub fn key_fields() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(0..=1000)
}

pub fn parse_size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
    let bytes = bytes.and_then(|bytes| usize::try_from(bytes).ok()).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "expected a size such as 4096, 500K, 64M or 2G".into())
}

/// A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let time = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse()).ok();
    let time = time.filter(|time| time.is_positive() && time.as_hours() < 1 << 20);
    time.map(SignedDuration::unsigned_abs).ok_or("expected a time such as 500ms, 2s or 1m".into())
}

pub fn parse_separator(text: &OsStr) -> Result<Separator> {
    Ok(match text.as_encoded_bytes() {
        [] => fail!("the separator is empty"),
        bytes if bytes.contains(&b'\n') => {
            fail!("a separator cannot hold a newline, which ends the line")
        }
        b"\\t" => Separator::TAB,
        [byte] => Separator::Byte(*byte),
        bytes => Separator::Bytes(bytes.to_vec()),
    })
}

/// What the first flag that is set stands for.
pub fn chosen<T>(flags: impl IntoIterator<Item = (bool, T)>) -> Option<T> {
    flags.into_iter().find_map(|(is_set, meaning)| is_set.then_some(meaning))
}

pub fn destination(path: &Path) -> Destination {
    if path == Path::new("-") { Destination::Stdout } else { Destination::File(path.to_owned()) }
}

impl Common {
    /// Where `-o` sends the result.
    pub(crate) fn destination(&self) -> Destination {
        self.output.as_deref().map(destination).unwrap_or_default()
    }

    /// Returns a job that reads tab-separated records.
    pub(crate) fn job(&self) -> Result<Job> {
        let implies_skipping = self.bad_file.is_some() || self.max_bad.is_some();
        let bad = match self.bad {
            Some(Bad::Fail) if implies_skipping => {
                fail!("--bad-file and --max-bad skip bad lines, which --bad fail forbids")
            }
            Some(Bad::Fail) => BadLines::Fail,
            None if !implies_skipping => BadLines::Fail,
            _ => self.max_bad.map_or(BadLines::SKIP_ALL, BadLines::Skip),
        };
        if self.max_line > MAX_MAX_LINE {
            fail!("--max-line can be at most {}M", MAX_MAX_LINE >> 20);
        }
        let reading = ReadPlan {
            bad,
            max_line: self.max_line,
            dialect: Dialect::Separated(Separator::TAB),
            skip_lines: self.skip.unwrap_or(0),
            has_header: self.header,
            finds_separator: false,
            notes_first_tab: false,
            ticks: false,
            is_verbatim: false,
            is_metered: true,
        };
        let setup = JobSetup {
            bad_file: self.bad_file.as_deref().map(destination),
            stats_file: self.stats_json.as_deref().map(destination),
            resources: ResourcePlan {
                threads: self.threads,
                memory: self.memory,
                spill_directory: self.temp_dir.clone(),
                block_size: self.block_size.map(|size| size.min(MAX_MAX_LINE)),
            },
            ..JobSetup::new(self.destination())
        };
        Ok(Job {
            inputs: self.inputs.clone(),
            exclusions: Exclusions::new(&self.exclude)?,
            inputs_list_splits: false,
            reading,
            fail_empty: self.fail_empty,
            writes_header: self.header,
            shows_progress: true,
            setup,
        })
    }
}

#[derive(Args, Debug)]
pub struct DirectoryFlags {
    /// Write part-00000 and so on, and _SUCCESS, into DIR, which must not exist and appears all at once
    #[arg(long, value_name = "DIR", conflicts_with = "output", help_heading = "Output")]
    pub output_dir: Option<PathBuf>,

    /// Let DIR replace, in one step, an empty directory or an earlier job's output
    #[arg(long, requires = "output_dir", help_heading = "Output")]
    overwrite: bool,
}

impl DirectoryFlags {
    /// Sends the result of `job` to the directory, if one is named.
    pub fn apply(&self, job: &mut Job) {
        if let Some(path) = self.output_dir.clone() {
            job.setup.output = Destination::Directory { path, overwrites: self.overwrite };
        }
    }
}
