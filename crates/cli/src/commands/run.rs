//! The flags of `mr-run`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Parser, ValueEnum};
use mrtools_io::{Output, ProgressForm, Sink, process};
use mrtools_job::{CacheSpec, End, Flow, Job, Report};
use mrtools_record::Result;

use crate::Command;
use crate::common::{Common, destination, parse_size};
use crate::map::MapFlags;
use crate::programs::{ProgramFlags, SplitFlags, command};
use crate::reduce::{GroupFlags, Ops, ResultFlags, ops};

/// Run a whole job as one command: the result of mr-map and mr-reduce, faster, and whole or not at all
#[derive(Debug, Parser)]
#[command(name = "mr-run", version, after_help = help!("expressions", "ops", "run"))]
#[command(group = ArgGroup::new("reducer").args(["reduce", "reduce_exec"]))]
pub struct Run {
    #[command(flatten)]
    map: MapFlags,
    /// Reduce the records with a comma list of OP or OP:FIELD; without a reducer the job only maps
    #[arg(long, value_name = "OPS", value_parser = ops)]
    reduce: Option<Ops>,
    /// Feed the lines to CMD, whose output is the records; any -w and -e apply to those
    #[arg(long, value_name = "CMD", value_parser = command(), group = "source", conflicts_with = "delimiter", help_heading = "Programs")]
    map_exec: Option<OsString>,
    /// Pass each split's records through CMD, sorted by key, before they are reduced
    #[arg(long, value_name = "CMD", value_parser = command(), requires = "reducer", help_heading = "Programs")]
    combine_exec: Option<OsString>,
    /// Feed each partition's records to CMD, stably sorted by key
    #[arg(long, value_name = "CMD", value_parser = command(), help_heading = "Programs")]
    reduce_exec: Option<OsString>,
    #[command(flatten)]
    splits: SplitFlags,
    #[command(flatten)]
    programs: ProgramFlags,
    #[command(flatten)]
    group: GroupFlags,
    #[command(flatten)]
    result: ResultFlags,
    /// Keep each split's result in DIR, so that a rerun does only new work; not for programs
    #[arg(long, value_name = "DIR", conflicts_with_all = ["map_exec", "combine_exec", "reduce_exec", "maps", "trace", "every"], help_heading = "Job")]
    cache: Option<PathBuf>,
    /// The most that the cache may hold; what was used least recently goes first
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = parse_size, requires = "cache", help_heading = "Job")]
    cache_size: usize,
    /// Write a page about the job to FILE, and keep it up to date while the job runs
    #[arg(long, value_name = "FILE", help_heading = "Job")]
    report: Option<PathBuf>,
    /// What to call the job in its progress line and its report
    #[arg(long, help_heading = "Job")]
    name: Option<String>,
    /// LOW and VERY_LOW make the job and its programs yield the processor to others
    #[arg(long, ignore_case = true, help_heading = "Job")]
    priority: Option<Priority>,
    /// Print what would be done, and do nothing
    #[arg(long, help_heading = "Job")]
    dry_run: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
enum Priority {
    #[value(alias = "very-high")]
    VeryHigh,
    High,
    #[value(alias = "default")]
    Normal,
    Low,
    #[value(alias = "very-low")]
    VeryLow,
}

impl Command for Run {
    fn job(&self) -> Result<Job> {
        let [mapper, combiner, reducer] = [&self.map_exec, &self.combine_exec, &self.reduce_exec]
            .map(|command| self.programs.program(command, &self.common));
        self.programs.check(mapper.is_some() || combiner.is_some() || reducer.is_some())?;
        let flow = Flow {
            mapper,
            combiner,
            splitting: self.splits.splitting(),
            retries: self.programs.retries(),
            cache: self
                .cache
                .clone()
                .map(|directory| CacheSpec { directory, capacity: self.cache_size as u64 }),
            ..self.result.flow(&self.group, self.reduce.as_ref(), reducer)?
        };
        let reduces = !matches!(flow.end, End::Print);
        let mut job =
            self.result.directory.redirect(self.map.job(&self.common, self.group.trace, flow)?);
        job.frame.page = self.report.as_deref().map(destination);
        (job.frame.name, job.frame.progress) =
            (self.name.clone(), ProgressForm::Phases { reduces });
        Ok(job)
    }

    fn run(&self, name: &str) -> Result<Option<Report>> {
        let job = self.job()?;
        if self.dry_run {
            return Output::open(&Default::default())?
                .write(job.describe()?.as_bytes())
                .map(|()| None);
        }
        match self.priority {
            Some(Priority::Low) => process::be_nicer(10),
            Some(Priority::VeryLow) => process::be_nicer(19),
            _ => {}
        }
        job.run(name).map(Some)
    }

    fn common(&self) -> &Common {
        &self.common
    }
}
