//! Recognises durations and sizes with a unit, for which text comparison gives the wrong order.

use bstr::ByteSlice;

const UNITS: &str = "ns us µs μs ms s sec secs second seconds m min mins minute minutes h hr hrs hour \
    hours d day days w week weeks b byte bytes k kb kib ki mb mib mi g gb gib gi t tb tib ti pb pib %";

/// Advice for the error raised when quantities are ordered.
pub const REMEDY: &str = r"compare numbers in one unit, as in num(extract($1, /[\d.]+/)) > 5";

/// Whether `text` is a number with a unit, such as `5MB`, `1.5 s` or `2m3s`.
pub fn is_quantity(text: &[u8]) -> bool {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let Ok(text) = text.to_str() else { return false };
    let mut rest = text.trim().trim_start_matches(['+', '-']);
    loop {
        let after_number = rest.trim_start_matches(is_numeric);
        let unit_len = after_number.find(is_numeric).unwrap_or(after_number.len());
        let (unit, later) = after_number.split_at(unit_len);
        let is_unit = || UNITS.split(' ').any(|known| known.eq_ignore_ascii_case(unit.trim()));
        if after_number.len() == rest.len() || !is_unit() {
            return false;
        }
        if later.is_empty() {
            return true;
        }
        rest = later;
    }
}
