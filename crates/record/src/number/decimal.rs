//! A decimal of any size, with exact arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use bigdecimal::num_bigint::Sign;
use bigdecimal::{BigDecimal, ToPrimitive};
use bstr::ByteSlice;

use super::{POWERS_OF_TEN, ShortDecimal};
use crate::Text;

/// An exact decimal, stored as an `i128` and a scale if it fits, and otherwise as a `BigDecimal`.
#[derive(Clone, Debug)]
pub struct Decimal(Form);

/// The representation of a [`Decimal`].
#[derive(Clone, Debug)]
enum Form {
    /// `units / 10^scale`, where the scale has an entry in `POWERS_OF_TEN`.
    Machine { units: i128, scale: u32 },
    /// Its scale is not negative.
    Big(Box<BigDecimal>),
}

impl Decimal {
    /// Zero.
    pub const ZERO: Decimal = Decimal(Form::Machine { units: 0, scale: 0 });

    /// The number `units / 10^scale`.
    #[inline]
    pub fn from_units(units: i128, scale: u32) -> Decimal {
        if (scale as usize) < POWERS_OF_TEN.len() {
            Decimal(Form::Machine { units, scale })
        } else {
            BigDecimal::new(units.into(), scale.into()).into()
        }
    }

    /// The inverse of [`Decimal::from_units`], for a number that fits.
    #[inline]
    pub fn units(&self) -> Option<(i128, u32)> {
        match self.0 {
            Form::Machine { units, scale } => Some((units, scale)),
            Form::Big(_) => None,
        }
    }

    /// The same number as a [`ShortDecimal`], if its units and scale fit.
    #[inline]
    pub fn short(&self) -> Option<ShortDecimal> {
        let (units, scale) = self.units().filter(|&(_, scale)| scale <= ShortDecimal::MAX_SCALE)?;
        Some(ShortDecimal { units: units.try_into().ok()?, scale })
    }

    /// Roughly the memory that the number takes, in bytes.
    pub fn footprint(&self) -> usize {
        let heap = match &self.0 {
            Form::Machine { .. } => 0,
            Form::Big(big) => 96 + big.as_bigint_and_scale().0.bits() as usize / 8,
        };
        size_of::<Decimal>() + heap
    }

    /// Returns the integer part, if it fits an `i128`.
    pub fn whole(&self) -> Option<i128> {
        match &self.0 {
            Form::Machine { units, scale } => Some(units / POWERS_OF_TEN[*scale as usize]),
            Form::Big(big) => big.to_i128(),
        }
    }

    pub(super) fn big(&self) -> Cow<'_, BigDecimal> {
        match &self.0 {
            &Form::Machine { units, scale } => {
                Cow::Owned(BigDecimal::new(units.into(), scale.into()))
            }
            Form::Big(big) => Cow::Borrowed(big),
        }
    }

    /// Returns both numbers' units at a common scale, and that scale, if they fit an `i128`.
    #[inline]
    pub(super) fn aligned(&self, other: &Decimal) -> Option<(i128, i128, u32)> {
        let (left, left_scale) = self.units()?;
        let (right, right_scale) = other.units()?;
        if left_scale == right_scale {
            return Some((left, right, left_scale));
        }
        let scale = left_scale.max(right_scale);
        let raise =
            |units: i128, from: u32| units.checked_mul(POWERS_OF_TEN[(scale - from) as usize]);
        Some((raise(left, left_scale)?, raise(right, right_scale)?, scale))
    }

    /// Appends the number, without exponent or trailing zeros.
    #[inline]
    pub fn write(&self, out: &mut Text) {
        self.with_digits(|negative, digits, scale| write_digits(out, negative, digits, scale));
    }

    /// Calls `use_them` with whether the number is negative, its units' digits, and its scale.
    #[inline]
    pub(super) fn with_digits(&self, use_them: impl FnOnce(bool, &[u8], usize)) {
        match &self.0 {
            &Form::Machine { units, scale } => {
                let mut buffer = itoa::Buffer::new();
                let digits = match u64::try_from(units.unsigned_abs()) {
                    Ok(magnitude) => buffer.format(magnitude),
                    Err(_) => buffer.format(units.unsigned_abs()),
                };
                use_them(units < 0, digits.as_bytes(), scale as usize);
            }
            Form::Big(big) => {
                let (units, scale) = big.as_bigint_and_scale();
                let digits = units.magnitude().to_string();
                use_them(units.sign() == Sign::Minus, digits.as_bytes(), scale as usize);
            }
        }
    }
}

#[inline]
fn write_digits(out: &mut Text, negative: bool, digits: &[u8], scale: usize) {
    if negative {
        out.push(b'-');
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend(if whole.is_empty() { b"0" } else { whole });
    if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
        out.push(b'.');
        (fraction.len()..scale).for_each(|_| out.push(b'0'));
        out.extend(&fraction[..=last]);
    }
}

impl Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::default();
        self.write(&mut text);
        text.as_bstr().fmt(f)
    }
}

impl From<ShortDecimal> for Decimal {
    #[inline]
    fn from(short: ShortDecimal) -> Decimal {
        Decimal(Form::Machine { units: short.units.into(), scale: short.scale })
    }
}

impl From<u64> for Decimal {
    #[inline]
    fn from(whole: u64) -> Decimal {
        Decimal(Form::Machine { units: whole.into(), scale: 0 })
    }
}

impl From<BigDecimal> for Decimal {
    fn from(big: BigDecimal) -> Decimal {
        let big = if big.fractional_digit_count() < 0 { big.with_scale(0) } else { big };
        let (units, scale) = big.as_bigint_and_scale();
        match units.to_i128() {
            Some(units) if (scale as usize) < POWERS_OF_TEN.len() => {
                Decimal(Form::Machine { units, scale: scale as u32 })
            }
            _ => Decimal(Form::Big(Box::new(big))),
        }
    }
}

impl Add for &Decimal {
    type Output = Decimal;

    #[inline]
    fn add(self, other: &Decimal) -> Decimal {
        let machine = self.aligned(other).and_then(|(left, right, scale)| {
            Some(Decimal(Form::Machine { units: left.checked_add(right)?, scale }))
        });
        machine.unwrap_or_else(|| (&*self.big() + &*other.big()).into())
    }
}

impl AddAssign<&Decimal> for Decimal {
    #[inline(always)]
    fn add_assign(&mut self, other: &Decimal) {
        if let (Form::Machine { units, scale }, Some((more, its_scale))) =
            (&mut self.0, other.units())
            && *scale == its_scale
            && let Some(sum) = units.checked_add(more)
        {
            *units = sum;
        } else {
            *self = &*self + other;
        }
    }
}

impl Neg for &Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        self * &Decimal::from_units(-1, 0)
    }
}

impl Sub for &Decimal {
    type Output = Decimal;

    fn sub(self, other: &Decimal) -> Decimal {
        self + &-other
    }
}

impl Mul for &Decimal {
    type Output = Decimal;

    #[inline]
    fn mul(self, other: &Decimal) -> Decimal {
        let machine = self.units().zip(other.units()).and_then(|(left, right)| {
            Some(Decimal::from_units(left.0.checked_mul(right.0)?, left.1 + right.1))
        });
        machine.unwrap_or_else(|| (&*self.big() * &*other.big()).into())
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Decimal) -> Ordering {
        match self.aligned(other) {
            Some((left, right, _)) => left.cmp(&right),
            None => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Decimal) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}
