//! A HyperLogLog, for `approx-distinct`. Stored partial results hold its registers, so the hash and
//! the sizes here must not change.

use mrtools_record::number::ShortDecimal;
use xxhash_rust::xxh3::xxh3_64;

/// The hash bits that select a register. The standard error is 1.04 / sqrt(registers), or 0.8%.
const INDEX_BITS: u32 = 14;
pub const COUNT: usize = 1 << INDEX_BITS;
pub const MAX_RANK: u8 = 64 - INDEX_BITS as u8 + 1;

/// Packs a register's index and rank into one number, called an entry.
pub fn entry(index: usize, rank: u8) -> ShortDecimal {
    ShortDecimal { units: (index as i64) << 6 | i64::from(rank), scale: 0 }
}

pub fn index_and_rank(entry: ShortDecimal) -> (usize, u8) {
    (entry.units as usize >> 6, entry.units as u8 & 63)
}

/// Returns the entry for `text`. The top bits of its hash select the register, and the rank is the
/// position of the first 1 in the remaining bits.
#[inline]
pub fn entry_of(text: &[u8]) -> ShortDecimal {
    let hash = xxh3_64(text);
    entry(
        (hash >> (64 - INDEX_BITS)) as usize,
        ((hash << INDEX_BITS).leading_zeros() as u8 + 1).min(MAX_RANK),
    )
}

/// The HyperLogLog registers of one key.
#[derive(Default)]
pub struct Registers {
    ranks: Vec<u8>,
    /// The indexes of the non-zero registers, so that a small group need not scan them all.
    used: Vec<u16>,
}

impl Registers {
    #[inline]
    pub fn add(&mut self, entry: ShortDecimal) {
        let (index, rank) = index_and_rank(entry);
        self.ranks.resize(COUNT, 0);
        self.used.extend((self.ranks[index] == 0).then_some(index as u16));
        self.ranks[index] = self.ranks[index].max(rank);
    }

    /// Merges in a full array of ranks, one for each register.
    pub fn merge(&mut self, ranks: &[u8]) {
        self.ranks.resize(COUNT, 0);
        self.ranks.iter_mut().zip(ranks).for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
        self.used.resize(COUNT, 0);
        let mut count = 0;
        // Branch-free, since which registers are used is random.
        for (index, &rank) in (0..).zip(&self.ranks) {
            self.used[count] = index;
            count += usize::from(rank > 0);
        }
        self.used.truncate(count);
    }

    /// Yields the entries in index order. The registers are empty once the iterator is exhausted.
    pub fn drain(&mut self) -> impl Iterator<Item = ShortDecimal> {
        self.used.sort_unstable();
        self.used
            .drain(..)
            .map(usize::from)
            .map(|index| entry(index, std::mem::take(&mut self.ranks[index])))
    }

    /// Estimates the number of distinct texts, and empties the registers. The formula is Otmar
    /// Ertl's "improved raw estimator". It uses only operations whose results IEEE 754 specifies
    /// exactly.
    pub fn estimate(&mut self) -> u64 {
        let mut having = [0.0; MAX_RANK as usize + 1];
        having[0] = (COUNT - self.used.len()) as f64;
        self.drain().for_each(|entry| having[usize::from(index_and_rank(entry).1)] += 1.0);
        // The formula's correction for saturated registers is omitted: it matters only from about
        // 2^50 texts.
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
