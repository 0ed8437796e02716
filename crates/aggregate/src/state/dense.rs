//! A sketch as a plain array, for a key that has more items than the array has bytes.

use mrtools_record::Text;
use mrtools_record::number::{Decimal, POWERS_OF_TEN, Short};

use super::{SKETCH_DIGITS, StateKind, registers};
use crate::item::{self, Value};

/// How many numbers of [`SKETCH_DIGITS`] digits lie between one power of ten and the next.
const LEAST: i64 = POWERS_OF_TEN[SKETCH_DIGITS as usize - 1] as i64;
const DECADE: usize = 9 * LEAST as usize;

pub enum Dense {
    /// The rank of each register.
    Registers(Vec<u8>),
    /// For each sign and power of ten that has occurred, the count of each rounded number.
    Decades(Vec<(Decade, Vec<u32>)>),
}

/// The sign, and the power of ten by which the three digits are multiplied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Decade(i8, i8);

impl Dense {
    /// The array for a state, if it has one.
    pub fn new(kind: StateKind) -> Option<Dense> {
        match kind {
            StateKind::Registers => Some(Dense::Registers(vec![0; registers::COUNT])),
            StateKind::Sketch => Some(Dense::Decades(Vec::new())),
            _ => None,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Dense::Registers(ranks) => ranks.len(),
            Dense::Decades(decades) => decades.len() * DECADE * size_of::<u32>(),
        }
    }

    /// Adds what a record contributes to the state. Returns false if there is no room for it.
    #[inline]
    pub fn add(&mut self, value: Short) -> bool {
        match self {
            Dense::Registers(ranks) => {
                let (index, rank) = registers::index_and_rank(value);
                ranks[index] = ranks[index].max(rank);
                true
            }
            Dense::Decades(decades) => {
                let magnitude = value.units.unsigned_abs();
                let excess =
                    magnitude.checked_ilog10().map_or(0, |log| i64::from(log) + 1 - SKETCH_DIGITS);
                let power = POWERS_OF_TEN[excess.unsigned_abs() as usize] as u64;
                let digits = if excess > 0 { magnitude / power } else { magnitude * power };
                let decade =
                    Decade(value.units.signum() as i8, (excess - i64::from(value.scale)) as i8);
                // Without an early exit, the search has no branch to mispredict.
                let found =
                    decades.iter().enumerate().fold(decades.len(), |found, (at, (known, _))| {
                        if *known == decade { at } else { found }
                    });
                if found == decades.len() {
                    decades.push((decade, vec![0; DECADE]));
                }
                let count = &mut decades[found].1[digits.saturating_sub(LEAST as u64) as usize];
                count.checked_add(1).map(|more| *count = more).is_some()
            }
        }
    }

    /// Appends what it holds as items of a state.
    pub fn write(&self, state: usize, items: &mut Text) {
        let decades = match self {
            Dense::Registers(ranks) => return item::write(items, state, &Value::Text(ranks)),
            Dense::Decades(decades) => decades,
        };
        for &(Decade(sign, exponent), ref counts) in decades {
            let unit = i128::from(sign) * POWERS_OF_TEN[exponent.max(0) as usize];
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
