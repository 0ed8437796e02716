//! Results that cannot always be exact. They keep all whole digits and round, half to even, to 15
//! significant ones.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, BigUint};
use bigdecimal::num_traits::{CheckedMul, Num, checked_pow};

use super::Decimal;

const SIGNIFICANT_DIGITS: i64 = 15;

/// An unsigned integer. One algorithm so serves machine integers and, on overflow, big ones.
trait Magnitude: Num + CheckedMul + Clone + Ord + From<u8> {
    fn digit_count(&self) -> i64;

    /// The number times `10^exponent`, or itself if the exponent is negative.
    fn shifted(&self, exponent: i64) -> Option<Self> {
        self.checked_mul(&checked_pow(Self::from(10), exponent.max(0) as usize)?)
    }
}

impl Magnitude for u128 {
    fn digit_count(&self) -> i64 {
        self.checked_ilog10().map_or(1, |log| i64::from(log) + 1)
    }
}

impl Magnitude for BigUint {
    fn digit_count(&self) -> i64 {
        self.to_string().len() as i64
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
    let scaled = dividend.shifted(scale)?;
    let quotient = scaled.clone() / divisor.clone();
    let remainder = scaled - quotient.clone() * divisor.clone();
    let shortfall = divisor.clone() - remainder.clone();
    let is_odd = !(quotient.clone() % T::from(2)).is_zero();
    let round_up = remainder > shortfall || (remainder == shortfall && is_odd);
    Some((quotient + T::from(u8::from(round_up)), scale))
}

/// Both numbers as integers in the same ratio.
fn integer_ratio(dividend: &Decimal, divisor: &Decimal) -> (BigInt, BigInt) {
    let (dividend, divisor) = (dividend.big(), divisor.big());
    let scale = dividend.fractional_digit_count().max(divisor.fractional_digit_count());
    let units = |number: &BigDecimal| number.with_scale(scale).into_bigint_and_scale().0;
    (units(&dividend), units(&divisor))
}

impl Decimal {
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
