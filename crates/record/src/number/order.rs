//! Numbers as bytes that sort as the numbers do, so that the sorter need only compare bytes.

use super::Decimal;
use crate::Text;

/// Appends bytes that sort as `whole.fraction` times `10^exponent` does, whatever follows them.
/// The first is 1, 2 or 3.
#[inline]
pub fn write_ordered(out: &mut Text, negative: bool, whole: &[u8], fraction: &[u8], exponent: i64) {
    let zeros = |digits: &[u8]| digits.iter().take_while(|&&digit| digit == b'0').count();
    let whole = &whole[zeros(whole)..];
    let skipped = if whole.is_empty() { zeros(fraction) } else { 0 };
    if whole.is_empty() && skipped == fraction.len() {
        return out.push(2);
    }
    let magnitude = exponent + whole.len() as i64 - skipped as i64;
    let flip = if negative { 0xFF } else { 0 };
    let room = out.spare(6 + whole.len() + fraction.len());
    room[0] = if negative { 1 } else { 3 };
    room[1..5]
        .copy_from_slice(&((magnitude + (1 << 31)) as u32).to_be_bytes().map(|byte| byte ^ flip));
    let (mut at, mut end) = (5, 5);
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
    /// As [`write_ordered`].
    pub fn write_ordered(&self, out: &mut Text) {
        self.with_digits(|negative, digits, scale| {
            write_ordered(out, negative, digits, &[], -(scale as i64))
        });
    }
}
