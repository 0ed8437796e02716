//! `--cache`: stores the map output of each split, so that a rerun maps only new or changed splits.

mod entry;
mod key;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

use blake3::Hash;
use mrtools_io::{Input, Sink, Spool, threads};
use mrtools_record::Result;
use mrtools_record::counters::{CACHE, FILE_INPUT};
use parking_lot::Mutex;

use crate::tasks::Attempt;
use crate::{Flow, Report, StageContext};
use entry::Summary;
use key::KeyMaker;
use store::Store;

/// The default split size with a cache. Appending to a file means mapping its last split again, but
/// smaller splits would leave more partial results to merge.
pub const SPLIT_SIZE: u64 = 32 << 20;

/// The user's cache settings.
#[derive(Clone, Debug)]
pub struct CacheSpec {
    /// The directory that holds the entries.
    pub directory: PathBuf,
    /// The maximum total size of the entries, in bytes.
    pub capacity: u64,
}

/// The open cache of one job, with the keys of its splits.
pub struct Cache<'a> {
    /// The steps run on each split.
    flow: &'a Flow,
    store: Store<'a>,
    maker: KeyMaker,
    /// Each task's input, and its key unless it is a pipe.
    splits: Vec<(&'a Input, Option<Hash>)>,
}

impl<'a> Cache<'a> {
    /// Opens the cache directory and computes every split's key.
    pub fn open(
        spec: &'a CacheSpec,
        flow: &'a Flow,
        inputs: &[&'a Input],
        stage: &StageContext<'_, '_>,
    ) -> Result<Cache<'a>> {
        let store = Store::open(spec)?;
        let maker = KeyMaker::new(flow, stage)?;
        let mut splits = Vec::from_iter(inputs.iter().map(|&input| (input, None)));
        threads::for_each(stage.resources, &mut splits, |(input, key)| {
            *key = (!input.is_live()).then(|| maker.key(input, stage)).transpose()?;
            Ok(())
        })?;
        Ok(Cache { flow, store, maker, splits })
    }

    /// Returns the number of splits with no entry. Others may still miss, if theirs is invalid.
    pub fn misses(&self) -> usize {
        self.splits.iter().filter(|(_, key)| !key.is_some_and(|key| self.store.has(key))).count()
    }

    /// Writes the result for the attempt's split to the stage's output. Replays a valid cache entry
    /// if there is one, or else calls `map` and tries to store its result.
    pub fn replay_or_map(
        &self,
        attempt: &Attempt<'_>,
        stage: &StageContext<'_, '_>,
        map: impl Fn(&Flow, &Input, &StageContext<'_, '_>) -> Result<Report>,
    ) -> Result<Report> {
        let (input, key) = self.splits[attempt.task];
        let now = self.flow.map.as_ref().map_or(0, |map| map.clock.now.as_second());
        let found = key
            .and_then(|key| self.store.find(key))
            .filter(|entry| entry.summary.valid.contains(&now));
        attempt.count(CACHE, "Cached splits", found.is_some().into());
        attempt.count(CACHE, "Computed splits", found.is_none().into());
        if let Some(entry) = found {
            attempt.entry.set_status("from the cache");
            entry.replay(stage.output, stage.bad_file)?;
            let counters = entry.summary.counters;
            stage.resources.meters.map.advance(counters.get(FILE_INPUT, "Bytes Read"));
            return Ok(Report::of(counters));
        }
        let Some((key, new)) = key.and_then(|key| Some((key, Mutex::new(self.store.create(key)?))))
        else {
            return map(self.flow, input, stage);
        };

        let mut flow = self.flow.clone();
        let guesses = Arc::default();
        flow.map.iter_mut().for_each(|map| map.clock.guesses = Arc::clone(&guesses));
        let bad_lines =
            Mutex::new(Spool::new(stage.resources, stage.resources.budget.buffer_size()));
        let output = |records: &[u8]| {
            new.lock().writer.write(records);
            stage.output.write(records)
        };
        let bad_file = stage.bad_file.map(|_| &bad_lines as &dyn Sink);
        let report = map(&flow, input, &StageContext { output: &output, bad_file, ..*stage })?;
        let mut new = new.into_inner();
        new.writer.end_records();
        bad_lines.into_inner().replay(|lines| {
            new.writer.write(lines);
            stage.bad_file.map_or(Ok(()), |file| file.write(lines))
        })?;
        // Store the entry only if the file has not changed since it was hashed.
        if self.maker.key(input, stage)? == key {
            self.store
                .keep(new, &Summary { counters: report.counters.clone(), valid: guesses.valid() });
        }
        Ok(report)
    }

    /// Evicts the entries that exceed the capacity. Returns a warning if a result was not stored.
    pub fn close(self) -> Option<String> {
        self.store.close()
    }
}
