//! The interface of a command's work, and what that work is given.

use mrtools_io::{Order, Output, ReadPlan, Reader, Resources, Sink, through_pipe};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result, Text, show};

use crate::context::JobContext;
use crate::input_checks::InputChecks;
use crate::status::ActivityGuard;
use crate::tasks::TaskKind;

/// The work between a job's input and its output.
///
/// A command names only the stages that it can run, so the linker leaves the others out of it.
pub trait Stage {
    /// Reads the context's input and writes its output. Returns the stage's statistics, without
    /// those of the context's reader.
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats>;

    /// Returns the order in which the reader must provide the input.
    fn input_order(&self) -> Order {
        Order::Kept
    }

    /// Whether the input streams into a program, which may exit before the input ends.
    fn may_stop_reading(&self) -> bool {
        false
    }
}

/// How much of a job's input a stage sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputScope {
    /// The whole input.
    Whole,
    /// One split. The checks of the input wait until all splits are counted.
    Split,
}

/// What a stage runs with: its reader, output, resources and header settings.
#[derive(Clone, Copy)]
pub struct StageContext<'a, 'r> {
    pub(crate) reader: &'a Reader<'r>,
    pub(crate) output: &'a dyn Sink,
    pub(crate) job: &'a JobContext<'a>,
    pub(crate) resources: &'a Resources,
    pub(crate) bad_file: Option<&'a dyn Sink>,
    /// The header of the job's first input, for when the reader covers only a later input.
    pub(crate) header: Option<&'a Header>,
    pub(crate) expects_header: bool,
    pub(crate) writes_header: bool,
    pub(crate) scope: InputScope,
    pub(crate) checks: InputChecks,
}

/// Describes the text that tasks or a program pass to the next step.
pub(crate) struct IntermediateStream<'a> {
    /// The stream's name in messages.
    pub name: &'a str,
    pub plan: ReadPlan,
    pub header: Option<&'a Header>,
}

impl<'a> StageContext<'a, '_> {
    /// Returns the header of the job's first input, reading it if necessary.
    pub(crate) fn first_header(&self) -> Result<Option<&'a Header>> {
        self.header.map_or_else(|| self.reader.first_header(), |header| Ok(Some(header)))
    }

    /// Returns the header line with its terminator, or an empty text if this stage writes no
    /// header.
    pub(crate) fn header_text(&self, header: Option<&Header>) -> Text {
        let mut text = Text::default();
        if let Some(header) = header.filter(|_| self.writes_header) {
            text.extend(&header.line);
            text.end_line();
        }
        text
    }

    pub(crate) fn write_header(&self, header: Option<&Header>) -> Result<()> {
        self.output.write(&self.header_text(header))
    }

    /// Returns the output directory, if each of several partitions gets a part file in it.
    pub(crate) fn part_files(&self, partitions: usize) -> Option<&'a Output> {
        Some(self.job.output).filter(|output| partitions > 1 && output.directory().is_some())
    }

    /// Records the start of a built-in step in the job's status. Returns `None` for a split, where
    /// the step is only part of a task.
    pub(crate) fn begin(&self, kind: TaskKind, name: &str) -> Option<ActivityGuard<'a>> {
        let subject = || show::counted(self.resources.budget.threads as u64, "thread");
        (self.scope == InputScope::Whole).then(|| self.job.status.begin(kind, name, subject()))
    }

    /// Runs the checks of the whole input, after it has been read; does nothing for a split.
    /// `stats` holds what was counted outside the reader.
    pub(crate) fn check_input(&self, stats: &Stats) -> Result<()> {
        if self.scope == InputScope::Split {
            return Ok(());
        }
        let mut all = stats.clone();
        self.reader.report(&mut all);
        self.checks.check(&all)
    }

    /// Runs two steps at once, joined by a pipe: `first` reads this stage's input, and `second`
    /// writes this stage's output. It is for steps whose output is text anyway, such as programs.
    pub(crate) fn chain(
        &self,
        stream: IntermediateStream<'_>,
        first: impl FnOnce(&StageContext<'_, '_>) -> Result<Stats> + Send,
        second: impl FnOnce(&StageContext<'_, '_>) -> Result<Stats>,
    ) -> Result<Stats> {
        let produce = |output: &dyn Sink, resources: &Resources| {
            let context = StageContext { output, resources, writes_header: false, ..*self };
            let stats = first(&context)?;
            context.check_input(&stats)?;
            Ok(stats)
        };
        let (mut stats, consumed) =
            through_pipe(self.resources, stream.name, produce, |input, resources| {
                let inputs = [input.named_by(stream.header)];
                let reader =
                    Reader::new(&inputs, &stream.plan, Order::Kept, self.bad_file, resources);
                let checks = InputChecks { fail_empty: false, ..self.checks };
                let context =
                    StageContext { reader: &reader, resources, header: None, checks, ..*self };
                let mut stats = second(&context)?;
                stats.add_if_any(Counter::BadRecords, reader.counts().bad);
                Ok(stats)
            })?;
        stats.merge(&consumed);
        Ok(stats)
    }
}
