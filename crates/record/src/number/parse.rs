//! Parses decimal numbers.

use std::fmt::{self, Display};

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use bstr::ByteSlice;

use super::{Decimal, ShortDecimal};
use crate::{Span, Text, show};

/// The most digits, and the largest exponent, that a number in the input may have.
pub const MAX_DIGITS: usize = 400;

/// Why a text is not a usable number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotNumber {
    /// The syntax is invalid.
    Malformed,
    /// It has too many digits, or too large an exponent.
    PastLimit,
}

impl Display for NotNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NotNumber::Malformed => f.write_str("not a number"),
            NotNumber::PastLimit => {
                write!(
                    f,
                    "a number past the limit of {MAX_DIGITS} digits and exponent {MAX_DIGITS}"
                )
            }
        }
    }
}

impl NotNumber {
    /// Returns the error message for `text`, with a hint if a comma is the likely cause.
    #[cold]
    pub fn describe(self, text: &[u8]) -> String {
        let has_comma =
            text.contains(&b',') && Decimal::parse(&text.replace(",", "").replace(".", "")).is_ok();
        let hint = if has_comma {
            " (a decimal comma or a thousands separator must go first, as with replace($1, /,/, \".\") in -e)"
        } else {
            ""
        };
        format!("{} is {self}{hint}", show::excerpt(text))
    }
}

fn without_spaces(text: &[u8]) -> &[u8] {
    text.trim_with(|character| character == ' ')
}

/// Whether `text` is a missing value: empty or `-`, apart from spaces.
pub fn is_missing(text: &[u8]) -> bool {
    matches!(without_spaces(text), b"" | b"-")
}

impl ShortDecimal {
    /// Fast path for common numbers: a sign, a point and up to 18 digits. `None` does not mean that
    /// the text is invalid; fall back to [`Decimal::parse`].
    #[inline(always)]
    pub fn parse(text: &Text, span: Span) -> Option<ShortDecimal> {
        let padded = text.padded();
        let first = padded.with_padding()[span.start as usize];
        let signed = usize::from(first == b'-') | usize::from(first == b'+');
        let start = span.start as usize + signed;
        let len = span.len().wrapping_sub(signed);
        let (magnitude, scale) = if (1..=8).contains(&len) {
            parse_word(padded.load_u64(start), len)?
        } else if (9..=19).contains(&len) {
            parse_digits(&padded[start..start + len])?
        } else {
            return None;
        };
        let negate = -i64::from(first == b'-');
        Some(ShortDecimal { units: (magnitude ^ negate) - negate, scale })
    }
}

/// Parses the first `len` bytes of `word` as digits with at most one point, without a loop (SWAR).
/// Returns the units and the scale.
#[inline(always)]
fn parse_word(word: u64, len: usize) -> Option<(i64, u32)> {
    const EACH: u64 = u64::MAX / 0xFF;
    // Digits become 0 to 9, and the shift puts zeros before them.
    let mut digits = (word ^ (EACH * b'0' as u64)) << (64 - 8 * len);
    let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
    let mut scale = 0;
    if others != 0 {
        let point = others.trailing_zeros() - 7;
        if others & (others - 1) != 0 || (digits >> point) as u8 != b'.' ^ b'0' || len == 1 {
            return None;
        }
        let before = digits & ((1 << point) - 1);
        let after = digits & (!0xFF << point);
        digits = before << 8 | after;
        scale = 7 - point / 8;
    }
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64, scale))
}

/// Parses up to 19 bytes as digits with at most one point, and returns the units and the scale.
/// `bytes` must not be just a point.
fn parse_digits(bytes: &[u8]) -> Option<(i64, u32)> {
    let mut magnitude = 0_u64;
    let mut scale = None;
    for (at, &byte) in bytes.iter().enumerate() {
        if byte.is_ascii_digit() {
            magnitude = magnitude * 10 + u64::from(byte - b'0');
        } else if byte != b'.' || scale.replace(bytes.len() - 1 - at).is_some() {
            return None;
        }
    }
    Some((magnitude.try_into().ok()?, scale.unwrap_or(0) as u32))
}

/// Returns whether `text` starts with a minus, and the text without its sign.
#[inline]
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    let is_negative = text.first() == Some(&b'-');
    (is_negative, &text[usize::from(is_negative || text.first() == Some(&b'+'))..])
}

impl Decimal {
    /// Parses a field. Returns `None` for a missing value (see [`is_missing`]).
    #[inline]
    pub fn parse_field(text: &Text, span: Span) -> Result<Option<Decimal>, NotNumber> {
        match ShortDecimal::parse(text, span) {
            Some(short) => Ok(Some(short.into())),
            None if is_missing(&text[span]) => Ok(None),
            None => Decimal::parse(&text[span]).map(Some),
        }
    }

    /// Reads a decimal with optional sign, fraction and exponent, and spaces around it.
    pub fn parse(text: &[u8]) -> Result<Decimal, NotNumber> {
        Decimal::parse_within(text, MAX_DIGITS)
    }

    /// As [`Decimal::parse`], with a higher digit limit, since sums in a partial result can be
    /// longer than any input number.
    #[inline]
    pub fn parse_result(text: &[u8]) -> Result<Decimal, NotNumber> {
        let (is_negative, unsigned) = split_sign(text);
        let is_short = matches!(unsigned, [b'0'..=b'9', ..]) && unsigned.len() <= 19;
        match is_short.then(|| parse_digits(unsigned)).flatten() {
            Some((size, scale)) => {
                Ok(ShortDecimal { units: if is_negative { -size } else { size }, scale }.into())
            }
            None => Decimal::parse_within(text, 10 * MAX_DIGITS),
        }
    }

    /// As [`Decimal::parse`], with no digit limit, for numbers that this process printed itself.
    pub fn parse_own(text: &[u8]) -> Result<Decimal, NotNumber> {
        Decimal::parse_within(text, usize::MAX)
    }

    fn parse_within(text: &[u8], max_digits: usize) -> Result<Decimal, NotNumber> {
        let (negative, unsigned) = split_sign(without_spaces(text));
        let (mantissa, exponent) = match unsigned.find_byteset(b"eE") {
            Some(at) => (&unsigned[..at], &unsigned[at + 1..]),
            None => (unsigned, &b"0"[..]),
        };
        let (whole, fraction) = mantissa
            .find_byte(b'.')
            .map_or((mantissa, &b""[..]), |at| (&mantissa[..at], &mantissa[at + 1..]));
        let (exponent_negative, exponent) = split_sign(exponent);
        let digits = || whole.iter().chain(fraction);
        let count = whole.len() + fraction.len();
        if count == 0 || exponent.is_empty() || !digits().chain(exponent).all(u8::is_ascii_digit) {
            return Err(NotNumber::Malformed);
        }
        let exponent = exponent.iter().fold(0_usize, |value, digit| {
            value.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
        });
        if count > max_digits || exponent > MAX_DIGITS {
            return Err(NotNumber::PastLimit);
        }
        let shift = if exponent_negative { exponent as i64 } else { -(exponent as i64) };
        let scale = fraction.len() as i64 + shift;
        let sign = if negative { -1 } else { 1 };
        if count <= 38 && (0..=38).contains(&scale) {
            let units = digits().fold(0, |units, digit| units * 10 + i128::from(digit - b'0'));
            return Ok(Decimal::from_units(sign * units, scale as u32));
        }
        let digits: Vec<u8> = digits().copied().collect();
        let units = BigInt::parse_bytes(&digits, 10).ok_or(NotNumber::Malformed)?;
        Ok(BigDecimal::new(units * sign, scale).into())
    }
}
