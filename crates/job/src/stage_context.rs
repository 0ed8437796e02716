//! The context that a stage runs in, and the chaining of two stages through a pipe.

use mrtools_io::{BadLines, Block, Order, ReadPlan, Reader, Resources, Sink, through_pipe};
use mrtools_record::counters::{Counters, LINES, VALUES};
use mrtools_record::{Header, Result, Span, Text, fail, marks, show};

use crate::job_status::ActivityGuard;
use crate::report::{BAD_RECORDS, bad_lines};
use crate::tasks::Kind;
use crate::{JobContext, Report};

/// How much of a job's input a stage sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputScope {
    /// The whole input.
    Whole,
    /// One split. Any combining counts as part of the reducer's work, and the input checks are
    /// deferred until all splits are counted.
    Split,
}

/// The requirements on the input as a whole: how many lines may be bad, and whether it may be
/// empty.
#[derive(Clone, Copy)]
pub struct InputChecks {
    pub bad: BadLines,
    pub fail_empty: bool,
}

impl InputChecks {
    /// Fails if the counters of the whole input break a rule, or fail the mapper's or the ops'
    /// checks.
    pub fn check(self, counters: &Counters) -> Result<()> {
        let bad = bad_lines(counters);
        if let BadLines::Skip(most) = self.bad
            && bad > most
        {
            fail!("the input has {bad} bad lines, which is more than --max-bad {most} allows");
        }
        let good = counters.get(LINES, "Filtered lines") + counters.get(LINES, "Used lines");
        let records = good.saturating_sub(mrtools_map::lines_without_record(counters));
        if self.fail_empty && records == 0 {
            let cause = if good > 0 { ": none of its lines is a match" } else { "" };
            fail!("the input holds no record{cause} (--fail-empty)");
        }
        if self.bad == BadLines::SKIP_ALL && bad > 0 && good == 0 {
            fail!(
                "every line of the input is bad ({} in all). Run without skipping to see why, or allow it with --max-bad {bad}",
                show::counted(bad, "bad line")
            );
        }
        mrtools_map::check_names(counters)?;
        mrtools_aggregate::check_fields(counters)
    }
}

/// Everything a stage needs to run: its reader, output, resources and header settings.
#[derive(Clone, Copy)]
pub struct StageContext<'a, 'r> {
    pub reader: &'a Reader<'r>,
    pub output: &'a dyn Sink,
    pub context: &'a JobContext<'a>,
    pub resources: &'a Resources,
    pub bad_file: Option<&'a dyn Sink>,
    /// The header of the job's first input, for when the reader covers only a later input.
    pub header: Option<&'a Header>,
    pub expects_header: bool,
    pub writes_header: bool,
    pub scope: InputScope,
    pub rules: InputChecks,
}

/// Describes the records that one step passes to the next through a pipe.
pub struct IntermediateStream<'a> {
    /// The stream's name in messages.
    pub name: &'a str,
    pub plan: ReadPlan,
    pub header: Option<&'a Header>,
}

impl<'a> StageContext<'a, '_> {
    /// Returns one worker per thread, each created by `make`.
    pub fn workers<W>(&self, make: impl FnMut() -> W) -> Vec<W> {
        std::iter::repeat_with(make).take(self.resources.budget.threads).collect()
    }

    /// Returns the header of the job's first input, reading it if necessary.
    pub fn first_header(&self) -> Result<Option<&'a Header>> {
        self.header.map_or_else(|| self.reader.first_header(), |header| Ok(Some(header)))
    }

    /// Returns the header line with its terminator, or an empty text if this stage writes no
    /// header.
    pub fn header_text(&self, header: Option<&Header>) -> Text {
        let mut text = Text::default();
        if let Some(header) = header.filter(|_| self.writes_header) {
            text.extend(&header.line);
            text.end_line();
        }
        text
    }

    pub fn write_header(&self, header: Option<&Header>) -> Result<()> {
        self.output.write(&self.header_text(header))
    }

    /// Records the start of a built-in step in the job's status. Returns `None` for a split, where
    /// the step is only part of a task.
    pub fn begin(&self, kind: Kind, name: &str) -> Option<ActivityGuard<'a>> {
        let subject = || show::counted(self.resources.budget.threads as u64, "thread");
        (self.scope == InputScope::Whole)
            .then(|| self.context.job_status.begin(kind, name, subject()))
    }

    /// Checks the rules after the input has been read; does nothing for a split. `counters` holds
    /// the counts made outside this reader, such as by tasks.
    pub fn check_input(&self, counters: &Counters) -> Result<()> {
        let mut all = counters.clone();
        self.reader.report(&mut all);
        if self.scope == InputScope::Whole { self.rules.check(&all) } else { Ok(()) }
    }

    /// Runs two steps concurrently, joined by a pipe: `first` reads this stage's input, and
    /// `second` writes this stage's output. Returns both reports.
    pub fn chain(
        &self,
        intermediate: IntermediateStream<'_>,
        first: impl FnOnce(&StageContext<'_, '_>, &mut Report) -> Result<()> + Send,
        second: impl FnOnce(&StageContext<'_, '_>, &mut Report) -> Result<()>,
    ) -> Result<(Report, Report)> {
        let produce = |output: &dyn Sink, resources: &Resources| {
            let stage = StageContext { output, resources, writes_header: false, ..*self };
            let mut report = Report::default();
            first(&stage, &mut report)?;
            stage.check_input(&report.counters).map(|()| report)
        };
        through_pipe(self.resources, intermediate.name, produce, |input, resources| {
            let inputs = [input.named_by(intermediate.header)];
            let reader =
                Reader::new(&inputs, &intermediate.plan, Order::Kept, self.bad_file, resources);
            let rules = InputChecks { fail_empty: false, ..self.rules };
            let stage = StageContext { reader: &reader, resources, header: None, rules, ..*self };
            let mut report = Report::default();
            second(&stage, &mut report)?;
            if reader.counts().bad > 0 {
                report.counters.add(VALUES, BAD_RECORDS, reader.counts().bad);
            }
            Ok(report)
        })
    }
}

/// Fails if the columns of the block's input are not in the same positions as in `first`. Stages
/// that pass whole lines on need this check.
pub fn check_columns(block: &Block<'_>, first: Option<&Header>) -> Result<()> {
    match block.input().header().zip(first).filter(|(header, first)| header.line != first.line) {
        Some((header, first)) => header
            .check_in_place(first, 1..=first.names.len())
            .or_else(|why| fail!("{}: {why}", block.input().name())),
        None => Ok(()),
    }
}

/// Returns the lines of a block to send to a program. Skips empty lines, and rejects partial
/// results as bad lines.
pub fn lines_for_program(block: &mut Block<'_>, first: Option<&Header>) -> Result<Vec<Span>> {
    check_columns(block, first)?;
    let mut lines = block.lines.spans.clone();
    if block.lines.has_control {
        for (index, line) in lines.iter_mut().enumerate() {
            if marks::is_partial(&block.text[*line]) {
                block.reject(index, marks::PARTIAL_AS_TEXT)?;
                *line = Span::ABSENT;
            }
        }
    }
    if block.lines.has_control || block.lines.empty > 0 {
        lines.retain(|line| !line.is_empty());
    }
    block.counts.blank += block.lines.empty as u64;
    block.counts.used += lines.len() as u64;
    Ok(lines)
}

/// Writes the given lines of a block with a single write.
pub fn write_lines(block: &Block<'_>, lines: &[Span], output: &dyn Sink) -> Result<()> {
    if let Some(all) = block.verbatim().filter(|_| lines.len() == block.lines.spans.len()) {
        return output.write(all);
    }
    let mut text = Text::default();
    for &line in lines {
        text.extend_from(block.text, line);
        text.end_line();
    }
    output.write(&text)
}
