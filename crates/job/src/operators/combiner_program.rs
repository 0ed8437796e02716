//! `mr-combine --exec`: runs a program on sorted batches of records.

use mrtools_io::{Block, Program};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result};
use parking_lot::Mutex;

use crate::driver::{Operator, drive};
use crate::grouping::Grouping;
use crate::shuffle::{RecordKeying, Shuffle, ShuffleWriter};
use crate::stage::{Stage, StageContext};
use crate::tasks::{TaskKind, TaskRunner, Variables};

/// Runs a program on one sorted batch of records each time memory fills, and at the end.
#[derive(Clone, Debug)]
pub struct CombinerProgram {
    /// The program.
    pub program: Program,
    /// How many fields make the key.
    pub key_fields: usize,
    /// Number of retries after the program fails.
    pub retries: u32,
}

impl Stage for CombinerProgram {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let header = context.first_header()?;
        context.write_header(header)?;
        let operator = BatchOperator {
            options: self,
            context,
            header,
            keying: RecordKeying::new(&Grouping::by(self.key_fields), 1),
            shuffle: Shuffle::new(1, context.resources),
            stats: Mutex::default(),
        };
        drive(&operator, context)
    }
}

struct BatchOperator<'a, 'r> {
    options: &'a CombinerProgram,
    context: &'a StageContext<'a, 'r>,
    header: Option<&'a Header>,
    keying: RecordKeying,
    shuffle: Shuffle<'a>,
    /// The statistics of the batches so far.
    stats: Mutex<Stats>,
}

impl BatchOperator<'_, '_> {
    /// Empties the shuffle into one run of the program.
    fn combine_batch(&self, writers: &mut [&mut ShuffleWriter]) -> Result<()> {
        let CombinerProgram { program, retries, .. } = self.options;
        let context = self.context;
        let runner = TaskRunner {
            retries: *retries,
            ..TaskRunner::new(TaskKind::Map, context.job.status, context.resources)
        };
        let mut stats = self.stats.lock();
        stats.add(Counter::CombineInputRecords, Shuffle::records(writers));
        let of_task = self.shuffle.with_partitions(writers, None, *retries == 0, |partitions| {
            let batch = &partitions[0];
            let tasks = (!batch.is_empty).then_some("a sorted batch").into_iter();
            runner.run(tasks, &|_, lines| context.output.write(lines), |_, attempt| {
                let (_, printed) = attempt.run_program(
                    program,
                    &Variables::new(),
                    batch.feed,
                    attempt.output,
                    None,
                )?;
                attempt.count(Counter::CombineOutputRecords, printed);
                Ok(())
            })
        })?;
        stats.merge(&of_task);
        Ok(())
    }
}

impl Operator for BatchOperator<'_, '_> {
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
        self.combine_batch(writers)
    }

    fn finish(&self, writers: &mut [&mut ShuffleWriter], stats: &mut Stats) -> Result<()> {
        self.combine_batch(writers)?;
        stats.list(&[Counter::CombineOutputRecords]);
        stats.merge(&self.stats.lock());
        Ok(())
    }
}
