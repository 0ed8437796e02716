//! The distinct texts of one key, and how often each occurs.
//!
//! A few texts are simply sorted. More are counted in a hash table. Once that outgrows the CPU
//! cache, they are partitioned by hash, and all threads count one partition at a time. Whatever
//! exceeds the memory limit goes through a sorter, which can spill to disk.

use std::mem::take;

use mrtools_io::{Resources, threads};

use mrtools_record::{Padded, Result, Span, Text};
use mrtools_sort::{Loader, LocalSorter, Record};
use parking_lot::Mutex;

use crate::hash_partitions::HashPartitions;
use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

/// Buffered texts are counted once they take this many bytes.
const WAITING_BYTES: usize = 32 << 10;
/// The memory required for each thread that helps to partition texts.
const PARTITIONING_BYTES: usize = 64 << 20;

/// Emptying a table takes time by its size, so a larger one is not kept for the next key.
const KEPT_TABLE_BYTES: usize = 4 << 20;

/// The state of `distinct`, `mode` and `set`: a count for each distinct text.
pub struct FrequencyTable<'a> {
    resources: &'a Resources,
    memory: usize,
    texts: Text,
    /// The buffered texts that are not yet counted: a span of `texts` and a repeat count for each.
    waiting: Vec<(Span, u64)>,
    /// Maps each text to one cell, which holds its count.
    table: Option<Table>,
    /// One for each thread that partitions texts. Empty until the table overflows.
    partitions: Vec<HashPartitions>,
    overflow: Overflow<'a>,
}

/// Receives the texts that do not stay in the table. Its sorter is created on first use.
struct Overflow<'a> {
    resources: &'a Resources,
    memory: usize,
    sorter: Mutex<Option<LocalSorter<'a>>>,
}

impl Overflow<'_> {
    /// Adds `text`, with `count`, to `hash_partitions`. If that is
    /// `None` or the text is too long for it, the text goes to the sorter.
    #[inline]
    fn add(
        &self,
        hash_partitions: Option<&mut HashPartitions>,
        text: Padded<'_>,
        count: u64,
    ) -> Result<()> {
        let write_count = |rest: &mut Text| {
            if count != 1 {
                rest.extend(&count.to_le_bytes());
            }
        };
        match hash_partitions {
            Some(hash_partitions) => hash_partitions
                .build(text, write_count, |record| self.load(|loader| loader.push(record)))
                .map(drop),
            None => self.load(|loader| loader.build(text, write_count)),
        }
    }

    #[inline]
    fn load(&self, load: impl FnOnce(&mut Loader) -> Result<()>) -> Result<()> {
        self.sorter
            .lock()
            .get_or_insert_with(|| LocalSorter::new(self.resources, self.memory))
            .load(load)
    }
}

impl<'a> FrequencyTable<'a> {
    pub fn new(resources: &'a Resources, memory: usize) -> FrequencyTable<'a> {
        FrequencyTable {
            resources,
            memory,
            texts: Text::default(),
            waiting: Vec::new(),
            table: None,
            partitions: Vec::new(),
            overflow: Overflow { resources, memory: memory / 4, sorter: Mutex::default() },
        }
    }

    /// Returns the memory used by the texts that are not yet counted.
    pub fn bytes(&self) -> usize {
        self.texts.len() + size_of_val(&*self.waiting)
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], count: u64) {
        self.waiting.push((self.texts.build(|texts| texts.extend(text)), count));
    }

    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        // With several partitioning threads, buffer more, so that starting them is worthwhile.
        let most =
            WAITING_BYTES.max(self.partitions.len().saturating_sub(1) * PARTITIONING_BYTES / 16);
        if self.bytes() > most.min(self.memory / 4) { self.count_waiting() } else { Ok(()) }
    }

    /// Returns the table size above which partitioning is faster, or `None` if there is too little
    /// memory to partition.
    fn partitioning_limit(&self) -> Option<usize> {
        let block_size = self.resources.budget.block_size;
        (self.memory >= 256 * block_size.max(1 << 10)).then_some(64 * block_size)
    }

    /// Moves the buffered texts to the table, or to the hash partitions once those are in use.
    #[cold]
    fn count_waiting(&mut self) -> Result<()> {
        let mut waiting = take(&mut self.waiting);
        let texts = take(&mut self.texts);
        let mut table = self
            .table
            .take()
            .map_or_else(|| Table::new(1, waiting.iter().map(|(text, _)| text.len())), Ok)?;
        let memory = (self.memory / 2).min(MAX_MEMORY);
        let limit = self.partitioning_limit();
        let mut rest = &waiting[..];
        while !rest.is_empty() && self.partitions.is_empty() {
            if table.make_room(memory, limit.unwrap_or(usize::MAX), 0)? {
                let batch = rest.split_off(..rest.len().min(MAX_BATCH)).unwrap_or_default();
                let spans = Vec::from_iter(batch.iter().map(|&(text, _)| text));
                add_counts(&mut table, texts.padded(), &spans, |index| batch[index].1);
                continue;
            }
            let threads =
                (self.memory / PARTITIONING_BYTES).clamp(1, self.resources.budget.threads);
            self.partitions.resize_with(limit.map_or(0, |_| threads), HashPartitions::default);
            table.drain(|text, cells| {
                self.overflow.add(self.partitions.first_mut(), text, count_in(cells))
            })?;
        }
        let pieces = rest.chunks(rest.len().div_ceil(self.partitions.len().max(1)).max(1));
        threads::share(
            self.resources,
            &mut self.partitions,
            pieces,
            |hash_partitions, _, piece| {
                piece.iter().try_for_each(|&(text, count)| {
                    self.overflow.add(Some(hash_partitions), texts.slice(text), count)
                })
            },
        )?;
        waiting.clear();
        self.table = Some(table);
        self.waiting = waiting;
        self.texts = texts;
        self.texts.clear();
        let partitioned: usize = self.partitions.iter().map(HashPartitions::bytes).sum();
        if partitioned > self.memory / 4 * 3 { self.sort_partitioned() } else { Ok(()) }
    }

    /// Counts the partitioned texts and moves them to the sorter.
    fn sort_partitioned(&mut self) -> Result<()> {
        // Count on one thread only, since the sorter needs the threads itself.
        count_partitioned(take(&mut self.partitions), self.resources, 1, |text, count| {
            self.overflow.add(None, text, count)
        })
    }

    /// Visits each distinct text with its count, in order if `must_sort`, and empties the table.
    pub fn drain(
        &mut self,
        must_sort: bool,
        mut visit: impl FnMut(&[u8], u64) -> Result<()> + Send,
    ) -> Result<()> {
        if self.table.as_ref().is_none_or(|table| table.keys() == 0)
            && self.partitions.is_empty()
            && self.overflow.sorter.get_mut().is_none()
        {
            return self.drain_waiting(visit);
        }
        self.count_waiting()?;
        let mut table = self.table.take().expect("it has just been filled");
        if must_sort || self.overflow.sorter.get_mut().is_some() {
            table.drain(|text, cells| self.overflow.add(None, text, count_in(cells)))?;
            self.sort_partitioned()?;
        } else {
            table.drain(|text, cells| visit(&text, count_in(cells)))?;
            let partitions = take(&mut self.partitions);
            let threads = self.resources.budget.threads;
            count_partitioned(partitions, self.resources, threads, |text, count| {
                visit(&text, count)
            })?;
        }

        self.table = Some(table).filter(|table| table.slot_bytes() <= KEPT_TABLE_BYTES);
        let Some(sorter) = self.overflow.sorter.get_mut().take() else { return Ok(()) };
        let count = |record: Record<'_>| count_at(record.payload());
        sorter.fold_by_key(|total: u64, record| total.saturating_add(count(record)), visit)
    }

    /// Sorts, visits and clears the buffered texts. Used when there are no others.
    fn drain_waiting(&mut self, mut visit: impl FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
        let texts = &self.texts;
        // The first 8 bytes, compared as an integer, decide most comparisons without a call.
        let start = |text: Span| {
            let unused = u64::MAX.checked_shr(8 * text.len().min(8) as u32).unwrap_or(0);
            texts.padded().load_u64(text.start as usize).swap_bytes() & !unused
        };
        let order = |a: &(Span, u64), b: &(Span, u64)| {
            start(a.0).cmp(&start(b.0)).then_with(|| texts[a.0].cmp(&texts[b.0]))
        };
        self.waiting.sort_unstable_by(order);
        for equal in self.waiting.chunk_by(|a, b| order(a, b).is_eq()) {
            visit(
                &texts[equal[0].0],
                equal.iter().fold(0, |total, (_, count)| count.saturating_add(total)),
            )?;
        }
        self.waiting.clear();
        self.texts.clear();
        Ok(())
    }
}

fn count_in(cells: &[u128]) -> u64 {
    cells[0].try_into().unwrap_or(u64::MAX)
}

/// Returns the count in a record's payload. An empty payload means 1.
#[inline]
fn count_at(payload: Padded<'_>) -> u64 {
    if payload.is_empty() { 1 } else { payload.load_u64(0) }
}

/// Adds `count(index)` to the count of each of `texts`. The table must have room.
#[inline]
fn add_counts(table: &mut Table, padded: Padded<'_>, texts: &[Span], count: impl Fn(usize) -> u64) {
    let places = &mut [0; MAX_BATCH][..texts.len()];
    table.find(padded, texts, places);
    let cells = table.cells();
    places.iter().enumerate().for_each(|(index, &place)| cells[place] += u128::from(count(index)));
}

/// Counts the texts in the partitions on up to `threads` threads. Calls `visit` with each distinct
/// text and its count.
fn count_partitioned(
    partitions: Vec<HashPartitions>,
    resources: &Resources,
    threads: usize,
    visit: impl FnMut(Padded<'_>, u64) -> Result<()> + Send,
) -> Result<()> {
    if partitions.is_empty() {
        return Ok(());
    }
    let visit = Mutex::new(visit);
    let mut tables = Vec::from_iter((0..threads).map(|_| None));
    threads::share(
        resources,
        &mut tables,
        HashPartitions::gather(partitions)?.into_iter(),
        |table, _, gathered| {
            gathered.partitions().try_for_each(|partition| {
                gathered.for_each_batch(partition, |batch| {
                    add_counts(
                        batch.table_with_room(table, 1)?,
                        batch.padded,
                        batch.keys,
                        |index| count_at(batch.payload(index)),
                    );
                    Ok(())
                })?;
                let visit = &mut *visit.lock();
                table
                    .iter_mut()
                    .try_for_each(|table| table.drain(|text, cells| visit(text, count_in(cells))))
            })
        },
    )
}
