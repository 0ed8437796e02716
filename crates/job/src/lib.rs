//! Stages wired to inputs and outputs: a [`Job`] is what one command does.

mod aggregation;
mod filter;
mod report;
mod sort;

use std::path::PathBuf;
use std::time::Instant;

use mrtools_aggregate::ReduceSpec;
use mrtools_io::{
    Destination, Order, Output, ReadPlan, Reader, ResourcePlan, Resources, Sink, list_inputs,
};
use mrtools_map::MapSpec;
use mrtools_record::Result;
use mrtools_record::counters::{Counters, FILE_OUTPUT};

pub use report::Report;

/// What every command is told.
#[derive(Clone, Debug)]
pub struct Job {
    /// The work.
    pub stages: Stages,
    /// Files and directories to read. None means standard input.
    pub inputs: Vec<PathBuf>,
    /// How to treat their lines.
    pub reading: ReadPlan,
    /// Where the result goes.
    pub output: Destination,
    /// Where the bad lines go.
    pub bad_file: Option<Destination>,
    /// Where the counters go, as JSON.
    pub stats_file: Option<Destination>,
    /// Threads, memory and disk.
    pub resources: ResourcePlan,
}

/// The stages of a job.
#[derive(Clone, Debug)]
pub enum Stages {
    /// Prints the lines.
    Split {
        /// Whether each has its offset before it.
        offsets: bool,
    },
    /// Prints a mapper's records.
    Map(MapSpec),
    /// Sorts the lines.
    Sort {
        /// How many fields make the key.
        key_fields: usize,
    },
    /// Combines or reduces.
    Aggregate(Aggregation),
}

/// A combine or reduce stage, and what feeds it.
#[derive(Clone, Debug)]
pub struct Aggregation {
    /// Where the records come from.
    pub feed: Feed,
    /// The key and the ops.
    pub spec: ReduceSpec,
    /// What is made of the groups.
    pub outcome: Outcome,
}

/// Where an aggregation's records come from.
#[derive(Clone, Debug)]
pub enum Feed {
    /// The input's lines, in any order.
    Records,
    /// The input's lines, in key order.
    SortedRecords,
    /// A mapper in the same process.
    Map(MapSpec),
}

/// What an aggregation prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Partial results.
    Partial,
    /// A row for each key.
    Final,
    /// So many rows with the largest first result.
    Top(usize),
}

/// What a stage works with.
struct Run<'a, 'r> {
    reader: &'a Reader<'r>,
    output: &'a dyn Sink,
    resources: &'a Resources,
}

impl Stages {
    fn is_traced(&self) -> bool {
        match self {
            Stages::Map(map) => map.trace,
            Stages::Aggregate(aggregation) => aggregation.spec.trace,
            Stages::Split { .. } | Stages::Sort { .. } => false,
        }
    }

    fn order(&self) -> Order {
        match self {
            Stages::Aggregate(Aggregation { feed: Feed::Records | Feed::Map(_), .. }) => Order::Any,
            _ => Order::Kept,
        }
    }

    fn run(&self, run: &Run<'_, '_>, counters: &mut Counters) -> Result<()> {
        match self {
            Stages::Split { offsets } => filter::split(run, *offsets),
            Stages::Map(map) => filter::map(run, map, counters),
            Stages::Sort { key_fields } => sort::sort(run, *key_fields, counters),
            Stages::Aggregate(aggregation) => aggregation::aggregate(run, aggregation, counters),
        }
    }
}

impl Job {
    /// Runs the job. No file is published unless all of it succeeds.
    pub fn run(&self) -> Result<Report> {
        let started = Instant::now();
        let output = Output::open(&self.output)?;
        let open =
            |destination: &Option<Destination>| destination.as_ref().map(Output::open).transpose();
        let work = || {
            let (bad_file, stats_file) = (open(&self.bad_file)?, open(&self.stats_file)?);
            let counters = self.run_stages(&output, bad_file.as_ref(), stats_file.as_ref())?;
            Ok((counters, bad_file, stats_file))
        };
        let (mut counters, bad_file, stats_file) =
            work().inspect_err(|error: &mrtools_record::Error| output.abort(&error.to_string()))?;

        let output = output.seal()?;
        counters.add(FILE_OUTPUT, "Bytes Written", output.written);
        let report = Report { counters, elapsed: started.elapsed() };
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
        output: &Output,
        bad_file: Option<&Output>,
        stats_file: Option<&Output>,
    ) -> Result<Counters> {
        let outputs = [Some(output), bad_file, stats_file].into_iter().flatten();
        let inputs =
            list_inputs(&self.inputs, &outputs.flat_map(Output::own_files).collect::<Vec<_>>())?;
        // One thread keeps a trace in order.
        let threads = if self.stages.is_traced() { Some(1) } else { self.resources.threads };
        let resources = Resources::new(ResourcePlan { threads, ..self.resources.clone() });
        let bad_file = bad_file.map(|file| file as &dyn Sink);
        let reader = Reader::new(&inputs, &self.reading, self.stages.order(), bad_file, &resources);
        let mut counters = Counters::default();
        self.stages.run(&Run { reader: &reader, output, resources: &resources }, &mut counters)?;
        reader.report(&mut counters);
        Ok(counters)
    }
}

impl Run<'_, '_> {
    /// A worker for each thread.
    fn workers<W>(&self, make: impl FnMut() -> W) -> Vec<W> {
        std::iter::repeat_with(make).take(self.resources.threads).collect()
    }
}
