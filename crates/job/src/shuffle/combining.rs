//! Runs a combiner inside a map task.

use mrtools_io::Sink;
use mrtools_record::Result;
use mrtools_record::counters::FRAMEWORK;
use parking_lot::Mutex;

use super::{Feed, Keying, Shuffle};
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
    let shuffle = Mutex::new(Shuffle::new(keying.partitions(), &resources));
    let empty = |shuffle: &mut Shuffle<'_>| {
        attempt.count(FRAMEWORK, "Combine input records", shuffle.records());
        attempt.count(FRAMEWORK, "Combine output records", 0);
        shuffle.with_partitions(None, true, |partitions| {
            partitions.iter().filter(|partition| !partition.is_empty).try_for_each(|partition| {
                let printed = combine(partition.index, &|sink| partition.feed(sink).map(drop))?;
                attempt.count(FRAMEWORK, "Combine output records", printed);
                Ok(())
            })
        })
    };
    let produced = produce(&|lines: &[u8]| {
        let shuffle = &mut *shuffle.lock();
        keying.key(lines, &mut shuffle.writers[0].keyed)?;
        shuffle.writers[0].load()?;
        if shuffle.sorter.is_full() { empty(shuffle) } else { Ok(()) }
    })?;
    empty(&mut shuffle.into_inner()).map(|()| produced)
}
