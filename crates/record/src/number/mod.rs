//! Exact decimal numbers: reading, arithmetic, rounding and printing.

mod column;
mod decimal;
mod inexact;
mod order;
mod parse;
#[cfg(test)]
mod tests;

pub use column::NumberColumn;
pub use decimal::Decimal;
pub use order::write_ordered;
pub use parse::{MAX_DIGITS, NotNumber, is_missing, split_sign};

/// Ten to the power of the index, as far as `i128` reaches.
pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A decimal that fits machine integers, as nearly all real input does: `units / 10^scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortDecimal {
    /// The digits, without the point.
    pub units: i64,
    /// How many digits follow the point, at most [`ShortDecimal::MAX_SCALE`].
    pub scale: u32,
}

impl ShortDecimal {
    /// The largest scale, so that a power of ten for it fits `i64`.
    pub const MAX_SCALE: u32 = 18;
}
