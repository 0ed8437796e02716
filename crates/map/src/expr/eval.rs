//! Evaluates an expression for many rows at once.
//!
//! Each evaluation method takes the rows to work on, as ascending indexes, and returns a value for
//! each, or the rows that match. `&&`, `||` and `?:` short-circuit by passing fewer rows to their
//! later operands.

use itertools::Itertools;
use jiff::Timestamp;
use mrtools_record::Span;
use mrtools_record::number::Decimal;

use super::context::EvalContext;
use super::tree::{ArithmeticOperator, Expr, Implementation, Type};
use crate::time::{self, TimeFormat};

/// Returns `rows` minus `removed`, which must be a subsequence of it.
fn without(rows: &[u32], removed: &[u32]) -> Vec<u32> {
    let mut removed = removed.iter().peekable();
    rows.iter().copied().filter(|row| removed.next_if_eq(&row).is_none()).collect()
}

/// Returns the rows whose verdict is true. The loop does not branch on the verdicts.
#[inline]
pub(super) fn rows_where(rows: &[u32], verdicts: impl Iterator<Item = bool>) -> Vec<u32> {
    let mut kept = vec![0; rows.len()];
    let mut count = 0;
    for (&row, verdict) in rows.iter().zip(verdicts) {
        kept[count] = row;
        count += usize::from(verdict);
    }
    kept.truncate(count);
    kept
}

/// Merges two result lists into row order: `then` has the values of the `chosen` rows, and
/// `otherwise` those of the rest.
pub(super) fn interleave<T>(
    rows: &[u32],
    chosen: &[u32],
    then: Vec<T>,
    otherwise: Vec<T>,
) -> Vec<T> {
    let mut chosen = chosen.iter().peekable();
    let mut then = then.into_iter();
    let mut otherwise = otherwise.into_iter();
    let pick = |row| if chosen.next_if_eq(&row).is_some() { then.next() } else { otherwise.next() };
    rows.iter().filter_map(pick).collect()
}

impl EvalContext<'_, '_, '_> {
    /// Evaluates `expr` as text. A missing value is empty.
    pub fn texts(&mut self, expr: &Expr, rows: &[u32]) -> Vec<Span> {
        match expr {
            Expr::Text(text) => vec![self.block.text.build(|built| built.extend(text)); rows.len()],
            Expr::Number(number) => {
                vec![self.block.text.build(|built| number.write(built)); rows.len()]
            }
            Expr::Line => rows.iter().map(|&row| self.line(row)).collect(),
            Expr::Field(field) => match &self.rows.fields[*field] {
                column if column.len() == rows.len() => column.clone(),
                column => rows.iter().map(|&row| column[row as usize]).collect(),
            },
            Expr::PerLine(inner) => {
                self.per_line(rows, |context, firsts| context.texts(inner, firsts))
            }
            Expr::Conditional(parts) => self.choose(parts, rows, Self::texts),
            Expr::Call(call)
                if let Implementation::Text(text) | Implementation::Argument { text, .. } =
                    call.function.implementation =>
            {
                text(self, call, rows)
            }
            Expr::Call(call) if let Implementation::Time(time) = call.function.implementation => {
                let instants = time(self, call, rows).into_iter();
                let mut write =
                    |instant| self.block.text.build(|built| time::write(instant, built));
                instants.map(|instant| instant.map_or(Span::ABSENT, &mut write)).collect()
            }
            _ => {
                let numbers = self.numbers(expr, rows);
                let mut write =
                    |number: &Decimal| self.block.text.build(|built| number.write(built));
                numbers
                    .iter()
                    .map(|number| number.as_ref().map_or(Span::ABSENT, &mut write))
                    .collect()
            }
        }
    }

    /// Evaluates `expr` as a number. A boolean is 1 or 0, and non-numeric text makes its line bad.
    pub(super) fn numbers(&mut self, expr: &Expr, rows: &[u32]) -> Vec<Option<Decimal>> {
        match expr {
            Expr::Number(number) => vec![Some(number.clone()); rows.len()],
            Expr::Arithmetic(first, steps) => {
                let mut results = self.numbers(first, rows);
                for (operator, operand) in steps {
                    for ((result, operand), &row) in
                        results.iter_mut().zip(self.numbers(operand, rows)).zip(rows)
                    {
                        *result = result
                            .as_ref()
                            .zip(operand)
                            .and_then(|(left, right)| self.apply(*operator, left, &right, row));
                    }
                }
                results
            }
            Expr::PerLine(inner) => {
                self.per_line(rows, |context, firsts| context.numbers(inner, firsts))
            }
            Expr::Conditional(parts) => self.choose(parts, rows, Self::numbers),
            Expr::Call(call)
                if let Implementation::Number(number) | Implementation::Seconds(number) =
                    call.function.implementation =>
            {
                number(self, call, rows)
            }
            _ if expr.kind() == Type::Bool => self
                .bools(expr, rows)
                .into_iter()
                .map(|truth| Some(u64::from(truth).into()))
                .collect(),
            _ => self
                .texts(expr, rows)
                .into_iter()
                .zip(rows)
                .map(|(text, &row)| self.number_in(text, row))
                .collect(),
        }
    }

    /// Evaluates `expr` as a point in time. Text that is not a timestamp makes its line bad.
    pub(super) fn instants(&mut self, expr: &Expr, rows: &[u32]) -> Vec<Option<Timestamp>> {
        match expr {
            Expr::Instant(instant) => vec![Some(*instant); rows.len()],
            Expr::PerLine(inner) => {
                self.per_line(rows, |context, firsts| context.instants(inner, firsts))
            }
            Expr::Conditional(parts) => self.choose(parts, rows, Self::instants),
            Expr::Call(call)
                if let Implementation::Time(time) | Implementation::Argument { time, .. } =
                    call.function.implementation =>
            {
                time(self, call, rows)
            }
            _ => self.read_stamps(expr, None, rows),
        }
    }

    /// Evaluates `stamps` as text, and parses that in `format`, or else in any known format.
    pub(super) fn read_stamps(
        &mut self,
        stamps: &Expr,
        format: Option<&TimeFormat>,
        rows: &[u32],
    ) -> Vec<Option<Timestamp>> {
        let stamps = self.texts(stamps, rows).into_iter().zip(rows);
        let read = |(stamp, &row): (Span, &u32)| {
            self.clock.read(&self.block.text[stamp], format).unwrap_or_else(|why| {
                self.reject(row, why);
                None
            })
        };
        stamps.map(read).collect()
    }

    #[inline]
    fn number_in(&mut self, text: Span, row: u32) -> Option<Decimal> {
        Decimal::parse_field(self.block.text, text).unwrap_or_else(|why| {
            self.reject(row, why.describe(&self.block.text[text]));
            None
        })
    }

    #[inline]
    fn apply(
        &mut self,
        operator: ArithmeticOperator,
        left: &Decimal,
        right: &Decimal,
        row: u32,
    ) -> Option<Decimal> {
        let result = match operator {
            ArithmeticOperator::Add => Some(left + right),
            ArithmeticOperator::Subtract => Some(left - right),
            ArithmeticOperator::Multiply => Some(left * right),
            ArithmeticOperator::Divide => left.divided_by(right),
        };
        if result.is_none() {
            self.reject(row, "division by zero".into());
        }
        result
    }

    /// Returns the rows for which `expr` is true. A text or number is true unless it is missing,
    /// zero or `false`.
    pub fn select(&mut self, expr: &Expr, rows: &[u32]) -> Vec<u32> {
        match expr {
            Expr::Compare(comparison, sides) => self.compare(*comparison, sides, rows),
            Expr::CompareTimes(comparison, sides) => self.compare_times(*comparison, sides, rows),
            Expr::Matches(subject, pattern) => self.matching(subject, *pattern, rows),
            Expr::Not(inner) => without(rows, &self.select(inner, rows)),
            Expr::All(parts) => {
                parts.iter().fold(rows.to_vec(), |left, part| self.select(part, &left))
            }
            Expr::Any(parts) => {
                let failing = parts
                    .iter()
                    .fold(rows.to_vec(), |left, part| without(&left, &self.select(part, &left)));
                without(rows, &failing)
            }
            Expr::PerLine(inner) => rows_where(
                rows,
                self.per_line(rows, |context, firsts| context.bools(inner, firsts)).into_iter(),
            ),
            _ => {
                let texts = self.texts(expr, rows);
                let holds = |&text: &Span| match Decimal::parse_field(self.block.text, text) {
                    Ok(number) => number.is_some_and(|number| number != Decimal::ZERO),
                    Err(_) => self.block.text[text] != *b"false",
                };
                rows_where(rows, texts.iter().map(holds))
            }
        }
    }

    fn bools(&mut self, expr: &Expr, rows: &[u32]) -> Vec<bool> {
        let chosen = self.select(expr, rows);
        let mut chosen = chosen.iter().peekable();
        rows.iter().map(|row| chosen.next_if_eq(&row).is_some()).collect()
    }

    fn matching(&mut self, subject: &Expr, pattern: usize, rows: &[u32]) -> Vec<u32> {
        let texts = self.texts(subject, rows);
        let matcher = &mut self.matchers[pattern];
        let text = &*self.block.text;
        if !matches!(subject, Expr::Line) {
            return rows_where(rows, texts.iter().map(|&span| matcher.is_match(&text[span])));
        }
        let candidates =
            matcher.prefilter.candidates(text, &texts).into_iter().map(|index| index as usize);
        candidates
            .filter(|&index| matcher.is_match(&text[texts[index]]))
            .map(|index| rows[index])
            .collect()
    }

    /// Evaluates `?:`, running each branch only on the rows that take it.
    fn choose<T>(
        &mut self,
        parts: &[Expr; 3],
        rows: &[u32],
        value: fn(&mut Self, &Expr, &[u32]) -> Vec<T>,
    ) -> Vec<T> {
        let chosen = self.select(&parts[0], rows);
        let then = value(self, &parts[1], &chosen);
        let otherwise = value(self, &parts[2], &without(rows, &chosen));
        interleave(rows, &chosen, then, otherwise)
    }

    /// Computes a value for the first row of each line, and repeats it for the line's other rows.
    fn per_line<T: Clone>(
        &mut self,
        rows: &[u32],
        values: impl FnOnce(&mut Self, &[u32]) -> Vec<T>,
    ) -> Vec<T> {
        let lines = &self.rows.lines;
        let runs =
            rows.iter().dedup_by_with_count(|&&a, &&b| lines[a as usize] == lines[b as usize]);
        let (counts, firsts): (Vec<usize>, Vec<u32>) = runs.unzip();
        values(self, &firsts)
            .into_iter()
            .zip(counts)
            .flat_map(|(value, count)| std::iter::repeat_n(value, count))
            .collect()
    }
}
