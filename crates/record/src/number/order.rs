//! Numbers as bytes that sort as the numbers do, so that the sorter need only compare bytes.

use super::Decimal;
use crate::Text;

impl Decimal {
    /// Appends bytes that sort as the number does, whatever follows them. The first is 1, 2 or 3.
    pub fn write_ordered(&self, out: &mut Text) {
        self.with_digits(|negative, digits, scale| {
            let Some(last) = digits.iter().rposition(|&digit| digit != b'0') else {
                return out.push(2);
            };
            out.push(if negative { 1 } else { 3 });
            let start = out.len();
            let exponent = digits.len() as i64 - scale as i64;
            out.extend(&((exponent + (1 << 31)) as u32).to_be_bytes());
            out.extend(&digits[..=last]);
            out.push(0);
            if negative {
                out.invert_from(start);
            }
        });
    }
}
