//! The flags of a map stage, for `mr-map` and `mr-run`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mrtools_job::{Branch, Job, Print};
use mrtools_map::{Clock, CounterSpec, LogFormat, MapSpec, SourceSpec, function_help, parse_zone};
use mrtools_record::scan::Separator;
use mrtools_record::{Dialect, Result, fail, show};

use crate::common::{Common, chosen, parse_separator};

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("source").multiple(false))]
pub struct MapFlags {
    /// Fields are separated by runs of blanks, as in awk; the default, unless the input may be a table
    #[arg(long, group = "source", help_heading = "Source")]
    blanks: bool,

    /// Fields are separated by tabs
    #[arg(long, group = "source", help_heading = "Source")]
    tsv: bool,

    /// Fields are separated by the literal text SEP, also in --csv; '\t' is a tab
    #[arg(short, long, value_name = "SEP", conflicts_with_all = ["blanks", "tsv", "words", "regex", "json", "logfmt", "access_log", "syslog"],
        allow_hyphen_values = true,
        help_heading = "Source"
    )]
    delimiter: Option<OsString>,

    /// Each run of non-whitespace is a record, $1
    #[arg(long, group = "source", help_heading = "Source")]
    words: bool,

    /// Each match is a record, with its groups as $1, $2 or $name
    #[arg(
        short,
        long,
        value_name = "REGEX",
        group = "source",
        allow_hyphen_values = true,
        help_heading = "Source"
    )]
    regex: Option<OsString>,

    /// CSV with a header, whose columns are $name or $1 and which shows the separator
    #[arg(long, group = "source", help_heading = "Source")]
    csv: bool,

    /// The CSV has no header
    #[arg(long, help_heading = "Source")]
    no_header: bool,

    /// A JSON object on each line: $name, $req.path, $tags[0]
    #[arg(long, group = "source", help_heading = "Source")]
    json: bool,

    /// Pairs of key=value
    #[arg(long, group = "source", help_heading = "Source")]
    logfmt: bool,

    /// A web server's log: $ip $user $time $method $path $query $status $bytes $referer $agent
    #[arg(long, group = "source", help_heading = "Source")]
    access_log: bool,

    /// Syslog: $time $host $app $pid $message
    #[arg(long, group = "source", help_heading = "Source")]
    syslog: bool,

    /// The inputs are lists from mr-split --ranges: read the ranges that they name
    #[arg(long, help_heading = "Source")]
    splits: bool,

    /// The zone of buckets and of stamps without one: Europe/Berlin, +05:30 or local [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true, help_heading = "Source")]
    tz: Option<TimeZone>,

    /// The year of stamps without one [default: the latest that is at most a day in the future]
    #[arg(long, value_parser = clap::value_parser!(i16).range(1..=9998), help_heading = "Source")]
    year: Option<i16>,

    /// Keep only the records for which COND holds; repeat to require several
    #[arg(
        short = 'w',
        long = "where",
        value_name = "COND",
        allow_hyphen_values = true,
        help_heading = "Map"
    )]
    filters: Vec<OsString>,

    /// Emit a record with these fields; a single field gets the value 1; repeat for more records
    #[arg(short, long, value_name = "EXPR,...", allow_hyphen_values = true, help_heading = "Map")]
    emit: Vec<OsString>,

    /// Write a header, without reading one
    #[arg(long, help_heading = "Map")]
    names: bool,

    /// Count the lines for which COND holds, for --stats
    #[arg(long, num_args = 2, value_names = ["GROUP,NAME", "COND"], allow_hyphen_values = true, help_heading = "Map")]
    counter: Vec<OsString>,
}

/// Returns the summary of the expression language, followed by `more` help.
pub fn with_expression_help(more: &str) -> String {
    const INDENT: &str = "\n            ";
    const WIDTH: usize = 96;
    let mut help = String::from(include_str!("../help/expressions.txt"));
    help += "  Functions ";
    for (usage, _) in function_help() {
        let line = help.lines().next_back().unwrap_or_default();
        if line.len() + usage.len() >= WIDTH {
            help += INDENT;
        }
        help += " ";
        help += &usage;
    }
    format!("{help}\n\n{more}")
}

fn bytes(text: &OsString) -> Vec<u8> {
    text.as_bytes().to_vec()
}

impl MapFlags {
    /// Returns a job that reads its lines as the source needs. With `has_program`, a mapper program
    /// reads them first.
    pub fn job(&self, common: &Common, has_program: bool) -> Result<Job> {
        let source = self.source(has_program)?;
        let dialect = source.dialect();
        let has_no_source_flag = !self.blanks && dialect == Dialect::Separated(Separator::Blanks);
        let has_expressions =
            !(self.filters.is_empty() && self.emit.is_empty() && self.counter.is_empty());
        let mut job = common.job()?;
        job.reading.dialect = dialect;
        job.reading.has_header = self.has_header(&source, common)?;
        job.reading.notes_first_tab = has_no_source_flag && has_expressions;
        job.reading.finds_separator = self.delimiter.is_none();
        job.inputs_list_splits = self.splits;
        job.writes_header |= self.names;
        Ok(job)
    }

    /// Returns the built-in mapper, whose records go to `branch`.
    pub fn spec(
        &self,
        common: &Common,
        has_program: bool,
        trace: bool,
        branch: &Branch,
    ) -> Result<MapSpec> {
        let source = self.source(has_program)?;
        let has_header = self.has_header(&source, common)?;
        let names_its_records =
            !self.emit.is_empty() || matches!(source, SourceSpec::Words | SourceSpec::Regex(_));
        if self.names
            && !has_header
            && !names_its_records
            && !matches!(branch, Branch::Aggregate(_))
        {
            fail!("--names has no names to write; say which fields to emit, with -e");
        }
        let (counters, _) = self.counter.as_chunks();
        Ok(MapSpec {
            source,
            has_header,
            clock: Clock {
                zone: self.tz.clone().unwrap_or(TimeZone::UTC),
                year: self.year,
                now: Timestamp::now(),
                guesses: Default::default(),
            },
            filters: self.filters.iter().map(bytes).collect(),
            emits: self.emit.iter().map(bytes).collect(),
            counters: counters.iter().map(parse_counter).collect::<Result<_>>()?,
            trace,
        })
    }

    /// Returns the branch of a job that only maps.
    pub fn print(&self, common: &Common) -> Branch {
        Branch::Print(Print { is_under_header: common.header || self.names, checked_for: None })
    }

    /// Whether each input starts with a header.
    fn has_header(&self, source: &SourceSpec, common: &Common) -> Result<bool> {
        Ok(match source {
            SourceSpec::Csv(_) => !self.no_header,
            _ if self.no_header => fail!("--no-header goes with --csv"),
            // These name their fields in every line, so -H only writes a header.
            SourceSpec::Log(_) => false,
            SourceSpec::Words | SourceSpec::Regex(_) if common.header => fail!(
                "with -r or --words, -H would take a line of data for a header. \
                 To write a header, use --names; to pass over one, --skip 1"
            ),
            _ => common.header,
        })
    }

    fn source(&self, has_program: bool) -> Result<SourceSpec> {
        if has_program {
            return Ok(SourceSpec::Separated(Separator::TAB));
        }
        let logs = [
            (self.json, LogFormat::Json),
            (self.logfmt, LogFormat::Logfmt),
            (self.access_log, LogFormat::AccessLog),
            (self.syslog, LogFormat::Syslog),
        ];
        if let Some(format) = chosen(logs) {
            return Ok(SourceSpec::Log(format));
        }
        Ok(match (&self.regex, self.delimiter.as_deref().map(parse_separator).transpose()?) {
            (Some(regex), _) => SourceSpec::Regex(bytes(regex)),
            (_, None) if self.csv => SourceSpec::Csv(b','),
            (_, Some(Separator::Byte(separator))) if self.csv && !b"\"\r".contains(&separator) => {
                SourceSpec::Csv(separator)
            }
            _ if self.csv => fail!("with --csv, -d takes a single byte, and not a quote"),
            (_, Some(separator)) => SourceSpec::Separated(separator),
            _ if self.words => SourceSpec::Words,
            _ => SourceSpec::Separated(if self.tsv { Separator::TAB } else { Separator::Blanks }),
        })
    }
}

fn parse_counter([label, condition]: &[OsString; 2]) -> Result<CounterSpec> {
    let parts = label.to_str().and_then(|label| label.split_once(','));
    match parts.map(|(group, name)| (group.trim(), name.trim())) {
        Some((group, _)) if mrtools_record::stats::is_reserved_group(group) => {
            fail!(
                "--counter: the group {} is one of mrtools's own",
                show::excerpt(group.as_bytes())
            )
        }
        Some((group, name)) if !group.is_empty() && !name.is_empty() => {
            Ok(CounterSpec { group: group.into(), name: name.into(), condition: bytes(condition) })
        }
        _ => fail!("--counter: expected GROUP,NAME and not {}", show::excerpt(label.as_bytes())),
    }
}
