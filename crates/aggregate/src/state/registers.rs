//! A HyperLogLog, for `approx-distinct`. Stored partial results hold its registers, so the hash and
//! the sizes here must not change.

use mrtools_record::number::Short;
use xxhash_rust::xxh3::xxh3_64;

/// The standard error is 1.04 over the root of the number of registers: 0.8%.
const INDEX_BITS: u32 = 14;
pub const COUNT: usize = 1 << INDEX_BITS;
pub const MAX_RANK: u8 = 64 - INDEX_BITS as u8 + 1;

/// A register's index and rank as one number.
pub fn entry(index: usize, rank: u8) -> Short {
    Short { units: (index as i64) << 6 | i64::from(rank), scale: 0 }
}

pub fn index_and_rank(entry: Short) -> (usize, u8) {
    (entry.units as usize >> 6, entry.units as u8 & 63)
}

/// The top bits of the hash pick a register, and the rank is the place of the first 1 in the rest.
#[inline]
pub fn entry_of(text: &[u8]) -> Short {
    let hash = xxh3_64(text);
    entry(
        (hash >> (64 - INDEX_BITS)) as usize,
        ((hash << INDEX_BITS).leading_zeros() as u8 + 1).min(MAX_RANK),
    )
}

#[derive(Default)]
pub struct Registers {
    ranks: Vec<u8>,
    /// The registers that are not zero, so that a small group costs little.
    used: Vec<u16>,
}

impl Registers {
    #[inline]
    pub fn add(&mut self, entry: Short) {
        let (index, rank) = index_and_rank(entry);
        self.ranks.resize(COUNT, 0);
        self.used.extend((self.ranks[index] == 0).then_some(index as u16));
        self.ranks[index] = self.ranks[index].max(rank);
    }

    /// Adds a rank for every register.
    pub fn merge(&mut self, ranks: &[u8]) {
        self.ranks.resize(COUNT, 0);
        self.ranks.iter_mut().zip(ranks).for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
        self.used.resize(COUNT, 0);
        let mut count = 0;
        // Without a branch, since which registers are used is random.
        for (index, &rank) in (0..).zip(&self.ranks) {
            self.used[count] = index;
            count += usize::from(rank > 0);
        }
        self.used.truncate(count);
    }

    /// The entries by rising index. The registers are empty once it has run out.
    pub fn drain(&mut self) -> impl Iterator<Item = Short> {
        self.used.sort_unstable();
        self.used
            .drain(..)
            .map(usize::from)
            .map(|index| entry(index, std::mem::take(&mut self.ranks[index])))
    }

    /// Empties the registers, and estimates how many texts they saw. The formula is Otmar Ertl's
    /// "improved raw estimator". It needs only the operations that IEEE 754 fixes to the last bit.
    pub fn estimate(&mut self) -> u64 {
        let mut having = [0.0; MAX_RANK as usize + 1];
        having[0] = (COUNT - self.used.len()) as f64;
        self.drain().for_each(|entry| having[usize::from(index_and_rank(entry).1)] += 1.0);
        // The formula's correction for full registers is left out: it needs some 2^50 texts.
        let halved = having[1..].iter().rev().fold(0.0, |sum, count| 0.5 * (sum + count));
        let count = COUNT as f64;
        (count * count
            / (2.0 * std::f64::consts::LN_2 * (halved + count * sigma(having[0] / count))))
        .round() as u64
    }
}

/// The correction for empty registers: x plus the sum of 2^(k-1) x^(2^k).
fn sigma(empty_share: f64) -> f64 {
    if empty_share == 1.0 {
        return f64::INFINITY;
    }
    let powers =
        std::iter::successors(Some((empty_share * empty_share, 1.0)), |(power, weight)| {
            Some((power * power, 2.0 * weight))
        });
    empty_share
        + powers
            .take_while(|&(power, _)| power > 1e-30)
            .map(|(power, weight)| power * weight)
            .sum::<f64>()
}
