//! The shuffle: partitions and stably sorts records, so that a program gets each key's together.

mod combining;
mod keying;
mod printer;

use std::fmt::{self, Display};
use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::{Block, Reader, Resources, Sink, Spool, SpoolStore};
use mrtools_record::counters::{Counters, FRAMEWORK};
use mrtools_record::scan::count_lines;
use mrtools_record::{Result, Text};
use mrtools_sort::{Loader, Record, Sorter};
use parking_lot::Mutex;

use crate::Partitioner;
use crate::tasks::{Attempt, Deliver, Phase};
pub use combining::combining;
pub use keying::{Keying, RecordKeying, ShuffleBuffer};
use printer::GroupPrinter;

/// An external sort of [`ShuffleBuffer`] records, by partition and then by key.
pub struct Shuffle<'a> {
    resources: &'a Resources,
    partitions: usize,
    sorter: Sorter<'a>,
    writers: Vec<ShuffleWriter>,
    groups: u64,
}

/// One thread's buffer and loader for adding records to the sorter.
struct ShuffleWriter {
    loader: Loader,
    records: u64,
    keyed: ShuffleBuffer,
}

impl ShuffleWriter {
    /// Moves the buffered records into the sorter.
    fn load(&mut self) -> Result<()> {
        let text: &Text = &self.keyed.text;
        let mut at = 0;
        while at < text.len() {
            let record;
            (record, at) = Record::read(text.padded(), at);
            self.loader.push(record)?;
            self.records += 1;
        }
        self.keyed.text.clear();
        Ok(())
    }
}

/// The sorted lines of one partition.
pub struct Partition<'s, 'a> {
    /// The partition's number.
    pub index: usize,
    /// Whether it has no line.
    pub is_empty: bool,
    source: PartitionData<'s, 'a>,
}

/// Where a partition's lines are read from.
enum PartitionData<'s, 'a> {
    /// The only partition, read only once, so it is streamed straight from the sorter.
    Unsorted(&'s Mutex<&'s mut Shuffle<'a>>),
    /// A byte range of the spooled, sorted lines.
    Spooled(&'s Spool<'a>, Range<u64>),
}

impl Partition<'_, '_> {
    /// Writes whole lines to `sink`, and returns how many.
    pub fn feed(&self, sink: &dyn Sink) -> Result<u64> {
        match &self.source {
            PartitionData::Unsorted(shuffle) => {
                shuffle.lock().drain(sink).map(|(records, _)| records)
            }
            PartitionData::Spooled(spool, range) => {
                spool.read(range.clone()).try_fold(0, |count, lines| {
                    let lines = lines?;
                    sink.write(&lines).map(|()| count + count_lines(&lines))
                })
            }
        }
    }
}

impl Display for Partition<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partition {}", self.index)
    }
}

/// A callback that writes a partition's lines to a sink.
pub type Feed<'a> = &'a (dyn Fn(&dyn Sink) -> Result<()> + Sync);

impl<'a> Shuffle<'a> {
    /// Returns an empty shuffle with this many partitions.
    pub fn new(partitions: usize, resources: &'a Resources) -> Shuffle<'a> {
        let sorter = Sorter::new(resources, resources.budget.sort_share());
        let writer = |_| ShuffleWriter {
            loader: Loader::new(&sorter),
            records: 0,
            keyed: ShuffleBuffer::new(partitions),
        };
        let writers = (0..resources.budget.threads).map(writer).collect();
        Shuffle { resources, partitions, sorter, writers, groups: 0 }
    }

    /// Adds the bytes of a [`ShuffleBuffer`] after all earlier records, and spills if memory is full.
    pub fn add(&mut self, keyed: &[u8]) -> Result<()> {
        self.writers[0].keyed.text.extend(keyed);
        self.writers[0].load()?;
        if self.sorter.is_full() { self.spill() } else { Ok(()) }
    }

    /// Reads on all threads until the input ends or memory is full, calling `key` to encode each
    /// block. Returns whether the input ended.
    pub(crate) fn read(
        &mut self,
        reader: &Reader<'_>,
        key: impl Fn(&mut Block<'_>, &mut ShuffleBuffer) -> Result<()> + Sync,
    ) -> Result<bool> {
        reader.read_until(
            &mut self.writers,
            || self.sorter.is_full(),
            |writer, block| {
                writer.loader.set_order(block.number())?;
                key(block, &mut writer.keyed)?;
                writer.load()
            },
        )
    }

    pub(crate) fn spill(&mut self) -> Result<()> {
        self.sorter
            .spill(&mut Vec::from_iter(self.writers.iter_mut().map(|writer| &mut writer.loader)))
    }

    pub(crate) fn records(&self) -> u64 {
        self.writers.iter().map(|writer| writer.records).sum()
    }

    /// Writes all lines in sorted order, which empties the shuffle. Returns the number of lines,
    /// and each partition's size in bytes.
    pub(crate) fn drain(&mut self, sink: &dyn Sink) -> Result<(u64, Vec<u64>)> {
        let records = self.records();
        let last_group = Mutex::default();
        let mut printers = Vec::from_iter(
            self.writers.iter().map(|_| GroupPrinter::new(self.partitions, &last_group)),
        );
        self.writers.iter_mut().for_each(|writer| writer.records = 0);
        let mut loaders = Vec::from_iter(self.writers.iter_mut().map(|writer| &mut writer.loader));
        self.sorter.drain(&mut loaders, &mut printers, sink)?;
        self.groups += printers.iter().map(|printer| printer.groups).sum::<u64>();
        let size = |partition: usize| printers.iter().map(|printer| printer.sizes[partition]).sum();
        Ok((records, (0..self.partitions).map(size).collect()))
    }

    /// Sorts the records and calls `work` with the partitions. With `ranges`, they are key ranges
    /// instead of hash partitions. Each can be fed repeatedly unless `is_fed_once`.
    pub(crate) fn with_partitions<T>(
        &mut self,
        ranges: Option<Partitioner>,
        is_fed_once: bool,
        work: impl FnOnce(&[Partition<'_, 'a>]) -> Result<T>,
    ) -> Result<T> {
        if is_fed_once && ranges.map_or(self.partitions, |ranges| ranges.count) == 1 {
            let is_empty = self.records() == 0;
            return work(&[Partition {
                index: 0,
                is_empty,
                source: PartitionData::Unsorted(&Mutex::new(self)),
            }]);
        }
        let spool =
            Mutex::new(SpoolStore::new(self.resources, self.resources.budget.memory / 4).spool());
        let (_, sizes) = self.drain(&spool)?;
        self.sorter.release();
        let spool = spool.into_inner();
        let ends = match ranges {
            Some(ranges) => cut_into_ranges(&spool, ranges)?,
            None => Vec::from_iter(
                sizes.iter().scan(0, |end, size| Some(*end + size).inspect(|&next| *end = next)),
            ),
        };
        let partition = |(index, (start, end))| Partition {
            index,
            is_empty: start == end,
            source: PartitionData::Spooled(&spool, start..end),
        };
        work(&[0].into_iter().chain(ends).tuple_windows().enumerate().map(partition).collect_vec())
    }

    /// Runs a task for each partition, or with `ranges`, for each of `ranges.count` key ranges.
    pub fn reduce(
        mut self,
        phase: &Phase<'_>,
        ranges: Option<Partitioner>,
        deliver: Deliver<'_>,
        work: impl Fn(&Partition<'_, '_>, Feed<'_>, &Attempt<'_>) -> Result<()> + Sync,
    ) -> Result<Counters> {
        let meter = &self.resources.meters.reduce;
        meter.expect(self.records());
        let is_fed_once = phase.retries == 0 && phase.tolerated == 0;
        let mut counters = self.with_partitions(ranges, is_fed_once, |partitions| {
            phase.job_status.note_partitions(partitions.iter().filter_map(|partition| {
                match &partition.source {
                    PartitionData::Spooled(_, range) => Some(range.end - range.start),
                    PartitionData::Unsorted(_) => None,
                }
            }));
            phase.run(partitions.iter(), deliver, |partition, attempt| {
                let fed = Mutex::new(0);
                let feed = |sink: &dyn Sink| {
                    partition
                        .feed(&|lines: &[u8]| {
                            sink.write(lines)?;
                            let count = count_lines(lines);
                            *fed.lock() += count;
                            meter.advance(count);
                            Ok(())
                        })
                        .map(drop)
                };
                work(partition, &feed, attempt).inspect_err(|_| meter.retreat(*fed.lock()))?;
                attempt.count(FRAMEWORK, "Reduce input records", fed.into_inner());
                Ok(())
            })
        })?;
        counters.add(FRAMEWORK, "Reduce input groups", self.groups);
        counters.add(FRAMEWORK, "Spilled Records", self.spilled_records());
        Ok(counters)
    }

    pub(crate) fn spilled_records(&self) -> u64 {
        self.sorter.spilled_records()
    }
}

/// Cuts the sorted lines into ranges of about equal size, and returns their end offsets. Lines with
/// the same partition fields stay in the same range.
fn cut_into_ranges(sorted: &Spool<'_>, ranges: Partitioner) -> Result<Vec<u64>> {
    let next_boundary = |mut at: u64| {
        let mut is_first = true;
        let mut open = None::<Vec<u8>>;
        for piece in sorted.read(at..sorted.size()) {
            for line in piece?.lines_with_terminator() {
                let fields = ranges.hashed_fields(line.lines().next().unwrap_or_default()).0;
                let fields = fields.trim_end_with(|character| character == '\t');
                // Skip the first line, since `at` may be in the middle of it.
                if !std::mem::take(&mut is_first)
                    && open.get_or_insert_with(|| fields.into()) != fields
                {
                    return Ok(at);
                }
                at += line.len() as u64;
            }
        }
        Ok(at)
    };
    let mut end = 0;
    let mut end_of = |range: u128| {
        let wanted = (u128::from(sorted.size()) * range / ranges.count as u128) as u64;
        end = if wanted > end { next_boundary(wanted)? } else { end };
        Ok(end)
    };
    (1..=ranges.count as u128).map(&mut end_of).collect()
}
