//! The driver: the one loop that feeds input to a built-in operator.

use mrtools_io::Block;
use mrtools_record::Result;
use mrtools_record::stats::Stats;

use crate::stage::StageContext;
use crate::tasks::TaskKind;

/// A built-in step that takes blocks of input on all threads.
///
/// The operator holds what the threads share, and each thread has a worker. [`drive`] calls the
/// methods in the order in which they are listed.
pub trait Operator: Sync {
    /// One thread's state.
    type Worker: Send;

    /// Returns how the report page lists the time spent reading, if it does.
    fn activity(&self) -> Option<(TaskKind, &'static str)> {
        None
    }

    /// Returns the state for one thread.
    fn worker(&self) -> Self::Worker;

    /// Takes a block of lines. Blocks arrive in any order, but know their numbers.
    fn consume(&self, worker: &mut Self::Worker, block: &mut Block<'_>) -> Result<()>;

    /// Whether the threads must stop for [`Operator::on_pause`], as when memory is full.
    fn needs_pause(&self) -> bool {
        false
    }

    /// Does the work that needs all workers at once, such as spilling. Reading then goes on.
    fn on_pause(&self, _workers: &mut [&mut Self::Worker]) -> Result<()> {
        Ok(())
    }

    /// Adds what a worker has counted to `stats`, after the last block.
    fn report(&self, _worker: &Self::Worker, _stats: &mut Stats) {}

    /// Writes the rest of the output. It is called only if the input has passed its checks.
    fn finish(&self, _workers: &mut [&mut Self::Worker], _stats: &mut Stats) -> Result<()> {
        Ok(())
    }
}

/// Runs `operator` on all of the context's input, and returns its statistics.
pub fn drive<O: Operator>(operator: &O, context: &StageContext<'_, '_>) -> Result<Stats> {
    let mut workers = context.resources.per_thread(|| operator.worker());
    let reading = operator.activity().and_then(|(kind, name)| context.begin(kind, name));
    let consume = |worker: &mut O::Worker, block: &mut Block<'_>| operator.consume(worker, block);
    while !context.reader.read_until(&mut workers, || operator.needs_pause(), consume)? {
        operator.on_pause(&mut Vec::from_iter(&mut workers))?;
    }
    drop(reading);

    let mut stats = Stats::default();
    workers.iter().for_each(|worker| operator.report(worker, &mut stats));
    context.check_input(&stats)?;
    operator.finish(&mut Vec::from_iter(&mut workers), &mut stats)?;
    Ok(stats)
}
