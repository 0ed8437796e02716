//! Tells text from binary data, by a sample of its bytes.

/// Whether `sample` cannot be the start of UTF-8 text. It may end in the middle of a character.
pub fn is_invalid_utf_8(sample: &[u8]) -> bool {
    str::from_utf8(sample).is_err_and(|error| error.error_len().is_some())
}

/// Whether `byte` is a control byte not expected in text. Terminal control bytes and the field
/// separators of Hive, FIX and ASCII count as text.
fn is_non_text(byte: &u8) -> bool {
    // Branch-free, so that the scan of a sample can be vectorized.
    (*byte == 0) | (4..=6).contains(byte) | (0x0E..=0x1A).contains(byte) | (*byte == 0x7F)
}

/// Whether `sample` has at least two non-text bytes. That does not prove it is binary, but is
/// enough to trust a signature or an extension.
pub fn has_non_text_bytes(sample: &[u8]) -> bool {
    let has_any = sample.iter().fold(false, |has_any, byte| has_any | is_non_text(byte));
    has_any && sample.iter().filter(|byte| is_non_text(byte)).count() >= 2
}

/// Whether `sample` is binary, judged by content alone: over 1 byte in 32 is non-text, against 1 in
/// 14 for random data. A run of NULs counts as one byte, since a crash can leave one in a log.
pub fn is_binary(sample: &[u8]) -> bool {
    if !has_non_text_bytes(sample) {
        return false;
    }
    let bytes = Vec::from_iter(sample.chunk_by(|a, b| a | b == 0).map(|run| run[0]));
    has_non_text_bytes(&bytes)
        && 32 * bytes.iter().filter(|byte| is_non_text(byte)).count() > bytes.len()
}
