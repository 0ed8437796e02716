//! Feeds sorted records to a user's reducer program.

use mrtools_aggregate::out_of_order;
use mrtools_io::{Block, Input, Program, Resources, Sink};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Layout, Result};
use parking_lot::Mutex;

use crate::driver::Operator;
use crate::grouping::Grouping;
use crate::lines::{lines_for_program, write_lines};
use crate::record_input::{MapBlock, RecordInput, RecordOperator};
use crate::shuffle::{Feed, RecordKeying, Shuffle, ShuffleWriter};
use crate::stage::StageContext;
use crate::tasks::{Attempt, TaskKind, TaskRunner, under_both_names};

/// Runs a program on each partition of the records.
///
/// Part files are partitioned by Hadoop's hash. A single output is partitioned by key range, so
/// that it does not depend on the number of partitions.
#[derive(Clone, Debug)]
pub struct ReducerProgram {
    /// The program.
    pub program: Program,
    /// The records' key, order and partitions.
    pub grouping: Grouping,
    /// Number of retries after the program fails.
    pub retries: u32,
}

impl ReducerProgram {
    pub(crate) fn run_on(
        &self,
        input: &impl RecordInput,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        let header = input.header(context)?;
        let partitions = self.grouping.partitions;
        let outputs = context.part_files(partitions).map_or(1, |_| partitions);
        let operator = ShuffleOperator {
            options: self,
            context,
            header: header.as_ref(),
            keying: RecordKeying::new(&self.grouping, outputs),
            shuffle: Shuffle::new(outputs, context.resources),
        };
        input.drive(&operator, context)
    }

    /// Streams lines that are in key order already into a single run of the program.
    pub(crate) fn run_presorted(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let header = context.first_header()?;
        context.write_header(header)?;
        let key_fields = self.grouping.key_fields;
        let deliver = |_, lines: &[u8]| {
            context.job.status.note_result_lines(lines, key_fields);
            context.output.write(lines)
        };
        let is_live = context.reader.inputs().iter().any(Input::is_live);
        let runner = TaskRunner::new(TaskKind::Reduce, context.job.status, context.resources);
        runner.run(["the sorted input"].into_iter(), &deliver, |_, attempt| {
            let feed =
                |stdin: &dyn Sink| pass_on_sorted(context, header, key_fields, attempt, stdin);
            self.run_attempt(&feed, attempt, is_live.then_some(context.reader.resources()))
        })
    }

    /// Runs the program once. For `live_reader`, see [`Program::run`].
    fn run_attempt(
        &self,
        feed: Feed<'_>,
        attempt: &Attempt<'_>,
        live_reader: Option<&Resources>,
    ) -> Result<()> {
        let partitions = self.grouping.partitions.to_string().into();
        let variables =
            under_both_names([("mapreduce_job_reduces", "mapred_reduce_tasks", partitions)]);
        let (_, printed) =
            attempt.run_program(&self.program, &variables, feed, attempt.output, live_reader)?;
        attempt.count(Counter::ReduceOutputRecords, printed);
        Ok(())
    }
}

/// Gathers all records in a shuffle, and then runs the program on each partition.
struct ShuffleOperator<'a, 'r> {
    options: &'a ReducerProgram,
    context: &'a StageContext<'a, 'r>,
    header: Option<&'a Header>,
    keying: RecordKeying,
    shuffle: Shuffle<'a>,
}

impl Operator for ShuffleOperator<'_, '_> {
    type Worker = ShuffleWriter;

    fn worker(&self) -> ShuffleWriter {
        self.shuffle.writer()
    }

    fn consume(&self, writer: &mut ShuffleWriter, block: &mut Block<'_>) -> Result<()> {
        writer.add_block(block, self.header, &self.keying)
    }

    fn needs_pause(&self) -> bool {
        self.shuffle.is_full()
    }

    fn on_pause(&self, writers: &mut [&mut ShuffleWriter]) -> Result<()> {
        self.shuffle.spill(writers)
    }

    fn finish(&self, writers: &mut [&mut ShuffleWriter], stats: &mut Stats) -> Result<()> {
        let context = self.context;
        let grouping = &self.options.grouping;
        let part_files = context.part_files(grouping.partitions);
        let write = |part, lines: &[u8]| match part_files {
            Some(files) => files.write_part(part, lines),
            None => context.output.write(lines),
        };
        // Create the parts only after reading, since the mappers may have needed all descriptors.
        let header = context.header_text(self.header);
        (0..part_files.map_or(1, |_| grouping.partitions))
            .try_for_each(|part| write(part, &header))?;
        let deliver = |part, lines: &[u8]| {
            context.job.status.note_result_lines(lines, grouping.key_fields);
            write(part, lines)
        };
        let runner = TaskRunner {
            retries: self.options.retries,
            keeps_order: part_files.is_none(),
            ..TaskRunner::new(TaskKind::Reduce, context.job.status, context.resources)
        };
        let ranges = part_files.is_none().then(|| grouping.partitioner());
        let of_tasks =
            self.shuffle.reduce(writers, &runner, ranges, &deliver, |_, feed, attempt| {
                self.options.run_attempt(feed, attempt, None)
            })?;
        stats.merge(&of_tasks);
        Ok(())
    }
}

impl RecordOperator for ShuffleOperator<'_, '_> {
    fn consume_mapped(
        &self,
        writer: &mut ShuffleWriter,
        block: &mut Block<'_>,
        map: MapBlock<'_>,
    ) -> Result<()> {
        let mut sink = writer.record_sink(block, &self.keying)?;
        map(block, &mut sink)
    }
}

/// Streams the input's records to `output`, and fails at the first key that is out of order.
fn pass_on_sorted(
    context: &StageContext<'_, '_>,
    header: Option<&Header>,
    key_fields: usize,
    attempt: &Attempt<'_>,
    output: &dyn Sink,
) -> Result<()> {
    let layout = Layout { key_fields, ..Layout::default() };
    let latest = Mutex::new(None::<Vec<u8>>);
    context.reader.read_all(&mut [()], |(), block: &mut Block<'_>| {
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
        attempt.count(Counter::ReduceInputGroups, groups);
        attempt.count(Counter::ReduceInputRecords, lines.len() as u64);
        write_lines(block, &lines, output)
    })
}
