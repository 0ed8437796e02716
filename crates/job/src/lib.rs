//! Connects stages to inputs and outputs. A [`Job`] is the work of one command.
//!
//! Built-in stages take blocks from one reader, on all threads. Users' programs, and splits whose
//! results are cached, run as [`tasks`]. Combiner and reducer programs get their records through a
//! [`shuffle`].

pub mod shuffle;
pub mod tasks;

mod cache;
mod csv_check;
mod dry_run;
mod flow;
mod job_status;
mod join;
mod merge;
mod page;
mod part_writer;
mod partition;
mod parts;
mod present;
mod report;
mod setup;
mod sort;
mod split;
mod stage_context;
mod stages;

use std::path::PathBuf;

use mrtools_io::{
    BadLines, Exclusions, Input, Order, ReadPlan, Reader, Resources, Sink, read_splits,
};
use mrtools_record::{Header, Result};

pub use cache::CacheSpec;
pub use flow::{End, Flow, Grouping, Splitting};
pub use job_status::JobStatus;
pub use partition::{Partitioner, java_hash, partition_of};
pub use report::{BAD_RECORDS, Report};
pub use setup::{JobContext, JobSetup};
pub use stage_context::InputScope;
use stage_context::{StageContext, check_columns};
pub use stages::{Division, Format, SortMode, Sorting, Stages, View};

/// The description of one command's work: its stages, inputs and outputs.
#[derive(Clone, Debug)]
pub struct Job {
    /// The stages to run.
    pub stages: Stages,
    /// Files and directories to read. If empty, standard input is read.
    pub inputs: Vec<PathBuf>,
    /// The files to skip, whether named in `inputs` or found in its directories.
    pub exclusions: Exclusions,
    /// Whether the inputs list file ranges to read, instead of holding the data.
    pub inputs_list_splits: bool,
    /// How to read the input's lines.
    pub reading: ReadPlan,
    /// Whether input without a record is an error.
    pub fail_empty: bool,
    /// Whether the result starts with a header.
    pub writes_header: bool,
    /// The job's outputs and resources.
    pub setup: JobSetup,
}

impl Job {
    /// Runs the job under the name `command`. No file is published unless the whole job succeeds.
    pub fn run(&self, command: &str) -> Result<Report> {
        self.setup.run(command, &self.inputs, |context| {
            let inputs = self.list_inputs(context)?;
            let mut resources = context.resources.share(1.0, context.resources.budget.threads);
            resources.budget.fit_to(inputs.iter().map(Input::size));
            let context = context.with(&resources);
            let work =
                |sink: &dyn Sink| self.run_on(&context, &inputs, InputScope::Whole, None, sink);
            // A trace or a running result needs the terminal, so no progress line is shown.
            let is_quiet = self.stages.is_traced() || self.stages.is_live();
            let mut report =
                if is_quiet { work(context.output) } else { context.with_progress(&inputs, work) }?;
            report.count_unfinished_lines(&inputs);
            Ok(report)
        })
    }

    /// Runs the stages on `inputs` and writes to `output`. If `header` is given, it is used instead
    /// of the first input's header.
    pub fn run_on(
        &self,
        context: &JobContext<'_>,
        inputs: &[Input],
        scope: InputScope,
        header: Option<&Header>,
        output: &dyn Sink,
    ) -> Result<Report> {
        let resources = context.resources;
        // With its own `Resources`, the reader can be halted when a program exits early, without
        // halting the job.
        let stoppable = self.stages.streams_into_program().then(|| resources.share(1.0, 1));
        let reading = stoppable.as_ref().unwrap_or(resources);
        let bad_file = context.bad_file.map(|file| file as &dyn Sink);
        let reader = Reader::new(inputs, &self.reading, self.stages.order(), bad_file, reading);
        let stage = StageContext {
            reader: &reader,
            output,
            context,
            resources,
            bad_file,
            header,
            expects_header: self.reading.has_header,
            writes_header: self.writes_header,
            scope,
            rules: stage_context::InputChecks {
                bad: self.reading.bad,
                fail_empty: self.fail_empty,
            },
        };
        let mut report = Report::default();
        match &self.stages {
            Stages::Lines { offsets } => split::lines(&stage, *offsets),
            Stages::Ranges(size) => split::ranges(&stage, *size),
            Stages::Parts(division) => parts::into_files(&stage, *division),
            Stages::PartPrograms { division, program, retries } => {
                parts::into_programs(&stage, *division, program, *retries, &mut report)
            }
            Stages::Sort(sorting) => sort::sort(&stage, sorting, &mut report),
            Stages::Join { kind, key_fields } => {
                join::join(&stage, *kind, *key_fields, &mut report)
            }
            Stages::Flow(flow) => flow.run(&stage, &mut report),
        }?;
        reader.report(&mut report.counters);
        if scope == InputScope::Whole {
            self.check(&report)?;
        }
        Ok(report)
    }

    /// Runs the checks that need the counters of the whole input, such as `--max-bad`.
    pub fn check(&self, report: &Report) -> Result<()> {
        stage_context::InputChecks { bad: self.reading.bad, fail_empty: self.fail_empty }
            .check(&report.counters)
    }

    /// Returns the inputs to read, and records them in the job's status.
    pub fn list_inputs(&self, context: &JobContext<'_>) -> Result<Vec<Input>> {
        let mut arguments = self.inputs.clone();
        if let Stages::Join { .. } = self.stages {
            // The sort is stable, so a key's right records then reach the joiner first.
            arguments.reverse();
        }
        let inputs = self
            .follow_splits(context.list_inputs(&arguments, &self.exclusions)?, context.resources)?;
        context.job_status.note_inputs(&inputs);
        context.bad_file.map_or(Ok(()), |file| file.open_to_readers(&inputs))?;
        Ok(inputs)
    }

    /// If `inputs` are lists of file ranges, reads them and returns the ranges as inputs. Otherwise
    /// returns `inputs` unchanged.
    fn follow_splits(&self, inputs: Vec<Input>, resources: &Resources) -> Result<Vec<Input>> {
        if !self.inputs_list_splits {
            return Ok(inputs);
        }
        let plan = ReadPlan { bad: BadLines::Fail, ..self.reading.for_records() };
        let splits = read_splits(&Reader::new(&inputs, &plan, Order::Kept, None, resources))?;
        self.setup
            .check_apart_from(&Vec::from_iter(splits.iter().map(|split| split.path.clone())))?;
        Ok(splits)
    }
}
