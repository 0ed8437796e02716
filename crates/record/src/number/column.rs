//! A column of numbers, parsed from one field of a batch.

use std::ops::Range;

use super::{Decimal, ShortDecimal};
use crate::{Reject, Span, Text};

/// One field of a batch, as numbers.
#[derive(Default)]
pub struct NumberColumn {
    /// One cell per row. A scale above [`ShortDecimal::MAX_SCALE`] marks a number that is missing
    /// or does not fit a [`ShortDecimal`]; [`NumberColumn::get`] handles both.
    pub cells: Vec<ShortDecimal>,
    /// How many rows have no number.
    pub missing: usize,
    /// How many of those do not even have the field.
    pub absent: usize,
    /// The numbers that do not fit a [`ShortDecimal`].
    long: Vec<Decimal>,
}

impl NumberColumn {
    /// The scale that marks a row without a number.
    const MISSING: u32 = 100;
    /// The scale that marks a cell whose `units` is an index into `long`.
    const LONG: u32 = 101;

    /// The number in a row, or `None` if it is missing.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Decimal> {
        let cell = self.cells[row];
        match cell.scale {
            Self::MISSING => None,
            Self::LONG => Some(self.long[cell.units as usize].clone()),
            _ => Some(cell.into()),
        }
    }

    /// The number in a row, if it fits a [`ShortDecimal`].
    #[inline]
    pub fn short(&self, row: usize) -> Option<ShortDecimal> {
        Some(self.cells[row]).filter(|cell| cell.scale <= ShortDecimal::MAX_SCALE)
    }

    /// Returns a column with the squares of `rows`.
    pub fn squares(&self, rows: Range<usize>) -> NumberColumn {
        let mut squares = NumberColumn::default();
        for row in rows {
            let ShortDecimal { units, scale } = self.cells[row];
            let quick = units.checked_mul(units).filter(|_| 2 * scale <= ShortDecimal::MAX_SCALE);
            let cell = match quick {
                Some(units) => ShortDecimal { units, scale: 2 * scale },
                None => self
                    .get(row)
                    .map_or(self.cells[row], |number| squares.cell_for(&number * &number)),
            };
            squares.cells.push(cell);
        }
        squares
    }

    /// Returns the cell for `number`, storing the number in `long` if it does not fit.
    fn cell_for(&mut self, number: Decimal) -> ShortDecimal {
        number.short().unwrap_or_else(|| {
            self.long.push(number);
            ShortDecimal { units: self.long.len() as i64 - 1, scale: Self::LONG }
        })
    }

    /// Whether a row has a number.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.cells[row].scale != Self::MISSING
    }

    /// Parses one number per span, and adds the rows with invalid numbers to `rejects`.
    pub(crate) fn parse(
        text: &Text,
        field: usize,
        spans: &[Span],
        rejects: &mut Vec<Reject>,
    ) -> NumberColumn {
        // A literal, such as the 1 of a word count, has the same span in every row: parse it once.
        if let [first, .., last] = spans
            && first == last
            && let Some(short) = ShortDecimal::parse(text, *first)
            && spans.iter().fold(true, |same, span| same & (span == first))
        {
            return NumberColumn { cells: vec![short; spans.len()], ..NumberColumn::default() };
        }
        let mut column = NumberColumn::default();
        let mut cells = vec![ShortDecimal { units: 0, scale: Self::MISSING }; spans.len()];
        for (row, (cell, &span)) in cells.iter_mut().zip(spans).enumerate() {
            match ShortDecimal::parse(text, span) {
                Some(short) => *cell = short,
                None => {
                    if let Err(reason) = column.parse_unusual(text, field, span, cell) {
                        rejects.push(Reject { row, reason });
                    }
                }
            }
        }
        NumberColumn { cells, ..column }
    }

    #[cold]
    fn parse_unusual(
        &mut self,
        text: &Text,
        field: usize,
        span: Span,
        cell: &mut ShortDecimal,
    ) -> Result<(), String> {
        let number = Decimal::parse_field(text, span)
            .map_err(|why| format!("field {field}: {}", why.describe(&text[span])))?;
        let Some(number) = number else {
            self.missing += 1;
            self.absent += usize::from(span == Span::ABSENT);
            return Ok(());
        };
        *cell = self.cell_for(number);
        Ok(())
    }
}
