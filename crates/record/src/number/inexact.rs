//! Rounding, division and square roots. Quotients and roots are rounded, half to even, to 15
//! significant digits, but keep all digits before the point.

use bigdecimal::num_bigint::{BigInt, BigUint};
use bigdecimal::num_traits::{CheckedMul, Num};
use bigdecimal::{BigDecimal, RoundingMode};

use super::{Decimal, POWERS_OF_TEN};

const SIGNIFICANT_DIGITS: i64 = 15;

/// An unsigned integer, so that the same code runs on `u128` and, on overflow, on `BigUint`.
trait Magnitude: Num + CheckedMul + Clone + Ord + From<u8> {
    fn digit_count(&self) -> i64;

    fn root(&self) -> Self;

    /// Returns the number times `10^exponent`, or `None` on overflow. A negative exponent counts as
    /// 0.
    fn shifted(&self, exponent: i64) -> Option<Self>;
}

impl Magnitude for u128 {
    fn root(&self) -> u128 {
        self.isqrt()
    }

    fn digit_count(&self) -> i64 {
        let log = u64::try_from(*self).map_or_else(|_| self.checked_ilog10(), u64::checked_ilog10);
        log.map_or(1, |log| i64::from(log) + 1)
    }

    #[inline]
    fn shifted(&self, exponent: i64) -> Option<u128> {
        u128::checked_mul(*self, POWERS_OF_TEN.get(exponent.max(0) as usize)?.unsigned_abs())
    }
}

impl Magnitude for BigUint {
    fn root(&self) -> BigUint {
        self.sqrt()
    }

    fn digit_count(&self) -> i64 {
        self.to_string().len() as i64
    }

    fn shifted(&self, exponent: i64) -> Option<BigUint> {
        Some(self * BigUint::from(10_u8).pow(exponent.max(0).try_into().ok()?))
    }
}

/// How many digits `dividend / divisor` has before its point: 0 for 0.5, -1 for 0.05.
fn whole_digits<T: Magnitude>(dividend: &T, divisor: &T) -> Option<i64> {
    let gap = dividend.digit_count() - divisor.digit_count();
    Some(gap + i64::from(dividend.shifted(-gap)? >= divisor.shifted(gap)?))
}

/// The units and scale of the rounded quotient.
fn divide<T: Magnitude>(dividend: &T, divisor: &T) -> Option<(T, i64)> {
    let scale = (SIGNIFICANT_DIGITS - whole_digits(dividend, divisor)?).max(0);
    Some((nearest(dividend.shifted(scale)?, divisor), scale))
}

/// The units and scale of the rounded square root of the quotient.
fn root<T: Magnitude>(dividend: &T, divisor: &T) -> Option<(T, i64)> {
    let scale = (SIGNIFICANT_DIGITS - (whole_digits(dividend, divisor)? + 1).div_euclid(2)).max(0);
    // Compute twice the root. Its last bit shows whether the fraction is at least one half, and a
    // remainder shows whether it is more.
    let square = dividend.shifted(2 * scale)?.checked_mul(&T::from(4))?;
    let doubled = (square.clone() / divisor.clone()).root();
    let is_inexact = doubled.clone() * doubled.clone() * divisor.clone() != square;
    Some((nearest(doubled * T::from(2) + T::from(is_inexact.into()), &T::from(4)), scale))
}

/// Returns `dividend / divisor` rounded to an integer, half to even.
#[inline]
fn nearest<T: Magnitude>(dividend: T, divisor: &T) -> T {
    let quotient = dividend.clone() / divisor.clone();
    let remainder = dividend - quotient.clone() * divisor.clone();
    let shortfall = divisor.clone() - remainder.clone();
    let is_odd = !(quotient.clone() % T::from(2)).is_zero();
    quotient + T::from(u8::from(remainder > shortfall || (remainder == shortfall && is_odd)))
}

/// Scales both numbers to integers, keeping their ratio.
fn integer_ratio(dividend: &Decimal, divisor: &Decimal) -> (BigInt, BigInt) {
    let dividend = dividend.big();
    let divisor = divisor.big();
    let scale = dividend.fractional_digit_count().max(divisor.fractional_digit_count());
    let units = |number: &BigDecimal| number.with_scale(scale).into_bigint_and_scale().0;
    (units(&dividend), units(&divisor))
}

impl Decimal {
    /// Rounds, half to even, to `decimals` decimal places. -1 rounds to tens.
    #[inline]
    pub fn rounded(&self, decimals: i64) -> Decimal {
        let machine = self.units().and_then(|(units, scale)| {
            let Ok(dropped @ 1..) = usize::try_from(i64::from(scale) - decimals) else {
                return Some(self.clone());
            };
            let step = *POWERS_OF_TEN.get(dropped)?;
            let kept = i128::try_from(nearest(units.unsigned_abs(), &step.unsigned_abs())).ok()?;
            Some(Decimal::from_units(kept.checked_mul(step)? * units.signum(), scale))
        });
        machine
            .unwrap_or_else(|| self.big().with_scale_round(decimals, RoundingMode::HalfEven).into())
    }

    /// Rounds, half to even, to `digits` significant digits.
    #[inline]
    pub fn round_significant(&self, digits: i64) -> Decimal {
        let (count, scale) = match self.units() {
            Some((units, scale)) => (units.unsigned_abs().digit_count(), scale.into()),
            None => (self.big().digits() as i64, self.big().fractional_digit_count()),
        };
        self.rounded(digits - (count - scale))
    }

    /// The rounded square root of `self / divisor`, or `None` unless the divisor is positive.
    pub fn root_of_quotient(&self, divisor: &Decimal) -> Option<Decimal> {
        let divisor = Some(divisor).filter(|&divisor| *divisor > Decimal::ZERO)?;
        let machine = self.aligned(divisor).and_then(|(dividend, divisor, _)| {
            let (units, scale) = root(&u128::try_from(dividend).ok()?, &divisor.unsigned_abs())?;
            Some(Decimal::from_units(units as i128, scale as u32))
        });
        machine.or_else(|| {
            let (dividend, divisor) = integer_ratio(self, divisor);
            let (units, scale) = root(&dividend.to_biguint()?, divisor.magnitude())?;
            Some(BigDecimal::new(units.into(), scale).into())
        })
    }

    /// The rounded quotient, or `None` if `divisor` is zero.
    pub fn divided_by(&self, divisor: &Decimal) -> Option<Decimal> {
        if *divisor == Decimal::ZERO {
            return None;
        }
        let machine = self.aligned(divisor).and_then(|(dividend, divisor, _)| {
            let (units, scale) = divide(&dividend.unsigned_abs(), &divisor.unsigned_abs())?;
            let units = i128::try_from(units).ok()? * dividend.signum() * divisor.signum();
            Some(Decimal::from_units(units, scale as u32))
        });
        machine.or_else(|| {
            let (dividend, divisor) = integer_ratio(self, divisor);
            let (units, scale) = divide(dividend.magnitude(), divisor.magnitude())?;
            let units = BigInt::from_biguint(dividend.sign() * divisor.sign(), units);
            Some(BigDecimal::new(units, scale).into())
        })
    }
}
