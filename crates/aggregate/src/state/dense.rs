//! Array representations of sketches, for keys with so many items that an array is more compact.

use mrtools_io::prefetch;
use mrtools_record::Text;
use mrtools_record::number::{Decimal, POWERS_OF_TEN, ShortDecimal};

use super::{SKETCH_DIGITS, StateKind, registers};
use crate::item::{self, Value};

/// The smallest integer of [`SKETCH_DIGITS`] digits.
const LEAST: i64 = POWERS_OF_TEN[SKETCH_DIGITS as usize - 1] as i64;
/// How many numbers of [`SKETCH_DIGITS`] digits lie between one power of ten and the next.
const DECADE: usize = 9 * LEAST as usize;

/// A bound on the magnitude of the exponent when a [`ShortDecimal`] is written as its leading
/// digits times a power of ten.
const MAX_EXPONENT: i64 = ShortDecimal::MAX_SCALE as i64 + SKETCH_DIGITS;
const POWERS: usize = 2 * MAX_EXPONENT as usize;

/// The array form of an `approx-distinct` or approximate percentile state.
pub enum Dense {
    /// The rank of each HyperLogLog register.
    Registers(Vec<u8>),
    /// A histogram of the rounded numbers. `counts` has a block of [`DECADE`] counters for each
    /// sign and power of ten seen. `decades` maps those to the block's index plus one, or 0 for
    /// none.
    Numbers { decades: [u8; 3 * POWERS], counts: Vec<u32> },
}

impl Dense {
    /// Creates the array for `kind`, or `None` if it is not a sketch. Adds its size to `bytes`.
    pub fn new(kind: StateKind, bytes: &mut usize) -> Option<Dense> {
        let (dense, array) = match kind {
            StateKind::Registers => (Dense::Registers(vec![0; registers::COUNT]), registers::COUNT),
            StateKind::Sketch => (Dense::Numbers { decades: [0; _], counts: Vec::new() }, 0),
            _ => return None,
        };
        *bytes += size_of::<Dense>() + array;
        Some(dense)
    }

    /// Returns the slot for `value` and prefetches it. If the slot has to be allocated, adds the
    /// memory to `bytes`.
    #[inline]
    pub fn fetch(&mut self, value: ShortDecimal, bytes: &mut usize) -> u32 {
        let slot = match self {
            Dense::Registers(ranks) => {
                let (index, _) = registers::index_and_rank(value);
                prefetch(ranks, index);
                index
            }
            Dense::Numbers { decades, counts } => {
                let magnitude = value.units.unsigned_abs();
                let excess = i64::from((magnitude | 1).ilog10()) + 1 - SKETCH_DIGITS;
                let raised = magnitude * POWERS_OF_TEN[(-excess).max(0) as usize] as u64;
                let digits = if excess > 0 {
                    magnitude / POWERS_OF_TEN[excess as usize] as u64
                } else {
                    raised
                };
                let power = (excess - i64::from(value.scale) + MAX_EXPONENT) as usize;
                let decade = &mut decades[(value.units.signum() + 1) as usize * POWERS + power];
                if *decade == 0 {
                    counts.reserve_exact(DECADE);
                    counts.resize(counts.len() + DECADE, 0);
                    *decade = (counts.len() / DECADE) as u8;
                    *bytes += DECADE * size_of::<u32>();
                }
                let index = usize::from(*decade - 1) * DECADE
                    + digits.saturating_sub(LEAST as u64) as usize;
                prefetch(counts, index);
                index
            }
        };
        slot as u32
    }

    /// Adds `value` at the slot that [`Dense::fetch`] returned. Returns false if the slot's counter
    /// would overflow.
    #[inline]
    pub fn add(&mut self, slot: u32, value: ShortDecimal) -> bool {
        match self {
            Dense::Registers(ranks) => {
                let rank = &mut ranks[slot as usize];
                *rank = registers::index_and_rank(value).1.max(*rank);
                true
            }
            Dense::Numbers { counts, .. } => {
                let count = &mut counts[slot as usize];
                count.checked_add(1).map(|more| *count = more).is_some()
            }
        }
    }

    /// Appends its contents as items of `state`.
    pub fn write(&self, state: usize, items: &mut Text) {
        let (decades, counts) = match self {
            Dense::Registers(ranks) => return item::write(items, state, &Value::Text(ranks)),
            Dense::Numbers { decades, counts } => (decades, counts),
        };
        for (at, &decade) in decades.iter().enumerate().filter(|&(_, &decade)| decade > 0) {
            let sign = (at / POWERS) as i128 - 1;
            let exponent = (at % POWERS) as i64 - MAX_EXPONENT;
            let unit = sign * POWERS_OF_TEN[exponent.max(0) as usize];
            let counts = &counts[usize::from(decade - 1) * DECADE..][..DECADE];
            for (digits, &count) in (LEAST..).zip(counts).filter(|&(_, &count)| count > 0) {
                item::write_count(items, count.into());
                item::write(
                    items,
                    state,
                    &Decimal::from_units(unit * i128::from(digits), (-exponent).max(0) as u32)
                        .into(),
                );
            }
        }
    }
}
