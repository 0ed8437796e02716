//! Opens a job's outputs, publishes them only if it succeeds, and sets up progress reporting.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use mrtools_io::{
    Destination, Output, ProgressForm, ResourcePlan, Resources, Sink, SpillDirectory, names_input,
};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Error, Result, fail, show};

use crate::context::JobContext;
use crate::page::ReportPage;
use crate::report::Report;
use crate::status::JobStatus;

/// A job's outputs and resources.
#[derive(Clone, Debug)]
pub struct JobSetup {
    /// Where the result goes.
    pub output: Destination,
    /// Where the bad lines go.
    pub bad_file: Option<Destination>,
    /// Where the counters go, as JSON.
    pub stats_file: Option<Destination>,
    /// The HTML page of `--report`.
    pub page: Option<ReportPage>,
    /// The job's name, if the user gave one.
    pub name: Option<String>,
    /// What its progress line shows.
    pub progress: ProgressForm,
    /// Threads, memory and disk.
    pub resources: ResourcePlan,
}

impl JobSetup {
    /// Returns a setup that writes only the result, with default resources.
    pub fn new(output: Destination) -> JobSetup {
        JobSetup {
            output,
            bad_file: None,
            stats_file: None,
            page: None,
            name: None,
            progress: ProgressForm::Bytes,
            resources: ResourcePlan::default(),
        }
    }

    /// Opens the outputs, runs `work`, and publishes them if it succeeds. `command` is the job's
    /// default name, and `arguments` are its input paths.
    pub fn run(
        &self,
        command: &str,
        arguments: &[PathBuf],
        work: impl FnOnce(&JobContext<'_>) -> Result<Stats>,
    ) -> Result<Report> {
        self.check_apart_from(arguments)?;
        self.check_outputs_differ()?;

        let resources = Resources::new(self.resources.clone());
        // Check only 1000 entries, so that a crowded /tmp does not slow every start. A run that
        // creates a spill directory checks them all.
        SpillDirectory::clear_leftovers(&resources, 1000);
        let name = self.name.as_deref().unwrap_or(command);
        let status = Arc::new(JobStatus::new(name, self.page.is_some(), &resources));
        match &self.page {
            None => self.publish(&resources, &status, None, work),
            Some(page) => page.keep_updated(&status, self.progress, |page| {
                self.publish(&resources, &status, Some(page), work)
            }),
        }
    }

    /// Fails if an output other than the result would replace one of these inputs.
    pub(crate) fn check_apart_from(&self, arguments: &[PathBuf]) -> Result<()> {
        for destination in
            [self.bad_file.as_ref(), self.stats_file.as_ref(), self.page_destination()]
        {
            if let Some(Destination::File(path)) = destination
                && names_input(arguments, path)
            {
                fail!(
                    "{} is an input, which --bad-file, --stats-json or --report would overwrite",
                    show::path(path)
                );
            }
        }
        Ok(())
    }

    fn page_destination(&self) -> Option<&Destination> {
        self.page.as_ref().map(|page| &page.destination)
    }

    /// Fails if one output would replace another.
    fn check_outputs_differ(&self) -> Result<()> {
        let result = match self.output {
            Destination::Stdout => "standard output",
            Destination::File(_) => "-o",
            Destination::Directory { .. } => "--output-dir",
        };
        let outputs = [
            (result, Some(&self.output)),
            ("--bad-file", self.bad_file.as_ref()),
            ("--stats-json", self.stats_file.as_ref()),
            ("--report", self.page_destination()),
        ];
        let given = outputs.iter().filter_map(|&(flag, output)| Some((flag, output?)));
        for [(flag, one), (other_flag, other)] in given.array_combinations() {
            if one.replaces(other) || other.replaces(one) {
                fail!("{flag} and {other_flag} would write to the same place; give each its own");
            }
        }
        Ok(())
    }

    /// Opens the result, bad-line and statistics files, runs `work`, and then publishes them.
    fn publish(
        &self,
        resources: &Resources,
        status: &JobStatus,
        page: Option<&Output>,
        work: impl FnOnce(&JobContext<'_>) -> Result<Stats>,
    ) -> Result<Report> {
        let started = Instant::now();
        let output = Output::open_for(&self.output, resources.budget.compressors())?;
        output.watch_for_kill();
        let work = || {
            let bad_file = self.bad_file.as_ref().map(Output::open_private).transpose()?;
            let stats_file = self.stats_file.as_ref().map(Output::open).transpose()?;
            let stats = work(&JobContext {
                output: &output,
                resources,
                status,
                bad_file: bad_file.as_ref(),
                others: &Vec::from_iter(bad_file.iter().chain(&stats_file).chain(page)),
                progress: self.progress,
            })?;
            Ok((stats, bad_file, stats_file))
        };
        let (mut stats, bad_file, stats_file) =
            work().inspect_err(|error: &Error| output.abort(&error.to_string()))?;

        let output = output.finish()?;
        stats.add(Counter::BytesWritten, output.written);
        let report = Report::new(stats, status.take_warnings(), started.elapsed());
        if let Some(stats_file) = &stats_file {
            stats_file.write(report.json().as_bytes())?;
        }
        // Publish the result last, so that once it exists, so does the file of skipped lines.
        let others = bad_file
            .into_iter()
            .chain(stats_file)
            .map(Output::finish)
            .collect::<Result<Vec<_>>>()?;
        others.into_iter().chain([output]).try_for_each(|finished| finished.publish())?;
        Ok(report)
    }
}
