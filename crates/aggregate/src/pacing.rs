//! Decides how much memory a table deserves, and whether it is worth using at all.
//!
//! A table pays when keys recur while they are in it. When they hardly do, records are cheaper to
//! send straight to the sorter. When they recur only over a longer span, a larger table saves
//! more memory than it takes.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

/// What a table may take before more has been shown to pay.
const FIRST_ALLOWANCE: usize = 32 << 20;

/// After a table has not paid, this many times its rows go past it before it is tried again.
const BYPASS_FACTOR: usize = 32;

/// One key in this many is watched.
const WATCHED_ONE_IN: u64 = 4096;
const MOST_WATCHED: usize = 1 << 14;

pub struct Pacing {
    pub allowance: usize,
    /// The rows that the table has taken since it was last emptied.
    folded_rows: usize,
    rows_to_bypass: usize,
    hasher: RandomState,
    watched: HashSet<u64, RandomState>,
    /// How often a watched key has gone to the sorter.
    sightings: usize,
}

impl Pacing {
    pub fn new() -> Pacing {
        Pacing {
            allowance: FIRST_ALLOWANCE,
            folded_rows: 0,
            rows_to_bypass: 0,
            hasher: RandomState::default(),
            watched: HashSet::default(),
            sightings: 0,
        }
    }

    /// Whether the next `rows` should go through the table.
    pub fn folds(&mut self, rows: usize) -> bool {
        if self.sightings > 2 * self.watched.len() + 8 {
            *self = Pacing { allowance: self.allowance.saturating_mul(2), ..Pacing::new() };
        }
        let folds = self.rows_to_bypass == 0;
        self.rows_to_bypass = self.rows_to_bypass.saturating_sub(rows);
        self.folded_rows += if folds { rows } else { 0 };
        folds
    }

    /// A full table of so many keys has been emptied.
    pub fn emptied(&mut self, keys: usize) {
        let rows = std::mem::take(&mut self.folded_rows);
        self.rows_to_bypass = if 4 * keys > 3 * rows { BYPASS_FACTOR * rows } else { 0 };
    }

    /// A record with this key has gone to the sorter.
    #[inline]
    pub fn sent(&mut self, key: &[u8]) {
        let hash = self.hasher.hash_one(key);
        if hash.is_multiple_of(WATCHED_ONE_IN)
            && (self.watched.len() < MOST_WATCHED || self.watched.contains(&hash))
        {
            self.watched.insert(hash);
            self.sightings += 1;
        }
    }
}
