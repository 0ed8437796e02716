//! `--cache`: stores the map output of each split, so that a rerun maps only new or changed splits.

mod entry;
mod key;
mod store;

use std::fmt::Debug;

use blake3::Hash;
use mrtools_io::{Input, Sink, Spool, threads};
use mrtools_map::MapPlan;
use mrtools_record::Result;
use mrtools_record::stats::{Counter, Stats};
use parking_lot::Mutex;

use crate::stage::StageContext;
use crate::tasks::Attempt;
use key::SplitHasher;
pub use store::CacheSpec;
use store::Store;

/// The default split size with a cache. Appending to a file means mapping its last split again, but
/// smaller splits would leave more partial results to merge.
pub const SPLIT_SIZE: u64 = 32 << 20;

/// The open cache of one job, with the keys of its splits.
pub struct Cache<'a> {
    store: Store<'a>,
    hasher: SplitHasher,
    /// The current time in Unix seconds. It decides the year of timestamps that have none.
    now: i64,
    /// Each task's input, and its key unless it is a pipe.
    splits: Vec<(&'a Input, Option<Hash>)>,
}

impl<'a> Cache<'a> {
    /// Opens the cache directory, and computes every split's key from the steps that a task runs.
    pub fn open(
        spec: &'a CacheSpec,
        map: &MapPlan,
        branch: &dyn Debug,
        inputs: impl Iterator<Item = &'a Input>,
        context: &StageContext<'_, '_>,
    ) -> Result<Cache<'a>> {
        let store = Store::open(spec)?;
        let hasher = SplitHasher::new(map, branch, context)?;
        let mut splits = Vec::from_iter(inputs.map(|input| (input, None)));
        threads::for_each(context.resources, &mut splits, |(input, key)| {
            *key = (!input.is_live()).then(|| hasher.key(input, context)).transpose()?;
            Ok(())
        })?;
        Ok(Cache { store, hasher, now: map.spec().clock.now.as_second(), splits })
    }

    /// Returns the number of splits with no entry. Others may still miss, if theirs is invalid.
    pub fn misses(&self) -> usize {
        self.splits.iter().filter(|(_, key)| !key.is_some_and(|key| self.store.has(key))).count()
    }

    /// Writes the result for the attempt's split to the context's output. Replays a valid cache
    /// entry if there is one, or else calls `map` and tries to store its result.
    pub fn replay_or_map(
        &self,
        attempt: &Attempt<'_>,
        context: &StageContext<'_, '_>,
        map: impl Fn(&StageContext<'_, '_>) -> Result<Stats>,
    ) -> Result<Stats> {
        let (input, key) = self.splits[attempt.task];
        let found = key
            .and_then(|key| self.store.find(key))
            .filter(|entry| self.is_valid_now(&entry.stats));
        attempt.count(Counter::CachedSplits, found.is_some().into());
        attempt.count(Counter::ComputedSplits, found.is_none().into());
        if let Some(entry) = found {
            attempt.activity.set_status("from the cache");
            entry.replay(context.output, context.bad_file)?;
            context.resources.meters.map.advance(entry.stats.get(Counter::BytesRead));
            return Ok(entry.stats);
        }
        let Some(key) = key else { return map(context) };
        let Some(new) = self.store.create(key).map(Mutex::new) else { return map(context) };

        let bad_lines =
            Mutex::new(Spool::new(context.resources, context.resources.budget.buffer_size()));
        let output = |records: &[u8]| {
            new.lock().writer.write(records);
            context.output.write(records)
        };
        let bad_file = context.bad_file.map(|_| &bad_lines as &dyn Sink);
        let stats = map(&StageContext { output: &output, bad_file, ..*context })?;
        let mut new = new.into_inner();
        new.writer.end_records();
        bad_lines.into_inner().replay(|lines| {
            new.writer.write(lines);
            context.bad_file.map_or(Ok(()), |file| file.write(lines))
        })?;
        // Store the entry only if the file has not changed since it was hashed.
        if self.hasher.key(input, context)? == key {
            self.store.keep(new, &stats);
        }
        Ok(stats)
    }

    /// Whether the years that were inferred for an entry's timestamps would be the same today.
    fn is_valid_now(&self, stats: &Stats) -> bool {
        stats.findings.valid_times.as_ref().is_some_and(|times| times.contains(&self.now))
    }

    /// Evicts the entries that exceed the capacity. Returns a warning if a result was not stored.
    pub fn close(self) -> Option<String> {
        self.store.close()
    }
}
