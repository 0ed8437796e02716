//! The flags of `mr-run`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{ArgGroup, Parser, ValueEnum};
use mrtools_hadoop::engine::{self, Manifest, Submission};
use mrtools_io::{Output, ProgressForm, Sink, process};
use mrtools_job::tasks::TaskKind;
use mrtools_job::{CacheSpec, Job, Plan, PlanSpec, Report, ReportPage, Stage, describe_job};
use mrtools_record::{Error, Result, fail, show};

use crate::command::Command;
use crate::common::{Common, destination, parse_size};
use crate::map::{MapFlags, with_expression_help};
use crate::programs::{ProgramFlags, SplitFlags, command, variable};
use crate::reduce::{GroupFlags, Ops, ResultFlags, ops};

/// Run a whole job as one command: the result of mr-map and mr-reduce, faster, and whole or not at all
#[derive(Debug, Parser)]
#[command(name = "mr-run", version, after_help = with_expression_help(help!("ops", "run")))]
#[command(group = ArgGroup::new("reducer").args(["reduce", "reduce_exec"]))]
pub struct RunCommand {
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
    /// Passed to a cluster; here, LOW and VERY_LOW make the job yield the processor to others
    #[arg(long, ignore_case = true, help_heading = "Job")]
    priority: Option<Priority>,
    /// Where the job runs
    #[arg(long, default_value = "local", help_heading = "Cluster")]
    engine: Engine,
    /// The cluster's queue for the job
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    queue: Option<String>,
    /// Set one of Hadoop's properties; may be repeated
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = variable(), help_heading = "Cluster")]
    property: Vec<(OsString, OsString)>,
    /// Also ship PATH, a file or directory that programs need and their commands do not name
    #[arg(long, value_name = "PATH", help_heading = "Cluster")]
    ship: Vec<PathBuf>,
    /// How the cluster starts a task of this kind
    #[arg(long, value_parser = ["map", "reduce"], hide = true, exclusive = true)]
    hadoop_task: Option<String>,
    /// Print what would be done, and do nothing
    #[arg(long, help_heading = "Job")]
    dry_run: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Engine {
    Local,
    Hadoop,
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

impl RunCommand {
    fn plan_spec(&self) -> Result<PlanSpec> {
        let [mapper, combiner, reducer] = [&self.map_exec, &self.combine_exec, &self.reduce_exec]
            .map(|command| self.programs.program(command, &self.common));
        self.programs.check(mapper.is_some() || combiner.is_some() || reducer.is_some())?;
        let retries = self.programs.retries();
        let branch = match (&self.reduce, reducer) {
            (Some(ops), _) => self.result.aggregate(&self.group, ops)?,
            (None, Some(program)) => self.result.reducer_program(&self.group, program, retries)?,
            (None, None) => {
                self.result.check_unused(&self.group)?;
                self.map.print(&self.common)
            }
        };
        let capacity = self.cache_size as u64;
        Ok(PlanSpec {
            map: self.map.spec(&self.common, mapper.is_some(), self.group.trace, &branch)?,
            mapper,
            combiner,
            splitting: self.splits.splitting(),
            retries,
            cache: self.cache.clone().map(|directory| CacheSpec { directory, capacity }),
            branch,
        })
    }

    fn submission(&self) -> Submission {
        let priority = self.priority.and_then(|priority| priority.to_possible_value());
        let priority =
            priority.map(|priority| format!("mapreduce.job.priority={}", priority.get_name()));
        let queue = self.queue.as_ref().map(|queue| format!("mapreduce.job.queuename={queue}"));
        let own = self
            .property
            .iter()
            .map(|(name, value)| [name, OsStr::new("="), value].into_iter().collect());
        Submission {
            arguments: std::env::args_os().collect(),
            properties: priority.into_iter().chain(queue).map(OsString::from).chain(own).collect(),
            shipped: self.ship.clone(),
        }
    }

    fn run_here(&self, job: &Job, name: &str) -> Result<Report> {
        let mut paths =
            job.inputs.iter().chain(&self.result.directory.output_dir).chain(&self.common.output);
        if let Some(uri) = paths.find(|path| engine::is_remote(path) && !path.exists()) {
            fail!("{} is on a cluster, so the job needs --engine hadoop", show::path(uri));
        }
        match self.priority {
            Some(Priority::Low) => process::be_nicer(10),
            Some(Priority::VeryLow) => process::be_nicer(19),
            _ => {}
        }
        job.run(name, || self.stage())
    }
}

impl Command for RunCommand {
    fn job(&self) -> Result<Job> {
        let mut job = self.map.job(&self.common, self.map_exec.is_some())?;
        self.group.apply(&mut job);
        self.result.apply(&mut job);
        let reduces = self.reduce.is_some() || self.reduce_exec.is_some();
        job.setup.page = self.report.as_deref().map(destination).map(ReportPage::new);
        job.setup.name = self.name.clone();
        job.setup.progress = ProgressForm::Phases { reduces };
        Ok(job)
    }

    fn stage(&self) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Plan::compile(self.plan_spec()?)?))
    }

    fn run(&self, name: &str) -> Result<Option<Report>> {
        if let Some(kind) = &self.hadoop_task {
            let manifest = Manifest::read()?;
            let kind = if kind == "map" { TaskKind::Map } else { TaskKind::Reduce };
            let flags = RunCommand::try_parse_from(&manifest.arguments).map_err(Error::new)?;
            engine::run_task(&flags.job()?, flags.plan_spec()?, &manifest, kind, name)?;
            return Ok(None);
        }
        let job = self.job()?;
        let plan = || Plan::compile(self.plan_spec()?);
        let description = match (self.engine, self.dry_run) {
            (Engine::Local, false) => return self.run_here(&job, name).map(Some),
            (Engine::Hadoop, false) => {
                return engine::run(&job, plan()?, &self.submission(), name).map(Some);
            }
            (Engine::Local, true) => describe_job(&job, &plan()?)?,
            (Engine::Hadoop, true) => engine::describe(&job, plan()?, &self.submission())?,
        };
        Output::open(&Default::default())?.write(description.as_bytes())?;
        Ok(None)
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn has_output_dir(&self) -> bool {
        self.result.directory.output_dir.is_some()
    }
}
