//! Formats users' bytes so that they are safe to print on a terminal.

use std::borrow::Cow;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// `bytes` as text, with control characters and invalid UTF-8 as backslash escapes.
pub fn visible(bytes: &[u8]) -> String {
    escaped(bytes).into_owned()
}

/// As [`visible`], without a copy where nothing needs an escape.
#[inline]
pub fn escaped(bytes: &[u8]) -> Cow<'_, str> {
    let text = as_utf8(bytes);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => shown.extend(character.escape_default()),
            '\0'..' ' | '\x7f' => _ = write!(shown, "\\x{:02x}", character as u32),
            // C1 controls, and the marks that reorder the text around them.
            '\u{80}'..'\u{a0}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_unicode());
            }
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// `bytes` as text, with each byte that is not UTF-8 spelled out, as `\xe9`. Control characters
/// stay, so a terminal needs [`visible`].
#[inline]
pub fn as_utf8(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
        }
        text.into()
    })
}

/// Returns the width of `text` in terminal columns. It must hold no control characters.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { unicode_width::UnicodeWidthStr::width(text) }
}

/// The start of `bytes` in quotes, short enough for an error message.
pub fn excerpt(bytes: &[u8]) -> String {
    use bstr::ByteSlice;
    match bytes.char_indices().nth(60) {
        Some((cut, ..)) => format!("'{}'...", visible(&bytes[..cut])),
        None => format!("'{}'", visible(bytes)),
    }
}

/// Returns a path escaped for use in a message.
pub fn path(path: &Path) -> String {
    visible(path.as_os_str().as_bytes())
}

/// Returns `count` and `noun`, with an "s" added unless `count` is 1.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` as one word of a shell command, for people to read or paste.
pub fn word(text: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte);
    match visible(text) {
        shown if !text.is_empty() && text.iter().all(is_plain) => shown,
        shown => format!("'{}'", shown.replace('\'', r"'\''")),
    }
}
