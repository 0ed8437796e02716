//! The rules of comparison.

use std::cmp::Ordering;

use mrtools_record::number::{Decimal, NotNumber};
use mrtools_record::{Span, Text};

use super::eval::rows_where;
use super::{Comparison, Expr, Scope, Type};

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

    fn is_ordering(self) -> bool {
        !matches!(self, Comparison::Equal | Comparison::Unequal)
    }
}

impl Scope<'_, '_, '_> {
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
            rows_where(
                rows,
                pairs.map(|(a, b)| {
                    order_fields(text, a, b).is_some_and(|order| comparison.holds(order))
                }),
            )
        }
    }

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

/// Two numbers order as numbers, a number and a missing one not at all, and the rest by bytes.
fn order_fields(text: &Text, left: Span, right: Span) -> Option<Ordering> {
    match (Decimal::parse_field(text, left), Decimal::parse_field(text, right)) {
        (Ok(left), Ok(right)) => Some(left?.cmp(&right?)),
        _ => Some(text[left].cmp(&text[right])),
    }
}
