//! Parses the time, level and message that Go's loggers put before the pairs in console output:
//!
//! - logrus: `WARN[0002] disk full    ms=7`
//! - zerolog: `5:10AM WRN main.go:12 > disk full ms=7`
//! - slog's default: `2027/01/02 05:10:00 WARN disk full ms=7`

use bstr::ByteSlice;
use mrtools_record::Span;

use crate::source::line_format::Cursor;

const LEVELS: &str = "??? TRC DBG INF WRN ERR FTL PNC TRAC DEBU INFO WARN ERRO FATA PANI TRACE DEBUG WARNING ERROR FATAL PANIC";

/// The time, level and message before a line's `key=value` pairs.
pub struct Prefix {
    time: Span,
    level: Span,
    message: Span,
}

impl Prefix {
    /// Returns the part that these loggers write under `key` in structured output, or `ABSENT`.
    pub fn get(&self, key: &[u8]) -> Span {
        match key {
            b"time" => self.time,
            b"level" => self.level,
            b"msg" | b"message" => self.message,
            _ => Span::ABSENT,
        }
    }
}

fn is_level(word: &[u8]) -> bool {
    // slog writes a level between two others as `INFO+2`.
    let name = &word[..word.find_byteset(b"+-").unwrap_or(word.len())];
    LEVELS.split(' ').any(|level| level.as_bytes() == name)
}

/// Consumes and returns the prefix, if the line has one.
#[inline]
pub fn split(line: &mut Cursor<'_>) -> Option<Prefix> {
    if !matches!(line.bytes(), [b'0'..=b'9' | b'A'..=b'Z', ..]) {
        return None;
    }
    let text = line.text;
    let mut cursor = *line;
    let mut time = Span::ABSENT;
    while cursor.bytes().first().is_some_and(u8::is_ascii_digit) {
        let word = cursor.until(b' ');
        time = Span { start: line.rest.start, end: word.end };
    }
    let level = cursor.until_either(b'[', b' ');
    if !is_level(&text[level]) || text[time].contains(&b'=') {
        return None;
    }
    cursor.skip_spaces();
    if time == Span::ABSENT && cursor.eat(b"[").is_some() {
        // Unless set to print full timestamps, logrus prints the seconds since the program began.
        let stamp = cursor.until(b']');
        time = if text[stamp].iter().all(u8::is_ascii_digit) { Span::ABSENT } else { stamp };
        cursor.skip_spaces();
    }
    let mut after_caller = cursor;
    if text[after_caller.until(b' ')].contains(&b':') && after_caller.eat(b"> ").is_some() {
        cursor = after_caller;
    }
    let message = cursor.take(message_len(cursor.bytes()));
    line.rest = cursor.rest;
    Some(Prefix { time, level, message: message.part(0..text[message].trim_ascii_end().len()) })
}

/// Returns the length of the message: the offset of the first word that starts with `key=`, or the
/// length of `rest` if there is none.
fn message_len(rest: &[u8]) -> usize {
    let is_key_byte =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./@".contains(byte) || !byte.is_ascii();
    let key_start = |equals: usize| {
        let start = match rest[..equals].strip_suffix(b"\"") {
            Some(before) => before.rfind_byte(b'"')?,
            None => {
                equals - rest[..equals].iter().rev().take_while(|byte| is_key_byte(byte)).count()
            }
        };
        (start < equals && (start == 0 || rest[start - 1] == b' ')).then_some(start)
    };
    rest.find_iter("=").find_map(key_start).unwrap_or(rest.len())
}
