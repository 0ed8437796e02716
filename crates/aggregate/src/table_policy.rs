//! Decides how much memory a table deserves, and whether it is worth using at all.
//!
//! A table pays when keys recur while they are in it. When they hardly do, records are cheaper to
//! send straight on. When they recur only over a longer span, a larger table saves more memory than
//! it takes. When only neighbours share a key, as in sorted input, a table in the cache finds all
//! that there is to find.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrtools_io::Resources;
use mrtools_record::load_u64;

use crate::table::MAX_BATCH;

/// After a table has not paid, this many times its rows go past it before it is tried again.
const BYPASS_FACTOR: usize = 32;

/// One key in this many is watched.
const WATCHED_ONE_IN: u64 = 4096;
const MOST_WATCHED: usize = 1 << 14;

/// What is known of where equal keys stand in the input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum KeyLocality {
    Unknown,
    /// So far, only next to each other.
    Adjacent,
    Anywhere,
}

pub struct TablePolicy {
    allowance: usize,
    locality: KeyLocality,
    /// A table has not paid if it has more keys than this percentage of its rows.
    most_new: usize,
    /// It gets more memory once its keys have been sent on so many times each.
    most_repeats: usize,
    /// The rows that the table has taken since it was last emptied.
    folded_rows: usize,
    /// Those of them that had the key of the row before.
    adjacent_rows: usize,
    rows_to_bypass: usize,
    hasher: RandomState,
    watched: HashSet<u64, RandomState>,
    /// How often a watched key has been sent on.
    sightings: usize,
}

impl TablePolicy {
    /// For the table of keys, past which a record costs a sort. It starts at 32 MiB.
    pub fn of_keys(resources: &Resources) -> TablePolicy {
        TablePolicy {
            locality: KeyLocality::Unknown,
            ..TablePolicy::new(128 * resources.block_size, 75, 3)
        }
    }

    /// For the table of a key's texts, past which one costs only its bytes. It starts in the cache.
    pub fn of_texts(resources: &Resources) -> TablePolicy {
        TablePolicy::new(4 * resources.block_size, 25, 6)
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
            sightings: 0,
        }
    }

    /// Whether a key that has left the table may well come again.
    pub fn expects_recurrence(&self) -> bool {
        self.locality != KeyLocality::Adjacent
    }

    /// The memory that the table's slots deserve.
    pub fn allowance(&self) -> usize {
        if self.expects_recurrence() { self.allowance } else { self.allowance / 64 }
    }

    /// The table has found a batch's rows at these places.
    #[inline]
    pub fn found(&mut self, places: &[usize]) {
        self.folded_rows += places.len();
        if self.locality != KeyLocality::Anywhere {
            self.adjacent_rows += places.iter().zip(&places[1..]).filter(|(a, b)| a == b).count();
        }
    }

    /// Whether the next `rows` should go through the table.
    pub fn folds(&mut self, rows: usize) -> bool {
        if !self.expects_recurrence() && 4 * self.sightings > 5 * self.watched.len() + 32 {
            *self = TablePolicy::new(self.allowance, self.most_new, self.most_repeats);
        } else if self.sightings > self.most_repeats * self.watched.len() + 8 {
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

    /// A full table of so many keys has been emptied.
    pub fn emptied(&mut self, keys: usize) {
        let rows = std::mem::take(&mut self.folded_rows);
        let adjacent = std::mem::take(&mut self.adjacent_rows);
        if self.locality != KeyLocality::Anywhere {
            // Neighbours in different batches have not been counted as such.
            let is_rare =
                rows.saturating_sub(keys + adjacent) <= 2 * adjacent / MAX_BATCH + keys / 1000;
            self.locality = if is_rare { KeyLocality::Adjacent } else { KeyLocality::Anywhere };
        }
        self.rows_to_bypass =
            if 100 * keys > self.most_new * rows { BYPASS_FACTOR * rows } else { 0 };
    }

    /// A record with this key has been sent on.
    #[inline]
    pub fn sent(&mut self, key: &[u8]) {
        self.sent_hash(self.hasher.hash_one(key));
    }

    /// As [`TablePolicy::sent`], for the first `len` bytes of `padded` in a bag. Only their ends are
    /// hashed: taking two texts for one costs no more than some memory.
    #[inline]
    pub fn sent_roughly(&mut self, item_list: u32, padded: &[u8], len: usize) {
        let word = |at| load_u64(padded, at) << (64 - 8 * len.clamp(1, 8));
        self.sent_hash(self.hasher.hash_one((
            u128::from(word(0)) << 64 | u128::from(word(len.saturating_sub(8))),
            item_list,
        )));
    }

    /// As [`TablePolicy::sent`], with a hash of the key.
    #[inline]
    pub fn sent_hash(&mut self, hash: u64) {
        if hash.is_multiple_of(WATCHED_ONE_IN)
            && (self.watched.len() < MOST_WATCHED || self.watched.contains(&hash))
        {
            self.watched.insert(hash);
            self.sightings += 1;
        }
    }
}
