//! Decides at compile time whether a comparison is between times, and converts its operands if so.

use mrtools_record::show;

use super::compiler::Compiler;
use super::functions;
use super::quantity::{self, is_quantity};
use super::scan::{ParseError, error_at};
use super::tree::{Call, Comparison, Expr, Implementation, Type};
use crate::source::Field;
use crate::time::looks_like_date;

/// One side of a comparison, and its byte offset in the expression's text.
pub type Operand = (Expr, usize);

impl Compiler<'_> {
    /// Builds a `Compare` or `CompareTimes` node. Ordering against a quantity literal such as
    /// `"5MB"` is an error.
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        operands: [Operand; 2],
    ) -> Result<Expr, ParseError> {
        let literals = operands.iter().filter_map(|(expr, at)| match expr {
            Expr::Text(text) => Some((text, *at)),
            _ => None,
        });
        let mut is_of_times = operands.iter().any(|(expr, _)| self.is_time(expr));
        for (text, at) in literals {
            if !comparison.is_ordering() {
                // `== ""` and `!= ""` test whether the time is present, so they compare text.
                is_of_times &= !text.is_empty();
            } else if is_quantity(text) && !is_of_times {
                let quantity = show::excerpt(text);
                return error_at(
                    at,
                    format!("{quantity} would be ordered as a text; {}", quantity::REMEDY),
                );
            } else {
                is_of_times |= looks_like_date(text);
            }
        }
        if !is_of_times {
            return Ok(Expr::Compare(comparison, Box::new(operands.map(|(expr, _)| expr))));
        }
        let [left, right] = operands.map(|operand| self.time_operand(operand));
        Ok(Expr::CompareTimes(comparison, Box::new([left?, right?])))
    }

    fn is_time(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Field(index) => self.source.is_time(&self.fields[*index]),
            Expr::Conditional(parts) => parts[1..].iter().all(|value| self.is_time(value)),
            Expr::Call(call) => match call.function.implementation {
                Implementation::Argument { .. } => {
                    call.arguments.iter().all(|value| self.is_time(value))
                }
                implementation => matches!(implementation, Implementation::Time(_)),
            },
            _ => false,
        }
    }

    /// Converts one side of a time comparison. A literal is parsed now, into an `Instant`.
    fn time_operand(&mut self, (mut expr, at): Operand) -> Result<Expr, ParseError> {
        let literal = match &expr {
            Expr::Text(text) => text.clone(),
            Expr::Number(number) => number.to_string().into(),
            _ if let Some(Implementation::Seconds(_)) = expr.implementation() => return Ok(expr),
            _ if expr.kind() != Type::Text => {
                return error_at(
                    at,
                    "this is a number, and the other side is a time; put a date in quotes, or compare with epoch()",
                );
            }
            _ if self.is_time(&expr) => {
                self.use_stamps(&mut expr);
                // Wrapped in `time()`, an unparsable timestamp makes its line bad.
                let function = functions::named("time").expect("it is in the table");
                return Ok(Expr::Call(Box::new(Call {
                    function,
                    arguments: vec![expr],
                    constants: Default::default(),
                })));
            }
            _ => return Ok(expr),
        };
        // A small number would be a moment in 1970, and is more likely an hour or a duration.
        let is_small = literal.len() < 8 && !looks_like_date(&literal);
        match self.clock.read(&literal, None) {
            Ok(Some(instant)) if !is_small => Ok(Expr::Instant(instant)),
            _ => error_at(
                at,
                format!(
                    "{} is not a time that exists, in a form such as \"2027-01-02 05:10\" or \"2027-01\"",
                    show::excerpt(&literal)
                ),
            ),
        }
    }

    /// Rewrites `$time` in `expr` to the raw logged timestamp, [`Field::Stamp`]. That keeps
    /// fractional seconds and avoids formatting the time.
    pub(super) fn use_stamps(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Field(index) if self.source.is_time(&self.fields[*index]) => {
                self.uses[*index] -= 1;
                if self.uses[*index] == 0 {
                    self.fields[*index] = Field::Stamp;
                }
                *expr = self.field(Field::Stamp);
            }
            Expr::Conditional(parts) => {
                parts[1..].iter_mut().for_each(|value| self.use_stamps(value))
            }
            Expr::Call(call)
                if let Implementation::Argument { .. } = call.function.implementation =>
            {
                call.arguments.iter_mut().for_each(|value| self.use_stamps(value))
            }
            _ => {}
        }
    }
}
