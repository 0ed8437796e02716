//! Stores and updates a scalar state (a count, sum, minimum or maximum) in one table cell.
//!
//! The low byte is 0 for an empty cell, or else the scale plus one; the upper 120 bits are the
//! units. A number that does not fit is kept in [`OverflowNumbers`], and the cell holds its index.

use std::hint::select_unpredictable;

use mrtools_record::Text;
use mrtools_record::number::{Decimal, NumberColumn, POWERS_OF_TEN, ShortDecimal};

use crate::item::{self, Value};
use crate::state::StateKind;

/// The low byte of a cell whose upper bits are an index into [`OverflowNumbers`].
const OVERFLOWED: u8 = 0xFF;

/// The powers of ten by which any `i64` can be multiplied and still fit a cell's 120 bits of units.
/// Each is already shifted past the low byte, since shifting the product is slow on AMD processors.
const SCALE_FACTORS: [i64; 17] = {
    let mut raises = [0; 17];
    let mut power = 0;
    while power < raises.len() {
        raises[power] = (POWERS_OF_TEN[power] as i64) << 8;
        power += 1;
    }
    raises
};

/// The numbers that do not fit in a cell.
#[derive(Default)]
pub struct OverflowNumbers {
    numbers: Vec<Option<Decimal>>,
    pub bytes: usize,
}

#[inline]
fn pack(units: i128, scale: u32) -> u128 {
    (units << 8) as u128 | u128::from(scale + 1)
}

/// Returns the number in a cell, removing it from `overflow` if it is kept there.
#[inline]
pub fn take(cell: u128, overflow: &mut OverflowNumbers) -> Option<Decimal> {
    match cell as u8 {
        0 => None,
        OVERFLOWED => overflow.numbers[(cell >> 8) as usize].take(),
        tag => Some(Decimal::from_units(cell as i128 >> 8, u32::from(tag) - 1)),
    }
}

/// Returns the number in a cell, if it fits a [`ShortDecimal`].
#[inline]
pub fn short_in(cell: u128) -> Option<ShortDecimal> {
    let scale = u32::from(cell as u8).wrapping_sub(1);
    Some(ShortDecimal { units: (cell as i128 >> 8).try_into().ok()?, scale })
        .filter(|_| scale <= ShortDecimal::MAX_SCALE)
}

/// Returns the count in a [`StateKind::Records`] cell.
#[inline]
pub fn count_in(cell: u128) -> u64 {
    (cell >> 8) as u64
}

/// Folds a batch's rows, starting at row `first`, into the cells at `places`.
pub fn fold_rows(
    kind: StateKind,
    cells: &mut [u128],
    places: &[usize],
    column: Option<&NumberColumn>,
    first: usize,
    overflow: &mut OverflowNumbers,
) {
    let add_one = |cell: &mut u128| *cell = (*cell + (1 << 8)) | 1;
    let Some(column) = column.filter(|column| {
        kind != StateKind::Records && (kind != StateKind::Numbers || column.missing > 0)
    }) else {
        return places.iter().for_each(|&place| add_one(&mut cells[place]));
    };
    let rows = ScalarRows { kind, cells, places, column, first, overflow };
    match kind {
        StateKind::Min => rows.fold(least),
        StateKind::Max => rows.fold(greatest),
        StateKind::Sum => rows.fold(i128::checked_add),
        _ => {
            let counted = places.iter().zip(first..).filter(|&(_, row)| column.has(row));
            counted.for_each(|(&place, _)| add_one(&mut rows.cells[place]));
        }
    }
}

/// The arguments of [`fold_rows`] for a state that reads a number column.
struct ScalarRows<'a> {
    kind: StateKind,
    cells: &'a mut [u128],
    places: &'a [usize],
    column: &'a NumberColumn,
    first: usize,
    overflow: &'a mut OverflowNumbers,
}

impl ScalarRows<'_> {
    #[inline]
    fn fold(self, quick: impl Fn(i128, i128) -> Option<i128> + Copy) {
        let shorts = &self.column.cells[self.first..][..self.places.len()];
        // If all rows have the same key, combine them first: updating one cell in memory would make
        // each row wait for the previous one.
        if let [place, ..] = *self.places
            && self.places.iter().rev().all(|&other| other == place)
            && let Some(all) = merged(shorts, quick)
        {
            return fold_value(self.kind, &mut self.cells[place], Value::Short(all), self.overflow);
        }
        for ((&place, &short), row) in self.places.iter().zip(shorts).zip(self.first..) {
            let cell = &mut self.cells[place];
            if !fold_quickly(cell, short, quick)
                && let Some(number) = self.column.get(row)
            {
                *cell = fold_slowly(self.kind, *cell, number, self.overflow);
            }
        }
    }
}

/// Combines `shorts` with `quick`. Returns `None` unless they all have the same scale and the
/// result fits a [`ShortDecimal`].
#[inline]
fn merged(
    shorts: &[ShortDecimal],
    quick: impl Fn(i128, i128) -> Option<i128>,
) -> Option<ShortDecimal> {
    let (&ShortDecimal { units, scale }, others) = shorts.split_first()?;
    let cell = others.iter().try_fold(i128::from(units) << 8, |cell, other| {
        quick(cell, i128::from(other.units) << 8).filter(|_| other.scale == scale)
    });
    Some(ShortDecimal { units: (cell? >> 8).try_into().ok()?, scale })
        .filter(|_| scale <= ShortDecimal::MAX_SCALE)
}

/// Folds an item's number into a cell.
#[inline(always)]
pub fn fold_value(
    kind: StateKind,
    cell: &mut u128,
    value: Value<'_>,
    overflow: &mut OverflowNumbers,
) {
    match value {
        Value::Short(short) => {
            let is_done = match kind {
                StateKind::Min => fold_quickly(cell, short, least),
                StateKind::Max => fold_quickly(cell, short, greatest),
                _ => fold_quickly(cell, short, i128::checked_add),
            };
            if !is_done {
                *cell = fold_slowly(kind, *cell, short.into(), overflow);
            }
        }
        Value::Long(number) => *cell = fold_slowly(kind, *cell, number, overflow),
        _ => unreachable!("a scalar state has only numbers"),
    }
}

/// Returns the cell for the minimum of `cell` and `raised`, which is units shifted as in a cell.
fn least(cell: i128, raised: i128) -> Option<i128> {
    Some(cell.min(raised | (cell & 0xFF)))
}

/// Like [`least`], for the maximum.
fn greatest(cell: i128, raised: i128) -> Option<i128> {
    Some(cell.max(raised | (cell & 0xFF)))
}

/// Folds `short` into `cell` with integer arithmetic. `quick` gets the cell and the number's units,
/// rescaled and shifted to match the cell. Returns false, leaving the cell unchanged, if that is
/// not possible, as for a placeholder in a [`NumberColumn`].
#[inline(always)]
fn fold_quickly(
    cell: &mut u128,
    short: ShortDecimal,
    quick: impl Fn(i128, i128) -> Option<i128>,
) -> bool {
    // Whether a key is new is unpredictable, so an empty cell is handled without a branch.
    let is_empty = *cell == 0;
    let tag = short.scale.min(ShortDecimal::MAX_SCALE) + 1;
    let held = select_unpredictable(is_empty, tag, u32::from(*cell as u8));
    // The index is out of range for a placeholder, and if the cell has the smaller scale.
    let Some(&raise) = SCALE_FACTORS.get(held.wrapping_sub(short.scale + 1) as usize) else {
        return false;
    };
    let raised = i128::from(short.units) * i128::from(raise);
    let Some(folded) = quick(*cell as i128, raised) else { return false };
    *cell = select_unpredictable(is_empty, raised | i128::from(tag), folded) as u128;
    true
}

/// Folds `number` into `cell` with [`Decimal`] arithmetic, and returns the new cell.
#[cold]
fn fold_slowly(
    kind: StateKind,
    cell: u128,
    number: Decimal,
    overflow: &mut OverflowNumbers,
) -> u128 {
    let mut state = take(cell, overflow);
    let known_index = (cell as u8 == OVERFLOWED).then_some((cell >> 8) as usize);
    let footprint = |state: &Option<Decimal>| state.as_ref().map_or(0, Decimal::footprint);
    overflow.bytes -= known_index.map_or(0, |_| footprint(&state));
    // Adding a zero of the number's scale raises the cell to the largest scale seen, even if the
    // number is not the new minimum or maximum. Later numbers of that scale then take the fast
    // path.
    let zero = number.short().map(|short| Decimal::from_units(0, short.scale));
    kind.fold(&mut state, number);
    let state = zero.and_then(|zero| Some(state.as_ref()? + &zero)).or(state);
    match state.as_ref().and_then(Decimal::units) {
        Some((units, scale)) if known_index.is_none() && units << 8 >> 8 == units => {
            pack(units, scale)
        }
        _ => {
            let index = known_index.unwrap_or(overflow.numbers.len());
            overflow.numbers.resize(overflow.numbers.len().max(index + 1), None);
            overflow.bytes += footprint(&state);
            overflow.numbers[index] = state;
            (index as u128) << 8 | u128::from(OVERFLOWED)
        }
    }
}

/// Appends the number in a table cell as an item, unless the cell is empty.
#[inline(always)]
pub fn write_item(out: &mut Text, state: usize, cell: u128, overflow: &mut OverflowNumbers) {
    if let Some(short) = short_in(cell) {
        item::write(out, state, &Value::Short(short));
    } else if let Some(number) = take(cell, overflow) {
        item::write(out, state, &number.into());
    }
}
