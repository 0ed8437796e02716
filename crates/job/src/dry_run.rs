//! `--dry-run`: what a job would do.

use itertools::Itertools;
use mrtools_io::{Destination, Input, Program, Resources, list_inputs};
use mrtools_map::MapSpec;
use mrtools_record::{Result, show};

use crate::grouping::Grouping;
use crate::job::Job;
use crate::plan::{Branch, Plan};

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

/// Describes a plan, one line per step.
pub fn describe_plan(plan: &Plan) -> String {
    let mappers = &plan.map.mappers;
    let mut steps = Vec::new();
    steps.extend(mappers.program().map(|mapper| format!("map: {}", command(mapper))));
    steps.extend(mappers.built_in().map(|map| format!("map: {}", built_in(map.spec()))));
    steps
        .extend(plan.map.combiner.iter().map(|combiner| format!("combine: {}", command(combiner))));
    let reducer = match &plan.branch {
        Branch::Program(reducer) => Some(command(&reducer.program)),
        other => other
            .ops()
            .map(|spec| spec.ops.iter().map(|op| show::visible(op.name().as_bytes())).join(",")),
    };
    if let Some(reducer) = reducer {
        steps.push(format!("group: {}", describe_grouping(&plan.branch.grouping())));
        steps.push(format!("reduce: {reducer}"));
    }
    steps.into_iter().map(|step| step + "\n").collect()
}

fn describe_grouping(grouping: &Grouping) -> String {
    let fields = |count: usize| show::counted(count as u64, "field");
    let key = fields(grouping.key_fields);
    let sorted = if grouping.sort_by.is_empty() { "" } else { ", each key's records sorted" };
    let partitions = show::counted(grouping.partitions as u64, "partition");
    let prefix = grouping
        .partition_fields
        .map_or(String::new(), |count| format!(" by the first {}", fields(count)));
    format!("a key of {key}{sorted}, {partitions}{prefix}")
}

/// Returns a line that says where the result goes.
pub fn describe_output(output: &Destination) -> String {
    match output {
        Destination::Stdout => "output: standard output\n".into(),
        Destination::File(path) => format!("output: the file {}\n", show::path(path)),
        Destination::Directory { path, .. } => {
            format!("output: the directory {}\n", show::path(path))
        }
    }
}

/// Lists a job's inputs, and describes how it would run. Starts no program and writes nothing.
pub fn describe_job(job: &Job, plan: &Plan) -> Result<String> {
    let resources = Resources::new(job.setup.resources.clone());
    let inputs = list_inputs(&job.inputs, &job.exclusions, &[], &resources)?;
    let inputs = job.follow_splits(inputs, &resources)?;
    let files = show::counted(inputs.len() as u64, "file");
    let size = inputs.iter().map(Input::size).sum::<Option<u64>>();
    let size = size.map_or(String::new(), |size| format!(", {}", show::counted(size, "byte")));
    let mut text = format!("input: {files}{size}{}\n", listed(inputs.iter().map(Input::name)));
    if plan.map.fused().is_none() {
        let splits = plan.map.splits(&inputs, &job.reading)?;
        text += &format!("map tasks: {}{}\n", splits.len(), listed(splits.iter()));
    }
    if let Some(cache) = &plan.map.cache {
        text += &format!("cache: {}\n", show::path(&cache.directory));
    }
    text += &describe_plan(plan);
    text += &describe_output(&job.setup.output);
    let threads = show::counted(resources.budget.threads as u64, "thread");
    Ok(text + &format!("resources: {threads}, {} MiB\n", resources.budget.memory >> 20))
}
