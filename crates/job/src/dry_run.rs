//! `--dry-run`: what a job would do.

use itertools::Itertools;
use mrtools_io::{Destination, Input, Program, Resources, list_inputs};
use mrtools_map::MapSpec;
use mrtools_record::{Result, show};

use crate::{End, Flow, Job, JobSetup};

/// The maximum number of inputs or splits to list.
const LISTED: usize = 20;

/// Formats up to `LISTED` items, one per indented line, followed by a count of the rest.
fn listed(items: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
    items
        .take(LISTED)
        .map(|item| item.to_string())
        .chain(more)
        .map(|item| format!("\n  {item}"))
        .join("")
}

fn command(program: &Program) -> String {
    show::word(program.words.last().map_or(&[], |command| command.as_encoded_bytes()))
}

fn built_in(map: &MapSpec) -> String {
    let flags = |flag, texts: &[Vec<u8>]| {
        texts.iter().map(|text| format!(" {flag} {}", show::word(text))).join("")
    };
    format!("built in{}{}", flags("-w", &map.filters), flags("-e", &map.emits))
}

impl Flow {
    /// Describes the flow, one line per step.
    pub fn describe(&self) -> String {
        let grouping = &self.grouping;
        let mut steps = Vec::new();
        steps.extend(self.mapper.iter().map(|mapper| format!("map: {}", command(mapper))));
        steps.extend(self.map.iter().map(|map| format!("map: {}", built_in(map))));
        steps
            .extend(self.combiner.iter().map(|combiner| format!("combine: {}", command(combiner))));
        let reducer = match &self.end {
            End::Print => None,
            End::Combine(spec) | End::Reduce(spec, _) => {
                Some(spec.ops.iter().map(|op| show::visible(op.name().as_bytes())).join(","))
            }
            End::Program(reducer) => Some(command(reducer)),
        };
        if let Some(reducer) = reducer {
            let fields = |count: usize| show::counted(count as u64, "field");
            let prefix = grouping
                .partition_fields
                .map_or(String::new(), |count| format!(" by the first {}", fields(count)));
            let sorted = if self.sorts_values() { ", each key's records sorted" } else { "" };
            let partitions = show::counted(grouping.partitions as u64, "partition");
            steps.push(format!(
                "group: a key of {}{sorted}, {partitions}{prefix}",
                fields(grouping.key_fields)
            ));
            steps.push(format!("reduce: {reducer}"));
        }
        steps.into_iter().map(|step| step + "\n").collect()
    }
}

impl JobSetup {
    /// Returns a line that says where the result goes.
    pub fn describe_output(&self) -> String {
        match &self.output {
            Destination::Stdout => "output: standard output\n".into(),
            Destination::File(path) => format!("output: the file {}\n", show::path(path)),
            Destination::Directory { path, .. } => {
                format!("output: the directory {}\n", show::path(path))
            }
        }
    }
}

impl Job {
    /// Checks the job's flags and inputs, and describes it. Starts no program and writes nothing.
    pub fn describe(&self) -> Result<String> {
        let resources = Resources::new(self.setup.resources.clone());
        let inputs = self.follow_splits(
            list_inputs(&self.inputs, &self.exclusions, &[], &resources)?,
            &resources,
        )?;
        let size = inputs.iter().map(Input::size).sum::<Option<u64>>();
        let size = size.map_or(String::new(), |size| format!(", {}", show::counted(size, "byte")));
        let mut text = format!(
            "input: {}{size}{}\n",
            show::counted(inputs.len() as u64, "file"),
            listed(inputs.iter().map(Input::name))
        );
        if let Some(flow) = self.stages.flow() {
            flow.check()?;
            if flow.has_map_tasks() {
                let splits = flow.splits(&inputs, &self.reading)?;
                text += &format!("map tasks: {}{}\n", splits.len(), listed(splits.iter()));
            }
            text += &flow
                .cache
                .iter()
                .map(|cache| format!("cache: {}\n", show::path(&cache.directory)))
                .join("");
            text += &flow.describe();
        }
        text += &self.setup.describe_output();

        let threads = show::counted(resources.budget.threads as u64, "thread");
        Ok(text + &format!("resources: {threads}, {} MiB\n", resources.budget.memory >> 20))
    }
}
