//! A job: the inputs and outputs of one command, around the stage that does its work.

use std::path::PathBuf;

use mrtools_io::{
    BadLines, Exclusions, Input, Order, ReadPlan, Reader, Resources, Sink, read_splits,
};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result};

use crate::context::JobContext;
use crate::input_checks::InputChecks;
use crate::report::Report;
use crate::setup::JobSetup;
use crate::stage::{InputScope, Stage, StageContext};

/// What a command reads and where it writes.
#[derive(Clone, Debug)]
pub struct Job {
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
    /// Whether a progress line may be shown. A trace or a running result needs the terminal itself.
    pub shows_progress: bool,
    /// The job's outputs and resources.
    pub setup: JobSetup,
}

impl Job {
    /// Runs the stage that `compile` returns, under the name `command`. No file is published unless
    /// the whole job succeeds.
    ///
    /// The outputs are opened first, so that a report page or the reader of a FIFO also learns of a
    /// mistake in the stage.
    pub fn run(
        &self,
        command: &str,
        compile: impl FnOnce() -> Result<Box<dyn Stage>>,
    ) -> Result<Report> {
        self.setup.run(command, &self.inputs, |context| {
            let stage = compile()?;
            let inputs = self.list_inputs(context)?;
            let mut resources = context.resources.share(1.0, context.resources.budget.threads);
            resources.budget.fit_to(inputs.iter().map(Input::size));
            let context = context.with(&resources);
            let work = |output: &dyn Sink| {
                self.run_on(&*stage, &context, &inputs, InputScope::Whole, None, output)
            };
            let mut stats = if self.shows_progress {
                context.with_progress(&inputs, work)?
            } else {
                work(context.output)?
            };
            count_unfinished_lines(&inputs, &mut stats);
            Ok(stats)
        })
    }

    /// Runs `stage` on `inputs` and writes to `output`. If `header` is given, it is used instead of
    /// the first input's header.
    pub fn run_on(
        &self,
        stage: &dyn Stage,
        context: &JobContext<'_>,
        inputs: &[Input],
        scope: InputScope,
        header: Option<&Header>,
        output: &dyn Sink,
    ) -> Result<Stats> {
        let resources = context.resources;
        // With its own `Resources`, the reader can be cancelled without cancelling the job.
        let stoppable = stage.may_stop_reading().then(|| resources.share(1.0, 1));
        let reading = stoppable.as_ref().unwrap_or(resources);
        let bad_file = context.bad_file.map(|file| file as &dyn Sink);
        let reader = Reader::new(inputs, &self.reading, stage.input_order(), bad_file, reading);
        let context = StageContext {
            reader: &reader,
            output,
            job: context,
            resources,
            bad_file,
            header,
            expects_header: self.reading.has_header,
            writes_header: self.writes_header,
            scope,
            checks: self.input_checks(),
        };
        let mut stats = stage.run(&context)?;
        context.check_input(&stats)?;
        reader.report(&mut stats);
        Ok(stats)
    }

    /// Runs the checks that need the statistics of the whole input, such as `--max-bad`.
    pub fn check(&self, stats: &Stats) -> Result<()> {
        self.input_checks().check(stats)
    }

    fn input_checks(&self) -> InputChecks {
        InputChecks { bad: self.reading.bad, fail_empty: self.fail_empty }
    }

    /// Returns the inputs to read, and records them in the job's status.
    fn list_inputs(&self, context: &JobContext<'_>) -> Result<Vec<Input>> {
        let listed = context.list_inputs(&self.inputs, &self.exclusions)?;
        let inputs = self.follow_splits(listed, context.resources)?;
        context.status.note_inputs(&inputs);
        context.bad_file.map_or(Ok(()), |file| file.open_to_readers(&inputs))?;
        Ok(inputs)
    }

    /// If `inputs` are lists of file ranges, reads them and returns the ranges as inputs. Otherwise
    /// returns `inputs` unchanged.
    pub(crate) fn follow_splits(
        &self,
        inputs: Vec<Input>,
        resources: &Resources,
    ) -> Result<Vec<Input>> {
        if !self.inputs_list_splits {
            return Ok(inputs);
        }
        let plan = ReadPlan { bad: BadLines::Fail, ..self.reading.for_records() };
        let splits = read_splits(&Reader::new(&inputs, &plan, Order::Kept, None, resources))?;
        let paths = Vec::from_iter(splits.iter().map(|split| split.path.clone()));
        self.setup.check_apart_from(&paths)?;
        Ok(splits)
    }
}

/// Counts the last lines that were left out of `inputs` because they were still being written.
pub fn count_unfinished_lines<'a>(inputs: impl IntoIterator<Item = &'a Input>, stats: &mut Stats) {
    let count = inputs.into_iter().filter(|input| input.has_unfinished_line()).count();
    stats.add_if_any(Counter::UnfinishedLines, count as u64);
}
