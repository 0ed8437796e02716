//! Sorts one range of keys that is small enough for the CPU cache.

use std::ops::Range;

use mrtools_io::prefetch;
use mrtools_record::{PAD, Result};

use crate::Record;

/// Groups of up to this many records are sorted by comparing their keys directly.
const FEW: usize = 6;
/// Prefetch distance, in records.
const LOOKAHEAD: usize = 8;

/// A stable in-memory sorter. It packs a few key bytes and the record's index into a `u64` and
/// sorts those, then sorts each group of ties by the next few bytes. The index keeps equal keys in
/// order.
#[derive(Default)]
#[repr(align(128))]
pub struct RangeSorter<'a> {
    records: Vec<Record<'a>>,
    /// One per record: key bytes in the high bits, the index into `records` in the low bits.
    entries: Vec<u64>,
    /// Ranges of `entries` still to be sorted, each with the key length known to be equal in it.
    ties: Vec<(Range<usize>, usize)>,
}

impl<'a> RangeSorter<'a> {
    #[inline]
    pub fn push(&mut self, record: Record<'a>) {
        self.records.push(record);
    }

    /// Visits the records in key order, and leaves the sorter empty.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(Record<'a>) -> Result<()>) -> Result<()> {
        let index_mask = self.sort();
        let record = |entry: &u64| self.records[(entry & index_mask) as usize];
        for (index, entry) in self.entries.iter().enumerate() {
            // Prefetch: scattered short records take a cache line each, so a range can outgrow the
            // cache.
            if let Some(later) = self.entries.get(index + LOOKAHEAD).map(record) {
                prefetch(later.bytes().with_padding(), 0);
                prefetch(later.bytes().with_padding(), PAD - 1);
            }
            visit(record(entry))?;
        }
        self.records.clear();
        Ok(())
    }

    /// Sorts `entries`, and returns the mask that extracts a record index from an entry.
    fn sort(&mut self) -> u64 {
        let RangeSorter { records, entries, ties } = self;
        let index_bits = records.len().next_power_of_two().trailing_zeros() as usize;
        let index_mask = (1 << index_bits) - 1;
        // Three bits between the bytes and the index say how many bytes are left.
        let width = ((64 - 3 - index_bits) / 8).min(6);
        let record = |entry: u64| records[(entry & index_mask) as usize];
        entries.clear();
        entries.extend(0..records.len() as u64);
        ties.extend((records.len() > 1).then_some((0..records.len(), 0)));
        while let Some((stretch, known)) = ties.pop() {
            let tied = &mut entries[stretch.clone()];
            if tied.len() <= FEW {
                tied.sort_by(|&a, &b| record(a).compare_from(record(b), known));
                continue;
            }
            let first = record(tied[0]);
            let depth = tied
                .iter()
                .fold(usize::MAX, |limit, &entry| first.shared_len(record(entry), known, limit));
            for entry in tied.iter_mut() {
                let digit = record(*entry).digit(depth, width);
                *entry = (digit & !7) | (digit & 7) << index_bits | (*entry & index_mask);
            }
            tied.sort_unstable();
            let mut start = stretch.start;
            for equal in tied.chunk_by(|a, b| a ^ b <= index_mask) {
                if equal.len() > 1 && (equal[0] >> index_bits & 7) as usize > width {
                    ties.push((start..start + equal.len(), depth + width));
                }
                start += equal.len();
            }
        }
        index_mask
    }
}
