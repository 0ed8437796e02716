//! Combiner and reducer programs, fed from a reader through a shuffle.

use mrtools_aggregate::out_of_order;
use mrtools_io::{Block, Input, Program, Sink};
use mrtools_record::counters::FRAMEWORK;
use mrtools_record::{Header, Layout, Result};
use parking_lot::Mutex;

use super::{Flow, Grouping};
use crate::shuffle::{Feed, RecordKeying, Shuffle};
use crate::stage_context::{lines_for_program, write_lines};
use crate::tasks::{Attempt, Kind, Phase, Variables, under_both_names};
use crate::{Report, StageContext};

/// Reads into the shuffle until the input ends or memory is full. Returns whether the input ended.
fn read(
    shuffle: &mut Shuffle<'_>,
    keying: &RecordKeying,
    stage: &StageContext<'_, '_>,
) -> Result<bool> {
    let header = stage.first_header()?;
    shuffle.read(stage.reader, |block, keyed| {
        let lines = lines_for_program(block, header)?;
        keying.key_lines(block.text, &lines, block.lines.has_control, keyed);
        Ok(())
    })
}

/// Reads the whole input into a new shuffle, spilling as needed, and runs the input checks.
fn read_all<'a>(
    grouping: &Grouping,
    partitions: usize,
    stage: &StageContext<'a, '_>,
) -> Result<Shuffle<'a>> {
    let mut shuffle = Shuffle::new(partitions, stage.resources);
    let keying = RecordKeying::new(grouping, partitions);
    while !read(&mut shuffle, &keying, stage)? {
        shuffle.spill()?;
    }
    stage.check_input(&Default::default()).map(|()| shuffle)
}

/// Prints the records sorted by key, and within each key by `grouping.sort_by`.
pub fn sort_values(flow: &Flow, stage: &StageContext<'_, '_>, report: &mut Report) -> Result<()> {
    let mut shuffle = read_all(&flow.grouping, 1, stage)?;
    shuffle.drain(stage.output)?;
    report.counters.add(FRAMEWORK, "Spilled Records", shuffle.spilled_records());
    Ok(())
}

/// Runs the combiner on one sorted batch of records each time memory fills, and at the end.
pub fn combine(
    flow: &Flow,
    combiner: &Program,
    stage: &StageContext<'_, '_>,
    report: &mut Report,
) -> Result<()> {
    stage.write_header(stage.first_header()?)?;
    let mut shuffle = Shuffle::new(1, stage.resources);
    let keying = RecordKeying::new(&flow.grouping, 1);
    let phase = Phase {
        retries: flow.retries,
        ..Phase::new(Kind::Map, stage.context.job_status, stage.resources)
    };
    report.counters.list_step("Combine");

    loop {
        let has_ended = read(&mut shuffle, &keying, stage)?;
        let records = shuffle.records();
        report.counters.add(FRAMEWORK, "Combine input records", records);
        let counters = shuffle.with_partitions(None, flow.retries == 0, |batch| {
            let filled = batch.iter().filter(|batch| !batch.is_empty).map(|_| "a sorted batch");
            phase.run(filled, &|_, lines| stage.output.write(lines), |_, attempt| {
                let feed = |stdin: &dyn Sink| batch[0].feed(stdin).map(drop);
                let (_, printed) =
                    attempt.run(combiner, &Variables::new(), feed, attempt.output, None)?;
                attempt.count(FRAMEWORK, "Combine output records", printed);
                Ok(())
            })
        })?;
        report.counters.merge(&counters);
        if has_ended {
            return Ok(());
        }
    }
}

/// Runs the reducer on each partition.
///
/// Part files are partitioned by Hadoop's hash. A single output is partitioned by key range, so
/// that it does not depend on the number of partitions.
pub fn reduce(
    flow: &Flow,
    reducer: &Program,
    stage: &StageContext<'_, '_>,
    report: &mut Report,
) -> Result<()> {
    let grouping = &flow.grouping;
    let context = stage.context;
    let header = stage.first_header()?;
    let has_parts = grouping.partitions > 1 && context.output.directory().is_some();
    let write = |part, lines: &[u8]| {
        if has_parts { context.output.write_part(part, lines) } else { stage.output.write(lines) }
    };
    let parts = if has_parts { grouping.partitions } else { 1 };
    let shuffle = (!flow.is_sorted).then(|| read_all(grouping, parts, stage)).transpose()?;
    // Create the parts only after reading, since the mappers may have needed all file descriptors.
    (0..parts).try_for_each(|part| write(part, &stage.header_text(header)))?;
    let deliver = |part, lines: &[u8]| {
        context.job_status.note_rows(lines, grouping.key_fields);
        write(part, lines)
    };
    let variables = under_both_names([(
        "mapreduce_job_reduces",
        "mapred_reduce_tasks",
        grouping.partitions.to_string().into(),
    )]);
    let work = |feed: Feed<'_>, attempt: &Attempt<'_>, endless| {
        let (_, printed) = attempt.run(reducer, &variables, feed, attempt.output, endless)?;
        attempt.count(FRAMEWORK, "Reduce output records", printed);
        Ok(())
    };
    let phase = Phase {
        retries: flow.retries,
        keeps_order: !has_parts,
        ..Phase::new(Kind::Reduce, context.job_status, stage.resources)
    };
    let counters = if let Some(shuffle) = shuffle {
        let ranges = (!has_parts).then(|| grouping.partitioner());
        shuffle.reduce(&phase, ranges, &deliver, |_, feed, attempt| work(feed, attempt, None))
    } else {
        phase.run(["the sorted input"].into_iter(), &deliver, |_, attempt| {
            let is_live = stage.reader.inputs().iter().any(Input::is_live);
            let feed = |stdin: &dyn Sink| {
                pass_on_sorted(stage, header, grouping.key_fields, attempt, stdin)
            };
            work(&feed, attempt, is_live.then_some(stage.reader.resources()))
        })
    };

    report.counters.merge(&counters?);
    Ok(())
}

/// Streams the input's records to `output`, and fails at the first key that is out of order.
fn pass_on_sorted(
    stage: &StageContext<'_, '_>,
    header: Option<&Header>,
    key_fields: usize,
    attempt: &Attempt<'_>,
    output: &dyn Sink,
) -> Result<()> {
    let layout = Layout { key_fields, ..Layout::default() };
    let latest = Mutex::new(None::<Vec<u8>>);
    stage.reader.read_all(&mut [()], |(), block: &mut Block<'_>| {
        let lines = lines_for_program(block, header)?;
        let text_len = block.text.len();
        let keys = layout.cut_lines(block.text, &lines).keys;
        let mut latest = latest.lock();
        let mut previous = latest.as_deref();
        let mut groups = 0;
        for (key, line) in keys.into_iter().map(|key| &block.text[key]).zip(&lines) {
            if let Some(previous) = previous.filter(|&previous| previous > key) {
                let index = block.lines.spans.partition_point(|other| other.start < line.start);
                return Err(block.error(index, out_of_order(key, previous)));
            }
            groups += u64::from(previous.replace(key) != Some(key));
        }
        *latest = previous.map(Vec::from);
        block.text.truncate(text_len);
        attempt.count(FRAMEWORK, "Reduce input groups", groups);
        attempt.count(FRAMEWORK, "Reduce input records", lines.len() as u64);
        write_lines(block, &lines, output)
    })
}
