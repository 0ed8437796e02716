//! The first N records in key order, without keeping the others.

use mrtools_io::{Part, Resources, Sink};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::{Consumer, Loader, Record, Sorter};

/// Gathers the threads' [`Candidates`]. They go through a sorter, so N may exceed memory.
pub struct Top<'a> {
    limit: usize,
    thread_share: usize,
    sorter: &'a Sorter<'a>,
    loader: Mutex<Loader<'a>>,
}

impl<'a> Top<'a> {
    /// Keeps the `limit` least records. `sorter` is for its use alone.
    pub fn new(limit: usize, sorter: &'a Sorter<'a>, resources: &Resources) -> Top<'a> {
        Top {
            limit,
            thread_share: resources.buffer_size(),
            sorter,
            loader: Mutex::new(Loader::new(sorter)),
        }
    }

    /// An empty list for one thread.
    pub fn candidates(&'a self) -> Candidates<'a> {
        Candidates { top: self, stored: Text::default(), starts: Vec::new(), cutoff: None }
    }

    /// Passes the least records to `consumer`, once all candidates are handed in.
    pub fn drain(&self, consumer: &mut impl Consumer, sink: &dyn Sink) -> Result<()> {
        let first = First { left: self.limit, consumer };
        self.sorter.drain(&mut [&mut self.loader.lock()], &mut [first], sink)
    }
}

/// The records of one thread that may be among the least. No two may have equal keys.
pub struct Candidates<'a> {
    top: &'a Top<'a>,
    stored: Text,
    starts: Vec<usize>,
    /// A key that enough smaller ones have beaten.
    cutoff: Option<Vec<u8>>,
}

impl Candidates<'_> {
    /// Whether a record with this key stands a chance.
    #[inline]
    pub fn admits(&self, key: &[u8]) -> bool {
        self.cutoff.as_deref().is_none_or(|cutoff| key < cutoff)
    }

    /// Adds `record`, whose first `key_len` bytes are its key.
    pub fn push(&mut self, record: &Text, key_len: usize) -> Result<()> {
        self.starts.push(self.stored.len());
        Record::new(record.padded(), key_len, record.len()).store(&mut self.stored);
        if self.starts.len() > self.top.limit.saturating_mul(2).max(64) {
            self.prune();
        }
        if self.stored.len() > self.top.thread_share { self.hand_in() } else { Ok(()) }
    }

    fn prune(&mut self) {
        let record = |&start: &usize| Record::read(self.stored.padded(), start).0;
        let (least, beaten, _) =
            self.starts.select_nth_unstable_by_key(self.top.limit, |start| record(start).key());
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

    /// Gives the candidates so far to their [`Top`].
    pub fn hand_in(&mut self) -> Result<()> {
        let mut loader = self.top.loader.lock();
        for start in self.starts.drain(..) {
            let (record, _) = Record::read(self.stored.padded(), start);
            loader.push(record)?;
        }
        self.stored.clear();
        if self.top.sorter.is_full() { self.top.sorter.spill(&mut [&mut loader]) } else { Ok(()) }
    }
}

struct First<'a, C> {
    left: usize,
    consumer: &'a mut C,
}

impl<C: Consumer> Consumer for First<'_, C> {
    fn take(&mut self, record: Record<'_>, part: &mut Part<'_>) -> Result<()> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(()) };
        self.left = left;
        self.consumer.take(record, part)
    }

    fn end_range(&mut self, part: &mut Part<'_>) -> Result<()> {
        self.consumer.end_range(part)
    }
}
