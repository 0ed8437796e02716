//! Finds the least of the current records of some runs, again and again.
//!
//! A record stands in it as one integer, so that nearly every match is decided without a branch.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use crate::Record;

/// The bytes of a key in an entry's upper and lower half.
const UPPER: usize = 7;
const LOWER: usize = 5;

const RUN_BITS: u32 = 16;

/// A few bytes of a record's key, and below them its run, so that earlier runs win ties.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TournamentEntry(u128);

impl TournamentEntry {
    /// Of a run that has ended. It loses to every record.
    pub const ENDED: TournamentEntry = TournamentEntry(u128::MAX);

    /// All keys of a tournament must agree before `depth`.
    #[inline]
    pub fn new(record: Record<'_>, depth: usize, run: usize) -> TournamentEntry {
        let lower = record.digit(record.key_len().min(depth + UPPER), LOWER);
        let lower = (lower & !7) | (lower & 7) << RUN_BITS | run as u64;
        TournamentEntry(u128::from(record.digit(depth, UPPER)) << 64 | u128::from(lower))
    }

    #[inline]
    fn run(self) -> usize {
        self.0 as u16 as usize
    }

    /// `compare` orders the current keys of two runs.
    #[inline(always)]
    fn beats(self, other: TournamentEntry, compare: &impl Fn(usize, usize) -> Ordering) -> bool {
        let goes_on = (self.0 >> RUN_BITS) as u8 == LOWER as u8 + 1;
        if goes_on & ((self.0 ^ other.0) >> RUN_BITS == 0) {
            return compare(self.run(), other.run()).then(self.0.cmp(&other.0)).is_lt();
        }
        self.0 < other.0
    }
}

/// The winner, and then a binary tree that holds the loser of each match.
pub struct Tournament(Vec<TournamentEntry>);

impl Tournament {
    /// A tournament of an entry for each run. There must be some.
    pub fn new(
        entries: &[TournamentEntry],
        compare: impl Fn(usize, usize) -> Ordering,
    ) -> Tournament {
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

    /// The run with the least record, unless all have ended.
    #[inline]
    pub fn winner(&self) -> Option<usize> {
        (self.0[0] != TournamentEntry::ENDED).then(|| self.0[0].run())
    }

    /// Puts the next entry of the winner's run in its place.
    #[inline]
    pub fn replace_winner(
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
        // Keys end, and differ, on both sides of each half's last byte.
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
            Some(key) => {
                TournamentEntry::new(Record::new(key.padded(), key.len(), key.len()), 0, run)
            }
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
