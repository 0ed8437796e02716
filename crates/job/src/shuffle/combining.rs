//! Runs a combiner inside a map task.

use mrtools_io::Sink;
use mrtools_record::Result;
use mrtools_record::stats::Counter;
use parking_lot::Mutex;

use super::keying::Keying;
use super::partitions::Feed;
use super::sorter::Shuffle;
use super::writer::ShuffleWriter;
use crate::tasks::Attempt;

/// Sorts the lines that `produce` writes, in batches that fit the attempt's memory.
///
/// Calls `combine` with the number and the lines of each non-empty partition of a batch. It must
/// return the number of lines that it printed.
pub fn combining<T>(
    attempt: &Attempt<'_>,
    keying: &dyn Keying,
    combine: impl Fn(usize, Feed<'_>) -> Result<u64> + Sync,
    produce: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<T> {
    let resources = attempt.resources.share(1.0, attempt.resources.budget.threads);
    let shuffle = Shuffle::new(keying.partitions(), &resources);
    let writer = Mutex::new(shuffle.writer());
    let combine_batch = |writer: &mut ShuffleWriter| {
        attempt.count(Counter::CombineInputRecords, writer.records);
        attempt.count(Counter::CombineOutputRecords, 0);
        shuffle.with_partitions(&mut [writer], None, true, |partitions| {
            for partition in partitions.iter().filter(|partition| !partition.is_empty) {
                let printed = combine(partition.index, partition.feed)?;
                attempt.count(Counter::CombineOutputRecords, printed);
            }
            Ok(())
        })
    };
    let produced = produce(&|lines: &[u8]| {
        let writer = &mut *writer.lock();
        keying.key(lines, &mut writer.buffer)?;
        writer.load()?;
        if shuffle.is_full() { combine_batch(writer) } else { Ok(()) }
    })?;
    combine_batch(&mut writer.into_inner())?;
    Ok(produced)
}
