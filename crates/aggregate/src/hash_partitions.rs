//! Short records, dealt by a hash into so many partitions that a table of one partition's keys fits
//! the cache. Among millions of keys, that is quicker than one table or a sort.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use mrtools_io::{Pages, prefetch};
use mrtools_record::{PAD, Result, Span, Text};
use mrtools_sort::Record;

use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

/// Partitions share their memory within a shard, which can so be freed when they are done.
const SHARDS: usize = 16;
const PER_SHARD: usize = 64;

/// What a partition takes from its shard at a time.
const BLOCK: usize = 8 << 10;

/// A shard's arenas double from the first size until each is a huge page.
const FIRST_ARENA: usize = PER_SHARD * BLOCK;
const LARGEST_ARENA: usize = 2 << 20;

/// The longest record that is taken.
pub const LONGEST: usize = BLOCK / 4;

/// All threads must deal a key to the same partition.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A stretch of one of a shard's arenas.
#[derive(Clone, Copy, Default)]
struct ArenaBlock {
    arena: u32,
    start: u32,
    end: u32,
    limit: u32,
}

/// Some partitions of one thread's records.
pub struct Shard {
    arenas: Vec<Pages<u8>>,
    /// How much of the last arena has been given out.
    used: usize,
    open: [ArenaBlock; PER_SHARD],
    full: [Vec<ArenaBlock>; PER_SHARD],
}

/// One thread's records.
#[derive(Default)]
#[repr(align(128))]
pub struct HashPartitions {
    shards: Vec<Shard>,
    /// The latest records, each with its partition. Dealing them in a loop of its own keeps the
    /// stores from holding up the loads.
    staged: Text,
    places: Vec<(Span, u32)>,
    bytes: usize,
}

impl Shard {
    fn new() -> Shard {
        Shard {
            arenas: Vec::new(),
            used: 0,
            open: [ArenaBlock::default(); PER_SHARD],
            full: std::array::from_fn(|_| Vec::new()),
        }
    }

    /// Returns how much memory it has taken.
    #[cold]
    fn open_block(&mut self, partition: usize) -> Result<usize> {
        let last = self.arenas.last().map_or(0, |arena| arena.len());
        let mut taken = 0;
        if self.used == last {
            taken = (4 * last).clamp(FIRST_ARENA, LARGEST_ARENA);
            self.arenas.push(Pages::zeroed(taken)?);
            self.used = 0;
        }
        let arena = self.arenas.len() as u32 - 1;
        let start = self.used as u32;
        self.used += BLOCK;
        let new = ArenaBlock { arena, start, end: start, limit: (self.used - PAD) as u32 };
        self.full[partition].push(std::mem::replace(&mut self.open[partition], new));
        Ok(taken)
    }
}

impl HashPartitions {
    /// The memory that it has taken.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it has been given no record.
    pub fn is_empty(&self) -> bool {
        self.shards.is_empty() && self.places.is_empty()
    }

    /// Adds the record whose key is the first `key_len` bytes of `padded`, and whose rest is what
    /// `write_rest` appends. One that is too long goes to `refused`. Returns the key's hash.
    #[inline]
    pub fn build(
        &mut self,
        padded: &[u8],
        key_len: usize,
        write_rest: impl FnOnce(&mut Text),
        refused: impl FnOnce(Record<'_>) -> Result<()>,
    ) -> Result<u64> {
        let hash = HASHER.hash_one(&padded[..key_len]);
        let stored = self
            .staged
            .build(|staged| Record::store_after_key(staged, padded, key_len, write_rest));
        if stored.len() > LONGEST {
            refused(Record::read(self.staged.padded(), stored.start as usize).0)?;
            self.staged.truncate(stored.start as usize);
            return Ok(hash);
        }
        self.places.push((stored, (hash >> 32) as u32 % (SHARDS * PER_SHARD) as u32));
        if self.places.len() == MAX_BATCH { self.distribute().map(|()| hash) } else { Ok(hash) }
    }

    fn distribute(&mut self) -> Result<()> {
        self.shards.resize_with(SHARDS, Shard::new);
        let staged = self.staged.padded();
        for (stored, partition) in self.places.drain(..) {
            let shard = &mut self.shards[partition as usize / PER_SHARD];
            let partition = partition as usize % PER_SHARD;
            if shard.open[partition].end + stored.len() as u32 > shard.open[partition].limit {
                self.bytes += shard.open_block(partition)?;
            }
            let block = &mut shard.open[partition];
            let room = &mut shard.arenas[block.arena as usize][block.end as usize..];
            block.end += stored.len() as u32;
            prefetch(room, 2 * PAD);
            Text::copy_padded(room, &staged[stored.start as usize..], stored.len());
        }
        self.staged.clear();
        Ok(())
    }

    /// Regroups the records of several threads by shard.
    pub fn gather(
        is_partitioning: impl IntoIterator<Item = HashPartitions>,
    ) -> Result<Vec<MergedShard>> {
        let mut gathered = Vec::from_iter((0..SHARDS).map(|_| MergedShard(Vec::new())));
        for mut hash_partitions in is_partitioning {
            hash_partitions.distribute()?;
            gathered
                .iter_mut()
                .zip(hash_partitions.shards)
                .for_each(|(all, shard)| all.0.push(shard));
        }
        Ok(gathered)
    }
}

/// All threads' records of some partitions.
pub struct MergedShard(Vec<Shard>);

/// Records in the same padded bytes.
pub struct PartitionRecords<'a> {
    pub padded: &'a [u8],
    pub keys: &'a [Span],
    /// Where each one ends. What lies between its key and there is its rest.
    pub ends: &'a [u32],
}

impl PartitionRecords<'_> {
    /// Makes `table` one that has room for these keys. A partition is a thousandth of what was in
    /// memory, so its table may always grow.
    pub fn table_with_room<'t>(
        &self,
        table: &'t mut Option<Table>,
        state_cells: usize,
    ) -> Result<&'t mut Table> {
        let table = match table {
            Some(table) => table,
            none => none.insert(Table::new(state_cells, self.keys.iter().map(|key| key.len()))?),
        };
        table.make_room(usize::MAX, MAX_MEMORY, 0)?;
        Ok(table)
    }
    #[inline]
    pub fn rest(&self, index: usize) -> Range<usize> {
        self.keys[index].end as usize..self.ends[index] as usize
    }
}

impl MergedShard {
    pub fn partitions(&self) -> Range<usize> {
        0..PER_SHARD
    }

    /// Visits a partition's records, at most [`MAX_BATCH`] at a time.
    #[inline]
    pub fn for_each_batch(
        &self,
        partition: usize,
        mut visit: impl FnMut(PartitionRecords<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut keys = [Span::ABSENT; MAX_BATCH];
        let mut ends = [0; MAX_BATCH];
        let blocks = self.0.iter().flat_map(|shard| {
            let blocks = shard.full[partition]
                .iter()
                .chain([&shard.open[partition]])
                .filter(|block| block.end > block.start);
            blocks.map(|block| {
                (
                    &shard.arenas[block.arena as usize][block.start as usize..],
                    (block.end - block.start) as usize,
                )
            })
        });
        let mut blocks = blocks.peekable();
        while let Some((padded, len)) = blocks.next() {
            let upcoming = blocks.peek().map_or(padded, |&(next, _)| next);
            let mut at = 0;
            while at < len {
                let mut count = 0;
                while at < len && count < MAX_BATCH {
                    prefetch(upcoming, at);
                    let (record, end) = Record::read(padded, at);
                    let start = end - record.len();
                    keys[count] = Span::new(start, start + record.key_len());
                    ends[count] = end as u32;
                    at = end;
                    count += 1;
                }
                visit(PartitionRecords { padded, keys: &keys[..count], ends: &ends[..count] })?;
            }
        }
        Ok(())
    }
}
