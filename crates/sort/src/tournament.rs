//! The k-way merge of sorted runs, with a loser tree (tournament tree).
//!
//! Each record is represented by one integer, so that nearly every comparison is branch-free.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use mrtools_io::OutputBuffer;
use mrtools_record::Result;

use crate::{Consumer, Record};

/// The most runs that can be merged at once.
pub const MAX_RUNS: usize = (1 << RUN_BITS) - 1;

/// A position in a sorted run of records.
pub trait RunCursor {
    /// Returns whether a record is left, after reading it in if necessary.
    fn has_record(&mut self) -> Result<bool>;

    /// Returns the current record.
    fn record(&self) -> Record<'_>;

    /// Returns the current record, and moves past it.
    fn take(&mut self) -> Record<'_>;
}

/// Returns the length of the prefix that `low`, `high` and every key between them share.
pub fn common_prefix_len(low: &[u8], high: &[u8]) -> usize {
    low.iter().zip(high).take_while(|(low, high)| low == high).count()
}

/// Passes the records of at least one run to `consumer` in key order. Earlier runs win ties. All
/// keys must share their first `depth` bytes.
#[inline]
pub fn merge_runs<R: RunCursor>(
    runs: &mut [R],
    depth: usize,
    consumer: &mut impl Consumer,
    out: &mut OutputBuffer<'_>,
) -> Result<()> {
    let compare =
        |runs: &[R], a: usize, b: usize| runs[a].record().compare_from(runs[b].record(), depth);
    let entries = runs.iter_mut().enumerate().map(|(run, cursor)| next_entry(cursor, depth, run));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let mut tournament = Tournament::new(&entries, |a, b| compare(runs, a, b));
    while let Some(run) = tournament.winner() {
        consumer.take(runs[run].take(), out)?;
        let entry = next_entry(&mut runs[run], depth, run)?;
        tournament.replace_winner(entry, |a, b| compare(runs, a, b));
    }
    Ok(())
}

#[inline(always)]
fn next_entry(cursor: &mut impl RunCursor, depth: usize, run: usize) -> Result<TournamentEntry> {
    if !cursor.has_record()? {
        return Ok(TournamentEntry::ENDED);
    }
    Ok(TournamentEntry::new(cursor.record(), depth, run))
}

/// Number of key bytes packed into the upper and the lower 64 bits of an entry.
const UPPER: usize = 7;
const LOWER: usize = 5;

const RUN_BITS: u32 = 16;

/// A run's current record: key bytes in the high bits and the run's index in the low bits, so that
/// earlier runs win ties.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TournamentEntry(u128);

impl TournamentEntry {
    /// The entry of an exhausted run. It sorts after every record.
    const ENDED: TournamentEntry = TournamentEntry(u128::MAX);

    /// Packs the key bytes from `depth` on. All keys in a tournament must share their first `depth`
    /// bytes.
    #[inline]
    fn new(record: Record<'_>, depth: usize, run: usize) -> TournamentEntry {
        let lower = record.digit(record.key_len().min(depth + UPPER), LOWER);
        let lower = (lower & !7) | (lower & 7) << RUN_BITS | run as u64;
        TournamentEntry(u128::from(record.digit(depth, UPPER)) << 64 | u128::from(lower))
    }

    #[inline]
    fn run(self) -> usize {
        self.0 as u16 as usize
    }

    /// Whether `self` sorts before `other`. If the packed bytes cannot decide, `compare` is called
    /// to compare the full current keys of the two runs.
    #[inline(always)]
    fn beats(self, other: TournamentEntry, compare: &impl Fn(usize, usize) -> Ordering) -> bool {
        let key_continues = (self.0 >> RUN_BITS) as u8 == LOWER as u8 + 1;
        if key_continues & ((self.0 ^ other.0) >> RUN_BITS == 0) {
            return compare(self.run(), other.run()).then(self.0.cmp(&other.0)).is_lt();
        }
        self.0 < other.0
    }
}

/// A loser tree. Index 0 holds the winner, and each other node the loser of its match.
struct Tournament(Vec<TournamentEntry>);

impl Tournament {
    /// Builds the tree from one entry per run. `entries` must not be empty.
    fn new(entries: &[TournamentEntry], compare: impl Fn(usize, usize) -> Ordering) -> Tournament {
        let mut winners = entries.repeat(2);
        let mut losers = entries.to_vec();
        for node in (1..entries.len()).rev() {
            let left = winners[2 * node];
            let right = winners[2 * node + 1];
            (winners[node], losers[node]) =
                if left.beats(right, &compare) { (left, right) } else { (right, left) };
        }
        losers[0] = winners[1];
        Tournament(losers)
    }

    /// Returns the run with the smallest record, or `None` if all runs are exhausted.
    #[inline]
    fn winner(&self) -> Option<usize> {
        (self.0[0] != TournamentEntry::ENDED).then(|| self.0[0].run())
    }

    /// Replaces the winner with the next entry of its run, and finds the new winner.
    #[inline]
    fn replace_winner(
        &mut self,
        mut entry: TournamentEntry,
        compare: impl Fn(usize, usize) -> Ordering,
    ) {
        let mut node = (self.0.len() + self.0[0].run()) / 2;
        while node > 0 {
            let held = self.0[node];
            let wins = entry.beats(held, &compare);
            self.0[node] = select_unpredictable(wins, held, entry);
            entry = select_unpredictable(wins, entry, held);
            node /= 2;
        }
        self.0[0] = entry;
    }
}

#[test]
fn it_merges_as_a_stable_sort_does() {
    use mrtools_record::Text;

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // Generate keys that end or differ just before and after the `UPPER` and `LOWER` limits.
        let filler = rng.choice([0, 0xFF]).unwrap();
        let count = rng.usize(1..10);
        let mut keys = Vec::from_iter((0..rng.usize(..60)).map(|_| {
            let mut key = vec![filler; rng.usize(..16)];
            key.extend(rng.choice([None, Some(0), Some(1), Some(0xFF)]).unwrap());
            (key, rng.usize(..count))
        }));
        keys.sort();
        let mut runs = vec![Vec::new(); count];
        keys.iter().rev().for_each(|(key, run)| runs[*run].push(Text::from(&key[..])));
        let entry = |runs: &[Vec<Text>], run: usize| match runs[run].last() {
            Some(key) => TournamentEntry::new(Record::new(key.padded(), key.len()), 0, run),
            None => TournamentEntry::ENDED,
        };
        let compare = |runs: &[Vec<Text>], a: usize, b: usize| {
            runs[a].last().unwrap().cmp(runs[b].last().unwrap())
        };
        let entries = Vec::from_iter((0..count).map(|run| entry(&runs, run)));
        let mut tournament = Tournament::new(&entries, |a, b| compare(&runs, a, b));
        let mut merged = Vec::new();
        while let Some(run) = tournament.winner() {
            merged.push((runs[run].pop().unwrap().to_vec(), run));
            tournament.replace_winner(entry(&runs, run), |a, b| compare(&runs, a, b));
        }
        assert_eq!(merged, keys);
    }
}
