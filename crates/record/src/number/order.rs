//! Numbers as bytes that sort as the numbers do, so that the sorter need only compare bytes.

use super::Decimal;
use crate::Text;

/// The encoding of zero. It sorts between the first bytes of negative and positive numbers.
const ZERO: u8 = 0x80;

/// A decimal exponent this far from zero, or further, is written in four extra bytes.
const LARGE_EXPONENT: i64 = 60;

/// Appends an order-preserving encoding of `whole.fraction` times `10^exponent`. It sorts correctly
/// whatever bytes follow it, and its first byte is never 0.
#[inline]
pub fn write_ordered(out: &mut Text, negative: bool, whole: &[u8], fraction: &[u8], exponent: i64) {
    let zeros = |digits: &[u8]| digits.iter().take_while(|&&digit| digit == b'0').count();
    let whole = &whole[zeros(whole)..];
    let skipped = if whole.is_empty() { zeros(fraction) } else { 0 };
    if whole.is_empty() && skipped == fraction.len() {
        return out.push(ZERO);
    }
    let magnitude = exponent + whole.len() as i64 - skipped as i64;
    let flip = if negative { 0xFF } else { 0 };
    let room = out.spare(6 + whole.len() + fraction.len());
    // One byte holds the sign and any small exponent, which keeps sort keys short.
    room[0] = (0xC0 + magnitude.clamp(-LARGE_EXPONENT, LARGE_EXPONENT)) as u8 ^ flip;
    room[1..5]
        .copy_from_slice(&((magnitude + (1 << 31)) as u32).to_be_bytes().map(|byte| byte ^ flip));
    let mut at = if magnitude.abs() < LARGE_EXPONENT { 1 } else { 5 };
    let mut end = at;
    for digits in [whole, &fraction[skipped..]] {
        for &digit in digits {
            room[at] = digit ^ flip;
            at += 1;
            end = if digit == b'0' { end } else { at };
        }
    }
    room[end] = flip;
    out.advance(end + 1);
}

impl Decimal {
    /// Appends the number's order-preserving encoding. See [`write_ordered`].
    pub fn write_ordered(&self, out: &mut Text) {
        self.with_digits(|negative, digits, scale| {
            write_ordered(out, negative, digits, &[], -(scale as i64))
        });
    }
}
