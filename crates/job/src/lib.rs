//! Stages wired to inputs and outputs: a [`Job`] is what one command does.

mod aggregation;
mod join;
mod map;
mod parts;
mod present;
mod report;
mod sort;
mod split;
mod stages;

use std::path::PathBuf;
use std::time::Instant;

use mrtools_io::{
    BadLines, Block, Destination, Input, Order, Output, Progress, ReadPlan, Reader, ResourcePlan,
    Resources, Sink, list_inputs, read_splits,
};
use mrtools_record::counters::FILE_OUTPUT;
use mrtools_record::{Dialect, Error, Header, Result, Text, fail};

pub use report::Report;
pub use stages::{Aggregation, Division, Feed, Format, SortMode, Sorting, Stages, View};

/// What every command is told.
#[derive(Clone, Debug)]
pub struct Job {
    /// The work.
    pub stages: Stages,
    /// Files and directories to read. None means standard input.
    pub inputs: Vec<PathBuf>,
    /// Whether they hold not the lines themselves but a list of ranges to read.
    pub inputs_list_splits: bool,
    /// How to treat their lines.
    pub reading: ReadPlan,
    /// Where the result goes.
    pub output: Destination,
    /// Whether it starts with a header.
    pub writes_header: bool,
    /// Where the bad lines go.
    pub bad_file: Option<Destination>,
    /// Where the counters go, as JSON.
    pub stats_file: Option<Destination>,
    /// Threads, memory and disk.
    pub resources: ResourcePlan,
}

impl Job {
    /// Runs the job, under `name` in any progress bar. No file is published unless all succeeds.
    pub fn run(&self, name: &str) -> Result<Report> {
        let started = Instant::now();
        let output = Output::open(&self.output)?;
        let open =
            |destination: &Option<Destination>| destination.as_ref().map(Output::open).transpose();
        let work = || {
            let (bad_file, stats_file) = (open(&self.bad_file)?, open(&self.stats_file)?);
            let report = self.run_stages(name, &output, bad_file.as_ref(), stats_file.as_ref())?;
            Ok((report, bad_file, stats_file))
        };
        let (mut report, bad_file, stats_file) =
            work().inspect_err(|error: &Error| output.abort(&error.to_string()))?;

        let output = output.seal()?;
        report.counters.add(FILE_OUTPUT, "Bytes Written", output.written);
        report.elapsed = started.elapsed();
        if let Some(stats_file) = &stats_file {
            stats_file.write(report.json().as_bytes())?;
        }
        // The result comes last: once it is there, so are the lines that it leaves out.
        let others =
            bad_file.into_iter().chain(stats_file).map(Output::seal).collect::<Result<Vec<_>>>()?;
        others.into_iter().chain([output]).try_for_each(|sealed| sealed.publish())?;
        Ok(report)
    }

    fn run_stages(
        &self,
        name: &str,
        output: &Output,
        bad_file: Option<&Output>,
        stats_file: Option<&Output>,
    ) -> Result<Report> {
        // One thread keeps a trace in order.
        let threads = if self.stages.is_traced() { Some(1) } else { self.resources.threads };
        let mut resources = Resources::new(ResourcePlan { threads, ..self.resources.clone() });
        let own_files: Vec<_> = [Some(output), bad_file, stats_file]
            .into_iter()
            .flatten()
            .flat_map(Output::own_files)
            .collect();
        let inputs = self.list_inputs(&own_files, &resources)?;
        resources.fit_to(&inputs);
        let replaced: Vec<_> =
            bad_file.into_iter().chain(stats_file).flat_map(Output::own_files).collect();
        if let Some(input) =
            inputs.iter().find(|input| !replaced.is_empty() && input.is_among(&replaced))
        {
            fail!(
                "{} is an input, which --bad-file and --stats-json would overwrite",
                input.name()
            );
        }
        let bad_file = bad_file.map(|file| file as &dyn Sink);
        let reader = Reader::new(&inputs, &self.reading, self.stages.order(), bad_file, &resources);

        let mut report = Report::default();
        let mut work = |sink: &dyn Sink| {
            let run = Run {
                reader: &reader,
                output: sink,
                destination: output,
                resources: &resources,
                writes_header: self.writes_header,
            };
            match &self.stages {
                Stages::Lines { offsets } => split::lines(&run, *offsets),
                Stages::Ranges(size) => split::ranges(&run, *size),
                Stages::Parts(division) => parts::divide(&run, *division),
                Stages::Map(map) => map::map(&run, map, &mut report),
                Stages::Sort(sorting) => sort::sort(&run, sorting, &mut report),
                Stages::Join { kind, key_fields } => {
                    join::join(&run, *kind, *key_fields, &mut report)
                }
                Stages::Aggregate(aggregation) => {
                    aggregation::aggregate(&run, aggregation, &mut report)
                }
            }
        };
        // A trace or a running result has the terminal to itself.
        if self.stages.is_traced() || self.stages.is_live() {
            work(output)
        } else {
            Progress::around(name, &reader, output, work)
        }?;
        reader.report(&mut report.counters);
        Ok(report)
    }

    fn list_inputs(&self, own_files: &[(u64, u64)], resources: &Resources) -> Result<Vec<Input>> {
        let mut arguments = self.inputs.clone();
        if let Stages::Join { .. } = self.stages {
            // The sort is stable, so a key's right records then reach the joiner first.
            arguments.reverse();
        }
        let inputs = list_inputs(&arguments, own_files)?;
        if !self.inputs_list_splits {
            return Ok(inputs);
        }
        let plan = ReadPlan {
            bad: BadLines::Fail,
            fail_empty: false,
            dialect: Dialect::Whole,
            skip_lines: 0,
            has_header: false,
            ..self.reading
        };
        read_splits(&Reader::new(&inputs, &plan, Order::Kept, None, resources))
    }
}

/// What a stage works with.
#[derive(Clone, Copy)]
struct Run<'a, 'r> {
    reader: &'a Reader<'r>,
    output: &'a dyn Sink,
    /// What is behind `output`, for its part files and its terminal.
    destination: &'a Output,
    resources: &'a Resources,
    writes_header: bool,
}

impl Run<'_, '_> {
    /// A worker for each thread.
    fn workers<W>(&self, make: impl FnMut() -> W) -> Vec<W> {
        std::iter::repeat_with(make).take(self.resources.threads).collect()
    }

    /// The header's line with its end, if the job writes one, and otherwise nothing.
    fn header_text(&self, header: Option<&Header>) -> Text {
        let mut text = Text::default();
        if let Some(header) = header.filter(|_| self.writes_header) {
            text.extend(&header.line);
            text.end_line();
        }
        text
    }

    fn write_header(&self, header: Option<&Header>) -> Result<()> {
        self.output.write(&self.header_text(header))
    }
}

/// For a stage that passes whole lines on: fails if a block's input has its columns in another
/// order than `first`.
fn check_columns(block: &Block<'_>, first: Option<&Header>) -> Result<()> {
    match block.input().header().zip(first).filter(|(header, first)| header.line != first.line) {
        Some((header, first)) => header
            .check_in_place(first, 1..=first.names.len())
            .or_else(|why| fail!("{}: {why}", block.input().name())),
        None => Ok(()),
    }
}
