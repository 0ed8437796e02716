//! Decides, when an expression is compiled, whether a comparison is one of times.

use mrtools_record::show;

use super::quantity::{self, is_quantity};
use super::scan::{Mistake, mistake};
use super::{Comparison, Compiler, Expr, Function, Type};
use crate::source::Field;
use crate::time::spells_date;

/// One side of a comparison, and where it starts.
pub type Operand = (Expr, usize);

impl Compiler<'_> {
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        operands: [Operand; 2],
    ) -> Result<Expr, Mistake> {
        let literals = operands.iter().filter_map(|(expr, at)| match expr {
            Expr::Text(text) => Some((text, *at)),
            _ => None,
        });
        let mut is_of_times = operands.iter().any(|(expr, _)| self.is_time(expr));
        for (text, at) in literals {
            if !comparison.is_ordering() {
                // This asks whether the time is there.
                is_of_times &= !text.is_empty();
            } else if is_quantity(text) && !is_of_times {
                let quantity = show::excerpt(text);
                return mistake(
                    at,
                    format!("{quantity} would be ordered as a text; {}", quantity::REMEDY),
                );
            } else {
                is_of_times |= spells_date(text);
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
            Expr::Call(Function::Time(_) | Function::Bucket(_), _) => true,
            Expr::Field(index) => self.source.is_time(&self.fields[*index]),
            Expr::Choice(parts) => parts[1..].iter().all(|value| self.is_time(value)),
            Expr::Call(Function::Default, values) => values.iter().all(|value| self.is_time(value)),
            _ => false,
        }
    }

    fn time_operand(&mut self, (mut expr, at): Operand) -> Result<Expr, Mistake> {
        let literal = match &expr {
            Expr::Text(text) => text.clone(),
            Expr::Number(number) => number.to_string().into(),
            Expr::Call(Function::Epoch, _) => return Ok(expr),
            _ if expr.kind() != Type::Text => {
                return mistake(
                    at,
                    "this is a number, and the other side is a time; put a date in quotes, or compare with epoch()",
                );
            }
            _ if self.is_time(&expr) => {
                self.use_stamps(&mut expr);
                // As a call, it makes its line bad if its stamp cannot be read.
                return Ok(Expr::Call(Function::Time(None), vec![expr]));
            }
            _ => return Ok(expr),
        };
        // A small number would be a moment in 1970, and is more likely an hour or a duration.
        let is_small = literal.len() < 8 && !spells_date(&literal);
        match self.clock.read(&literal, None) {
            Ok(Some(instant)) if !is_small => Ok(Expr::Instant(instant)),
            _ => mistake(
                at,
                format!(
                    "{} is not a time that exists, in a form such as \"2027-01-02 05:10\" or \"2027-01\"",
                    show::excerpt(&literal)
                ),
            ),
        }
    }

    /// Where `expr` is `$time`, has it give the stamp as it was logged. That keeps any fraction, and
    /// saves printing it.
    pub(super) fn use_stamps(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Field(index) if self.source.is_time(&self.fields[*index]) => {
                self.uses[*index] -= 1;
                if self.uses[*index] == 0 {
                    self.fields[*index] = Field::Stamp;
                }
                *expr = self.field(Field::Stamp);
            }
            Expr::Choice(parts) => parts[1..].iter_mut().for_each(|value| self.use_stamps(value)),
            Expr::Call(Function::Default, values) => {
                values.iter_mut().for_each(|value| self.use_stamps(value))
            }
            _ => {}
        }
    }
}
