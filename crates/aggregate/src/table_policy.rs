//! Decides how much memory a hash table gets, and when to bypass it.
//!
//! A table helps when keys recur while they are still in it. If they rarely do, it is cheaper to
//! bypass the table. If they recur only after it has been flushed, a larger table saves more memory
//! than it takes. If equal keys are always adjacent, as in sorted input, a table that fits the CPU
//! cache finds all the repeats.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrtools_io::Resources;
use mrtools_record::Padded;

use crate::table::MAX_BATCH;

/// After a table has merged too few rows, this many times its row count bypass it before it is
/// tried again.
const BYPASS_FACTOR: usize = 32;

/// One key in this many is sampled, by its hash, to estimate how often keys recur.
const WATCHED_ONE_IN: u64 = 4096;
/// The maximum number of sampled keys.
const MOST_WATCHED: usize = 1 << 14;

/// Where equal keys have been seen in the input, relative to each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum KeyLocality {
    Unknown,
    /// So far, only next to each other.
    Adjacent,
    Anywhere,
}

/// Statistics on one table's keys, from which its size limit and bypass periods are chosen.
pub struct TablePolicy {
    allowance: usize,
    locality: KeyLocality,
    /// The table is bypassed if, at a flush, its keys exceed this percentage of its rows.
    most_new: usize,
    /// The allowance doubles once sampled keys have been sent on more than this many times each, on
    /// average.
    most_repeats: usize,
    /// The number of rows added to the table since it was last flushed.
    folded_rows: usize,
    /// How many of those rows had the same key as the row before.
    adjacent_rows: usize,
    rows_to_bypass: usize,
    hasher: RandomState,
    /// The hashes of the sampled keys.
    watched: HashSet<u64, RandomState>,
    /// The total number of times that sampled keys have been sent on.
    sample_hits: usize,
}

impl TablePolicy {
    /// Returns the policy for the table of group keys. A record that is not merged there has to be
    /// sorted, so the allowance starts large: 32 MiB at the largest block size.
    pub fn of_keys(resources: &Resources) -> TablePolicy {
        TablePolicy {
            locality: KeyLocality::Unknown,
            ..TablePolicy::new(128 * resources.budget.block_size, 75, 3)
        }
    }

    /// Returns the policy for a `RepeatCounter`'s table. A text that is not merged there costs only
    /// its bytes, so the allowance starts small enough for the CPU cache.
    pub fn of_texts(resources: &Resources) -> TablePolicy {
        TablePolicy::new(4 * resources.budget.block_size, 25, 6)
    }

    fn new(allowance: usize, most_new: usize, most_repeats: usize) -> TablePolicy {
        let (hasher, watched) = Default::default();
        TablePolicy {
            allowance,
            most_new,
            most_repeats,
            locality: KeyLocality::Anywhere,
            folded_rows: 0,
            adjacent_rows: 0,
            rows_to_bypass: 0,
            hasher,
            watched,
            sample_hits: 0,
        }
    }

    /// Whether a key that has been flushed is likely to occur again.
    pub fn expects_recurrence(&self) -> bool {
        self.locality != KeyLocality::Adjacent
    }

    /// Returns the current size limit for the table's slots, in bytes.
    pub fn allowance(&self) -> usize {
        if self.expects_recurrence() { self.allowance } else { self.allowance / 64 }
    }

    /// Records a batch lookup. `places` are the cell indexes that the table returned.
    #[inline]
    pub fn found(&mut self, places: &[usize]) {
        self.folded_rows += places.len();
        if self.locality != KeyLocality::Anywhere {
            self.adjacent_rows += places.iter().zip(&places[1..]).filter(|(a, b)| a == b).count();
        }
    }

    /// Returns whether the next `rows` rows should go through the table rather than bypass it.
    /// First raises the allowance if the sampled keys recur often enough.
    pub fn folds(&mut self, rows: usize) -> bool {
        if !self.expects_recurrence() && 4 * self.sample_hits > 5 * self.watched.len() + 32 {
            *self = TablePolicy::new(self.allowance, self.most_new, self.most_repeats);
        } else if self.sample_hits > self.most_repeats * self.watched.len() + 8 {
            *self = TablePolicy::new(
                self.allowance.saturating_mul(2),
                self.most_new,
                self.most_repeats,
            );
        }
        let folds = self.rows_to_bypass == 0;
        self.rows_to_bypass = self.rows_to_bypass.saturating_sub(rows);
        folds
    }

    /// Records the flush of a full table that held `keys` keys, and decides whether to bypass it.
    pub fn emptied(&mut self, keys: usize) {
        let rows = std::mem::take(&mut self.folded_rows);
        let adjacent = std::mem::take(&mut self.adjacent_rows);
        if self.locality != KeyLocality::Anywhere {
            // `adjacent` misses equal neighbours on either side of a batch boundary.
            let is_rare =
                rows.saturating_sub(keys + adjacent) <= 2 * adjacent / MAX_BATCH + keys / 1000;
            self.locality = if is_rare { KeyLocality::Adjacent } else { KeyLocality::Anywhere };
        }
        self.rows_to_bypass =
            if 100 * keys > self.most_new * rows { BYPASS_FACTOR * rows } else { 0 };
    }

    /// Records that a record with this key has been sent on, by a flush or a bypass.
    #[inline]
    pub fn sent(&mut self, key: &[u8]) {
        self.sent_hash(self.hasher.hash_one(key));
    }

    /// Like [`TablePolicy::sent`], for a text in an item list.
    /// Hashes only its first and last 8 bytes, since a collision only costs some memory.
    #[inline]
    pub fn sent_roughly(&mut self, item_list: u32, text: Padded<'_>) {
        let len = text.len();
        let word = |at| text.load_u64(at) << (64 - 8 * len.clamp(1, 8));
        self.sent_hash(self.hasher.hash_one((
            u128::from(word(0)) << 64 | u128::from(word(len.saturating_sub(8))),
            item_list,
        )));
    }

    /// Like [`TablePolicy::sent`], given a hash of the key.
    #[inline]
    pub fn sent_hash(&mut self, hash: u64) {
        if hash.is_multiple_of(WATCHED_ONE_IN)
            && (self.watched.len() < MOST_WATCHED || self.watched.contains(&hash))
        {
            self.watched.insert(hash);
            self.sample_hits += 1;
        }
    }
}
