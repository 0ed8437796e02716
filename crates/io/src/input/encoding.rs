//! The layers that may have to be decoded before an input is text.

use crate::codec::Codec;

const UTF_16_BOMS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// Whether data that starts with `head` must be decoded before its lines can be found.
pub fn is_encoded(head: &[u8]) -> bool {
    Codec::of_content(head).is_some() || is_utf_16(head)
}

pub fn is_utf_16(head: &[u8]) -> bool {
    UTF_16_BOMS.iter().any(|bom| head.starts_with(bom)) && !head.starts_with(b"\xFF\xFE\0\0")
}

/// How an input's text is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Utf16,
    Compressed(Codec),
}
