//! Top-N selection: finds the first N records in key order, without keeping the others.

use mrtools_io::{Resources, Sink};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::{Consumer, First, LocalSorter, Record};

/// Combines the threads' [`Candidates`]. They go through an external sort, so the N records need
/// not fit in memory.
pub struct Top<'a> {
    limit: usize,
    thread_share: usize,
    resources: &'a Resources,
    sorter: Mutex<Option<LocalSorter<'a>>>,
}

impl<'a> Top<'a> {
    /// Creates a selection of the `limit` smallest records.
    pub fn new(limit: usize, resources: &'a Resources) -> Top<'a> {
        Top {
            limit,
            thread_share: resources.budget.buffer_size(),
            resources,
            sorter: Mutex::default(),
        }
    }

    /// Returns an empty candidate list for one thread.
    pub fn candidates(&self) -> Candidates<'_, 'a> {
        Candidates { top: self, stored: Text::default(), starts: Vec::new(), cutoff: None }
    }

    /// Passes the smallest records to `consumer` and resets the selection. All candidates must have
    /// been submitted. Returns how many records had to be spilled.
    pub fn drain(&self, consumer: &mut impl Consumer, sink: &dyn Sink) -> Result<u64> {
        let sorter = self.sorter.lock().take();
        sorter.map_or(Ok(0), |sorter| sorter.drain(&mut First::new(self.limit, consumer), sink))
    }
}

/// One thread's records that may be in the top N. Their keys must be distinct.
#[repr(align(128))]
pub struct Candidates<'t, 'a> {
    top: &'t Top<'a>,
    stored: Text,
    starts: Vec<usize>,
    /// Keys at or above this one cannot be in the top N, since N smaller ones have been seen.
    cutoff: Option<Vec<u8>>,
}

impl Candidates<'_, '_> {
    /// Whether a record with this key could still be in the top N.
    #[inline]
    pub fn admits(&self, key: &[u8]) -> bool {
        self.cutoff.as_deref().is_none_or(|cutoff| key < cutoff)
    }

    /// Adds the record that `write` appends, of which the first `key_len` bytes are the key.
    pub fn push_with(&mut self, key_len: usize, write: impl FnOnce(&mut Text)) -> Result<()> {
        self.starts.push(self.stored.len());
        Record::store_with(&mut self.stored, key_len, write);
        if self.starts.len() > self.top.limit.saturating_mul(2).max(64) {
            self.prune();
        }
        if self.stored.len() > self.top.thread_share { self.submit() } else { Ok(()) }
    }

    /// Keeps only the `limit` smallest candidates, and sets the cutoff to the next key.
    fn prune(&mut self) {
        let record = |&start: &usize| Record::read(self.stored.padded(), start).0;
        let (least, beaten, _) = self
            .starts
            .select_nth_unstable_by_key(self.top.limit, |start| record(start).key().bytes());
        self.cutoff = Some(record(beaten).key().to_vec());
        let mut kept = Text::default();
        for start in least {
            let record = record(start);
            *start = kept.len();
            record.store(&mut kept);
        }
        self.starts.truncate(self.top.limit);
        self.stored = kept;
    }

    /// Moves the candidates collected so far to their [`Top`].
    pub fn submit(&mut self) -> Result<()> {
        let resources = self.top.resources;
        let mut sorter = self.top.sorter.lock();
        let sorter = sorter
            .get_or_insert_with(|| LocalSorter::new(resources, resources.budget.sort_share() / 4));
        for start in self.starts.drain(..) {
            sorter.load(|loader| loader.push(Record::read(self.stored.padded(), start).0))?;
        }
        self.stored.clear();
        Ok(())
    }
}
