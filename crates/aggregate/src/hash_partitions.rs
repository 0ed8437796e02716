//! In-memory hash partitioning of short records. There are enough partitions that a hash table of
//! one partition's keys fits the CPU cache. With millions of keys, that is faster than one large
//! table or a sort.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use mrtools_io::{Pages, prefetch};
use mrtools_record::{PAD, Padded, Result, Span, Text};
use mrtools_sort::Record;

use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

/// The number of shards. A shard is a group of partitions that share arenas, so its memory can be
/// freed as soon as those partitions are processed.
const SHARDS: usize = 16;
const PER_SHARD: usize = 64;

/// The bytes that a partition allocates from its shard at a time.
const BLOCK: usize = 8 << 10;

/// The size of a shard's first arena. Later ones grow up to the size of a huge page.
const FIRST_ARENA: usize = PER_SHARD * BLOCK;
const LARGEST_ARENA: usize = 2 << 20;

/// The maximum size of a stored record. Longer ones are refused.
pub const LONGEST: usize = BLOCK / 4;

/// Shared, since all threads must assign a key to the same partition.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A block of an arena, owned by one partition. `start..end` is filled; `end` may grow to `limit`.
#[derive(Clone, Copy, Default)]
struct ArenaBlock {
    arena: u32,
    start: u32,
    end: u32,
    limit: u32,
}

/// A group of one thread's partitions, and the arenas that hold their records.
pub struct Shard {
    arenas: Vec<Pages<u8>>,
    /// The bytes of the last arena that have been allocated to blocks.
    used: usize,
    open: [ArenaBlock; PER_SHARD],
    full: [Vec<ArenaBlock>; PER_SHARD],
}

/// One thread's records, partitioned by the hash of their keys.
#[derive(Default)]
#[repr(align(128))]
pub struct HashPartitions {
    shards: Vec<Shard>,
    /// Records not yet copied to their partitions. Copying them in a separate loop keeps the stores
    /// from stalling the loads.
    staged: Text,
    /// The span and partition of each staged record.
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

    /// Starts a new block for `partition`. Returns the size of the arena allocated for it, or 0.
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
    /// Returns the total size of the arenas.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether no record has been added.
    pub fn is_empty(&self) -> bool {
        self.shards.is_empty() && self.places.is_empty()
    }

    /// Adds a record with this key, whose payload `write_rest` appends. A record that is too long
    /// goes to `refused`. Returns the key's hash.
    #[inline]
    pub fn build(
        &mut self,
        key: Padded<'_>,
        write_rest: impl FnOnce(&mut Text),
        refused: impl FnOnce(Record<'_>) -> Result<()>,
    ) -> Result<u64> {
        let hash = HASHER.hash_one(key.bytes());
        let stored = self.staged.build(|staged| Record::store_after_key(staged, key, write_rest));
        if stored.len() > LONGEST {
            refused(Record::read(self.staged.padded(), stored.start as usize).0)?;
            self.staged.truncate(stored.start as usize);
            return Ok(hash);
        }
        self.places.push((stored, (hash >> 32) as u32 % (SHARDS * PER_SHARD) as u32));
        if self.places.len() == MAX_BATCH { self.distribute().map(|()| hash) } else { Ok(hash) }
    }

    /// Copies the staged records to their partitions.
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
            staged.slice(stored.range()).copy_to(room);
        }
        self.staged.clear();
        Ok(())
    }

    /// Regroups the records of several threads by shard.
    pub fn gather(
        partitions: impl IntoIterator<Item = HashPartitions>,
    ) -> Result<Vec<MergedShard>> {
        let mut gathered = Vec::from_iter((0..SHARDS).map(|_| MergedShard(Vec::new())));
        for mut hash_partitions in partitions {
            hash_partitions.distribute()?;
            gathered
                .iter_mut()
                .zip(hash_partitions.shards)
                .for_each(|(all, shard)| all.0.push(shard));
        }
        Ok(gathered)
    }
}

/// The same shard from every thread, and thus all records of that shard's partitions.
pub struct MergedShard(Vec<Shard>);

/// A batch of one partition's records, as offsets into `padded`.
pub struct PartitionRecords<'a> {
    pub padded: Padded<'a>,
    pub keys: &'a [Span],
    /// The end offset of each record. Its payload lies between its key and that offset.
    pub ends: &'a [u32],
}

impl PartitionRecords<'_> {
    /// Creates or grows `table` so that it has room for these keys. A partition is about a
    /// thousandth of the data that was in memory, so its table may always grow.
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

    /// Returns the payload of the record at `index`.
    #[inline]
    pub fn payload(&self, index: usize) -> Padded<'_> {
        self.padded.slice(self.keys[index].end as usize..self.ends[index] as usize)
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
                let arena = &shard.arenas[block.arena as usize];
                Padded::new(&arena[block.start as usize..], (block.end - block.start) as usize)
            })
        });
        let mut blocks = blocks.peekable();
        while let Some(padded) = blocks.next() {
            let len = padded.len();
            let upcoming = blocks.peek().unwrap_or(&padded).with_padding();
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
