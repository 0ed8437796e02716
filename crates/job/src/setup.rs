//! Opens a job's outputs, publishes them only if it succeeds, and sets up progress reporting.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use mrtools_io::{
    Destination, Exclusions, Input, Output, Progress, ProgressForm, ResourcePlan, Resources, Sink,
    SpillDirectory, list_inputs, names_input,
};
use mrtools_record::counters::FILE_OUTPUT;
use mrtools_record::{Error, Result, fail, show};

use crate::{JobStatus, Report, page};

/// A job's outputs and resources.
#[derive(Clone, Debug)]
pub struct JobSetup {
    /// Where the result goes.
    pub output: Destination,
    /// Where the bad lines go.
    pub bad_file: Option<Destination>,
    /// Where the counters go, as JSON.
    pub stats_file: Option<Destination>,
    /// Where the HTML page of `--report` goes.
    pub page: Option<Destination>,
    /// The job's name, if the user gave one.
    pub name: Option<String>,
    /// What its progress line shows.
    pub progress: ProgressForm,
    /// Threads, memory and disk.
    pub resources: ResourcePlan,
}

/// The open outputs, resources and status of a running job, made from a [`JobSetup`].
#[derive(Clone, Copy)]
pub struct JobContext<'a> {
    /// Where the result goes.
    pub output: &'a Output,
    /// Threads, memory and disk.
    pub resources: &'a Resources,
    /// The job's status so far.
    pub job_status: &'a JobStatus,
    pub(crate) bad_file: Option<&'a Output>,
    /// The outputs besides the result.
    pub(crate) others: &'a [&'a Output],
    pub(crate) progress: ProgressForm,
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
        work: impl FnOnce(&JobContext<'_>) -> Result<Report>,
    ) -> Result<Report> {
        self.check_apart_from(arguments)?;
        self.check_outputs_differ()?;

        let resources = Resources::new(self.resources.clone());
        // Check only 1000 entries, so that a crowded /tmp does not slow every start. A run that
        // creates a spill directory checks them all.
        SpillDirectory::clear_leftovers(&resources, 1000);
        let name = self.name.as_deref().unwrap_or(command);
        let job_status = Arc::new(JobStatus::new(name, self.page.is_some(), &resources));
        match &self.page {
            None => self.publish(&resources, &job_status, None, work),
            Some(destination) => {
                page::with_report_page(destination, &job_status, self.progress, |page| {
                    self.publish(&resources, &job_status, Some(page), work)
                })
            }
        }
    }

    /// Fails if an output other than the result would replace one of these inputs.
    pub(crate) fn check_apart_from(&self, arguments: &[PathBuf]) -> Result<()> {
        for destination in [&self.bad_file, &self.stats_file, &self.page] {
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
            ("--report", self.page.as_ref()),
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
        job_status: &JobStatus,
        page: Option<&Output>,
        work: impl FnOnce(&JobContext<'_>) -> Result<Report>,
    ) -> Result<Report> {
        let started = Instant::now();
        let output = Output::open_for(&self.output, resources.budget.compressors())?;
        output.watch_for_kill();
        let work = || {
            let bad_file = self.bad_file.as_ref().map(Output::open_private).transpose()?;
            let stats_file = self.stats_file.as_ref().map(Output::open).transpose()?;
            let report = work(&JobContext {
                output: &output,
                resources,
                job_status,
                bad_file: bad_file.as_ref(),
                others: &Vec::from_iter(bad_file.iter().chain(&stats_file).chain(page)),
                progress: self.progress,
            })?;
            Ok((report, bad_file, stats_file))
        };
        let (mut report, bad_file, stats_file) =
            work().inspect_err(|error: &Error| output.abort(&error.to_string()))?;

        let output = output.finish_output()?;
        report.counters.add(FILE_OUTPUT, "Bytes Written", output.written);
        report.finalize(started.elapsed());
        if let Some(stats_file) = &stats_file {
            stats_file.write(report.json().as_bytes())?;
        }
        // Publish the result last, so that once it exists, so does the file of skipped lines.
        let others = bad_file
            .into_iter()
            .chain(stats_file)
            .map(Output::finish_output)
            .collect::<Result<Vec<_>>>()?;
        others.into_iter().chain([output]).try_for_each(|finished| finished.publish())?;
        Ok(report)
    }
}

impl<'a> JobContext<'a> {
    /// Returns a copy of this context that uses `resources`.
    pub fn with(&self, resources: &'a Resources) -> JobContext<'a> {
        JobContext { resources, ..*self }
    }
    /// Lists the files that `arguments` name, leaving out the job's own outputs.
    pub fn list_inputs(
        &self,
        arguments: &[PathBuf],
        exclusions: &Exclusions,
    ) -> Result<Vec<Input>> {
        let _same_page = self.job_status.page.lock();
        let own_files = Vec::from_iter(
            self.others.iter().chain([&self.output]).flat_map(|output| output.own_files()),
        );
        list_inputs(arguments, exclusions, &own_files, self.resources)
    }

    /// Runs `work` while showing a progress line. `work` must write the result to the sink that it
    /// is given.
    pub fn with_progress<T>(&self, inputs: &[Input], work: impl FnOnce(&dyn Sink) -> T) -> T {
        let name = show::visible(self.job_status.name().as_bytes());
        Progress::around(&name, self.progress, inputs, &self.resources.meters, self.output, work)
    }
}
