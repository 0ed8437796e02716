//! Scanning a key from its start.

/// Splits `text` after the bytes at its start that pass `test`.
#[inline]
pub fn split_while(text: &[u8], test: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| test(byte)).count())
}
