//! GNU sort's three numeric orders. Unlike GNU's, `-n` and `-h` also read a plus sign.

use mrtools_record::Text;
use mrtools_record::number::{Decimal, split_sign, write_ordered};

use super::prefix::split_while;

/// The decimal at the start of a key. With no digits it is zero.
struct NumericPrefix<'a> {
    is_negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    rest: &'a [u8],
}

impl<'a> NumericPrefix<'a> {
    #[inline]
    fn of(key: &'a [u8]) -> NumericPrefix<'a> {
        let (is_negative, unsigned) =
            split_sign(split_while(key, |byte| matches!(byte, b' ' | b'\t')).1);
        NumericPrefix::digits(is_negative, unsigned, u8::is_ascii_digit)
    }

    #[inline]
    fn digits(is_negative: bool, text: &'a [u8], is_digit: fn(&u8) -> bool) -> NumericPrefix<'a> {
        let (whole, rest) = split_while(text, is_digit);
        let (fraction, rest) =
            rest.strip_prefix(b".").map_or((&[][..], rest), |rest| split_while(rest, is_digit));
        NumericPrefix { is_negative, whole, fraction, rest }
    }

    fn has_digits(&self) -> bool {
        !self.whole.is_empty() || !self.fraction.is_empty()
    }

    /// Returns the exponent that follows `marker`, or 0. It saturates far beyond the range of a
    /// float.
    fn exponent(&self, marker: u8) -> i64 {
        let Some((_, signed)) =
            self.rest.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(&marker))
        else {
            return 0;
        };
        let (is_negative, digits) = split_sign(signed);
        let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
        let size = digits.fold(0, |size, digit| (size * 10 + i64::from(digit - b'0')).min(1 << 29));
        if is_negative { -size } else { size }
    }

    #[inline]
    fn write(&self, exponent: i64, out: &mut Text) {
        write_ordered(out, self.is_negative, self.whole, self.fraction, exponent);
    }
}

/// Appends the sort key for `-n`.
#[inline]
pub fn write_numeric(key: &[u8], out: &mut Text) {
    NumericPrefix::of(key).write(0, out);
}

/// Appends the sort key for `-h`. The unit is compared first, so `2000K` is less than `1M`.
pub fn write_human(key: &[u8], out: &mut Text) {
    let number = NumericPrefix::of(key);
    let unit = number.rest.first().map(|&unit| if unit == b'k' { b'K' } else { unit });
    let is_zero = number.whole.iter().chain(number.fraction).all(|&digit| digit == b'0');
    let rank = b"KMGTPEZYRQ"
        .iter()
        .position(|&known| !is_zero && Some(known) == unit)
        .map_or(0, |at| at as u8 + 1);
    out.push(if number.is_negative { 100 - rank } else { 100 + rank });
    number.write(0, out);
}

/// Appends the sort key for `-g`. Non-numbers sort first, then NaN, then numbers from minus
/// infinity up.
pub fn write_general(key: &[u8], out: &mut Text) {
    let (is_negative, unsigned) =
        split_sign(split_while(key, |byte| matches!(byte, b' ' | b'\t'..=b'\r')).1);
    let starts_with = |word: &[u8]| {
        unsigned.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let number = NumericPrefix::digits(is_negative, unsigned, u8::is_ascii_digit);
    let hex = starts_with(b"0x")
        .then(|| NumericPrefix::digits(is_negative, &unsigned[2..], u8::is_ascii_hexdigit));
    if starts_with(b"nan") {
        out.extend(&[1, u8::from(is_negative)]);
    } else if starts_with(b"inf") {
        out.push(if is_negative { 2 } else { 4 });
    } else if let Some(hex) = hex.filter(NumericPrefix::has_digits) {
        out.push(3);
        hexadecimal(&hex).write_ordered(out);
    } else if number.has_digits() {
        out.push(3);
        number.write(number.exponent(b'e'), out);
    } else {
        out.push(0);
    }
}

/// The value of a C hexadecimal float, to 124 bits and within the range of a `double`.
fn hexadecimal(hex: &NumericPrefix<'_>) -> Decimal {
    let mut units = 0_i128;
    let mut twos = hex.exponent(b'p') - 4 * hex.fraction.len() as i64;
    for digit in
        hex.whole.iter().chain(hex.fraction).filter_map(|&digit| char::from(digit).to_digit(16))
    {
        if units < 1 << 120 { units = units << 4 | i128::from(digit) } else { twos += 4 }
    }
    let factor = if twos < 0 { Decimal::from_units(5, 1) } else { 2.into() };
    let signed = Decimal::from_units(if hex.is_negative { -units } else { units }, 0);
    (0..twos.abs().min(1200)).fold(signed, |number, _| &number * &factor)
}
