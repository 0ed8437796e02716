//! Evaluates comparisons of texts, numbers and times.

use std::cmp::Ordering;

use jiff::Timestamp;
use mrtools_record::number::{Decimal, NotNumber};
use mrtools_record::{Span, show};

use super::context::EvalContext;
use super::eval::rows_where;
use super::quantity::{self, is_quantity};
use super::tree::{Comparison, Expr, Implementation, Type};
use crate::time::looks_like_date;

impl Comparison {
    #[inline]
    fn holds(self, ordering: Ordering) -> bool {
        // A bit each for less, equal and greater, so that the loop over rows has no branch.
        let accepted = match self {
            Comparison::Less => 0b001,
            Comparison::Equal => 0b010,
            Comparison::AtMost => 0b011,
            Comparison::Greater => 0b100,
            Comparison::Unequal => 0b101,
            Comparison::AtLeast => 0b110,
        };
        accepted >> (ordering as i8 + 1) & 1 == 1
    }

    pub(super) fn is_ordering(self) -> bool {
        !matches!(self, Comparison::Equal | Comparison::Unequal)
    }
}

impl EvalContext<'_, '_, '_> {
    /// Returns the rows for which the comparison holds. It is numeric unless both sides are text.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        [left, right]: &[Expr; 2],
        rows: &[u32],
    ) -> Vec<u32> {
        match (left.kind(), right.kind()) {
            (Type::Text, Type::Text) => self.compare_texts(comparison, left, right, rows),
            (Type::Text, _) => {
                self.compare_with_number(comparison, left, right, rows, |ordering| ordering)
            }
            (_, Type::Text) => {
                self.compare_with_number(comparison, right, left, rows, Ordering::reverse)
            }
            _ => {
                let pairs = self.numbers(left, rows).into_iter().zip(self.numbers(right, rows));
                rows_where(
                    rows,
                    pairs.map(|(a, b)| a.zip(b).is_some_and(|(a, b)| comparison.holds(a.cmp(&b)))),
                )
            }
        }
    }

    fn compare_texts(
        &mut self,
        comparison: Comparison,
        left: &Expr,
        right: &Expr,
        rows: &[u32],
    ) -> Vec<u32> {
        let pairs = self.texts(left, rows).into_iter().zip(self.texts(right, rows));
        let text = &*self.block.text;
        if !comparison.is_ordering() {
            let wanted = comparison == Comparison::Equal;
            rows_where(rows, pairs.map(|(a, b)| (text[a] == text[b]) == wanted))
        } else if matches!(left, Expr::Text(_)) || matches!(right, Expr::Text(_)) {
            rows_where(rows, pairs.map(|(a, b)| comparison.holds(text[a].cmp(&text[b]))))
        } else {
            let verdict = |((a, b), &row)| {
                self.order_fields(a, b, row).is_some_and(|order| comparison.holds(order))
            };
            rows_where(rows, pairs.zip(rows).map(verdict))
        }
    }

    /// Orders two values by their content: two numbers numerically, two dates as times, and the
    /// rest bytewise. Returns `None` if one is missing and the other is a number or missing too, or
    /// if both are quantities, which also makes their line bad.
    fn order_fields(&mut self, left: Span, right: Span, row: u32) -> Option<Ordering> {
        let text = &*self.block.text;
        if let (Ok(left), Ok(right)) =
            (Decimal::parse_field(text, left), Decimal::parse_field(text, right))
        {
            return Some(left?.cmp(&right?));
        }
        let left = &text[left];
        let right = &text[right];
        let instant =
            |stamp| looks_like_date(stamp).then(|| self.clock.read(stamp, None).ok()?)?;
        if let Some(left) = instant(left)
            && let Some(right) = instant(right)
        {
            return Some(left.cmp(&right));
        }
        if is_quantity(left) && is_quantity(right) {
            let [left, right] = [left, right].map(show::excerpt);
            self.reject(
                row,
                format!("{left} and {right} would be ordered as texts; {}", quantity::REMEDY),
            );
            return None;
        }
        Some(left.cmp(right))
    }

    pub(super) fn compare_times(
        &mut self,
        comparison: Comparison,
        sides: &[Expr; 2],
        rows: &[u32],
    ) -> Vec<u32> {
        let [left, right] = sides.each_ref().map(|side| self.time_operands(comparison, side, rows));
        let verdict = |pair| match pair {
            (TimeOperand::At(left), TimeOperand::At(right)) => comparison.holds(left.cmp(&right)),
            (TimeOperand::Missing, _) | (_, TimeOperand::Missing) => false,
            _ => comparison == Comparison::Unequal,
        };
        rows_where(rows, left.into_iter().zip(right).map(verdict))
    }

    /// Evaluates one side of a time comparison. In an ordering (`<`, `<=`, `>`, `>=`), a value that
    /// is not a timestamp makes its line bad.
    fn time_operands(
        &mut self,
        comparison: Comparison,
        side: &Expr,
        rows: &[u32],
    ) -> Vec<TimeOperand> {
        let moment =
            |instant: Option<Timestamp>| instant.map_or(TimeOperand::Missing, TimeOperand::At);
        let bare = if let Expr::PerLine(inner) = side { inner } else { side };
        if comparison.is_ordering()
            || matches!(bare, Expr::Instant(_))
            || matches!(bare.implementation(), Some(Implementation::Time(_)))
        {
            return self.instants(side, rows).into_iter().map(moment).collect();
        }
        let texts = self.texts(side, rows).into_iter();
        texts
            .map(|text| {
                self.clock.read(&self.block.text[text], None).map_or(TimeOperand::NoStamp, moment)
            })
            .collect()
    }

    /// Compares a text operand with a numeric one. `turn` reverses the ordering if the caller
    /// swapped the operands.
    fn compare_with_number(
        &mut self,
        comparison: Comparison,
        field: &Expr,
        number: &Expr,
        rows: &[u32],
        turn: impl Fn(Ordering) -> Ordering,
    ) -> Vec<u32> {
        let texts = self.texts(field, rows);
        let computed =
            if matches!(number, Expr::Number(_)) { Vec::new() } else { self.numbers(number, rows) };
        let verdict = |(index, &text): (usize, &Span)| {
            let number = if let Expr::Number(literal) = number {
                Some(literal)
            } else {
                computed[index].as_ref()
            };
            match (Decimal::parse_field(self.block.text, text), number) {
                (Ok(Some(value)), Some(number)) => comparison.holds(turn(value.cmp(number))),
                (Ok(_), _) => false,
                (Err(NotNumber::Malformed), _) if !comparison.is_ordering() => {
                    number.is_some() && comparison == Comparison::Unequal
                }
                (Err(why), _) => {
                    self.reject(rows[index], why.describe(&self.block.text[text]));
                    false
                }
            }
        };
        rows_where(rows, texts.iter().enumerate().map(verdict))
    }
}

/// A value that is compared with a time.
enum TimeOperand {
    At(Timestamp),
    Missing,
    /// Present, but not a timestamp.
    NoStamp,
}
