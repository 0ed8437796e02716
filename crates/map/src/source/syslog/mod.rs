//! Syslog lines, each with or without `<priority>` in front:
//!
//! - RFC 3164: `Jan  2 05:10:00 host app[pid]: message`, and what rsyslog, journalctl, BusyBox and
//!   macOS make of it
//! - RFC 5424: `1 2027-01-02T05:10:00Z host app pid id [data] message`

mod stamp;

use bstr::ByteSlice;
use mrtools_record::{Span, Text};

use super::field::Field;
use super::line_format::{Cursor, LineFormat, pick_fields};
use crate::time::Clock;
use stamp::Stamp;

pub const NAMES: [&str; 5] = ["time", "host", "app", "pid", "message"];

/// Largest count accepted in `message repeated N times`. It is limited because anyone who can log
/// can write such a line.
const MAX_REPEATS: usize = 1_000_000;

/// Maximum length of a program name that contains spaces.
const MAX_SPACED_NAME: usize = 64;

const FACILITIES: &str = "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp mark \
    security local0 local1 local2 local3 local4 local5 local6 local7";
const SEVERITIES: &str = "emerg panic alert crit err error warn warning notice info debug";

/// The syslog parser.
pub struct Syslog<'a> {
    pub fields: &'a [Field],
    pub clock: &'a Clock,
}

impl LineFormat for Syslog<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String> {
        let mut cursor = Cursor { text, rest: line };
        if is_journal_marker(cursor.bytes()) {
            return Ok(0);
        }
        if cursor.eat(b"<").is_some() {
            cursor.until(b'>');
        }
        let found =
            if cursor.eat(b"1 ").is_some() { split_5424(cursor) } else { split_3164(cursor) };
        let (stamp, [host, app, pid, message]) = found.ok_or("this is not a syslog line")?;
        let (count, message) = repeated(Cursor { text, rest: message }).unwrap_or((1, message));
        if count > MAX_REPEATS {
            return Err(format!("it repeats a message more than the limit of {MAX_REPEATS} times"));
        }
        let found = [stamp.span(text), host, app, pid, message];
        pick_fields(&found, 0, self.fields, self.clock, text, row).map(|()| count)
    }
}

/// Whether the line is one of journalctl's own markers, such as `-- No entries --`.
#[inline]
fn is_journal_marker(line: &[u8]) -> bool {
    line.starts_with(b"-- ") && (line.ends_with(b" --") || line.starts_with(b"-- cursor: "))
}

/// Parses rsyslog's `message repeated 5 times: [ text]` into the count and the text.
#[inline]
fn repeated(mut message: Cursor<'_>) -> Option<(usize, Span)> {
    let text = message.text;
    // In RFC 5424, rsyslog keeps the space after the tag as part of every message, so the repeated
    // text must keep it too.
    let keeps_space = message.eat(b" ").is_some();
    message.eat(b"message repeated ")?;
    let digits = &text[message.until(b' ')];
    message.eat(b"times: [")?;
    if !keeps_space {
        message.eat(b" ");
    }
    let len = message.bytes().strip_suffix(b"]")?.len();
    let add = |count: usize, &digit: &u8| {
        Some(count.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)? as usize))
    };
    let count = digits.iter().try_fold(0, add).filter(|&count| count > 0)?;
    Some((count, message.take(len)))
}

/// Whether `word` is a `facility.severity` pair, such as BusyBox's `authpriv.info` or FreeBSD's
/// `<auth.info>`.
#[inline]
fn is_priority(word: &[u8]) -> bool {
    let is_among =
        |names: &str, name: &[u8]| names.split(' ').any(|known| known.as_bytes() == name);
    let word = word.strip_prefix(b"<").and_then(|rest| rest.strip_suffix(b">")).unwrap_or(word);
    // Cheap check first: most words are hosts or tags, which seldom end in a severity's last
    // letter.
    matches!(word.last(), Some(b'g' | b'c' | b't' | b'r' | b'n' | b'e' | b'o'))
        && word.iter().position(|&byte| byte == b'.').is_some_and(|dot| {
            is_among(SEVERITIES, &word[dot + 1..]) && is_among(FACILITIES, &word[..dot])
        })
}

/// Parses an RFC 3164 line into its timestamp and `[host, app, pid, message]`.
#[inline]
fn split_3164(mut cursor: Cursor<'_>) -> Option<(Stamp, [Span; 4])> {
    let text = cursor.text;
    let stamp = stamp::split(&mut cursor)?;
    let mut host = Span::ABSENT;
    loop {
        let mut after = cursor;
        let word = after.until(b' ');
        let next_word = after;
        // A message sent to the local socket has no host, nor has macOS's `--- last message`.
        let is_tag = matches!(text[word], [.., b':' | b']']) && !text[word].ends_with(b"::");
        if is_tag || word.is_empty() || text[word] == *b"---" {
            break;
        }
        // `mail.info` could also be a host name, and is taken as one if a priority follows it.
        if !is_priority(&text[word])
            || (host == Span::ABSENT && is_priority(&text[after.until_either(b' ', b' ')]))
        {
            if host != Span::ABSENT {
                break;
            }
            host = word;
        }
        cursor = next_word;
    }
    let untagged = [Span::ABSENT, Span::ABSENT, cursor.rest];
    let [app, pid, message] = split_tag(cursor).unwrap_or(untagged);
    Some((stamp, [host, app, pid, message]))
}

/// Parses `app[pid]: message` into its three parts. Returns `None` if there is no tag.
#[inline]
fn split_tag(mut cursor: Cursor<'_>) -> Option<[Span; 3]> {
    let text = cursor.text;
    let start = cursor;
    // The name may hold a colon, as a container's image does, so a pid is looked for first.
    cursor.until_either(b']', b' ');
    while cursor.eat(b"]").is_some() && !cursor.bytes().starts_with(b":") {
        cursor.until_either(b']', b' ');
    }
    let word = Span { start: start.rest.start, end: cursor.rest.start };
    let mut tag = match &text[word] {
        [.., b']'] => word,
        [.., b':'] => word.part(0..word.len() - 1),
        bytes => match bytes.find_byte(b':') {
            Some(colon) if bytes[0].is_ascii_digit() || bytes[colon..].starts_with(b"://") => {
                return None;
            }
            Some(colon) => word.part(0..colon),
            None => start.rest.part(0..spaced_tag_len(start.bytes())?),
        },
    };
    cursor.rest.start = tag.end;
    let mut pid = Span::ABSENT;
    let find_bracket = |rest: &[u8]| rest.iter().rposition(|&byte| byte == b'[');
    if let Some(open) = text[tag].strip_suffix(b"]").and_then(find_bracket) {
        pid = tag.part(open + 1..tag.len() - 1);
        tag = tag.part(0..open);
    }
    // macOS may put a level before the colon: `kernel[0] <Notice>:`.
    let mut after_level = cursor;
    if after_level.eat(b" <").is_some() && text[after_level.until(b':')].ends_with(b">") {
        cursor = after_level;
    } else {
        cursor.eat(b":");
    }
    cursor.eat(b" ");
    (!tag.is_empty()).then_some([tag, pid, cursor.rest])
}

/// Returns the length of a tag that contains spaces, such as macOS's `Some Helper[7]`. Only the pid
/// distinguishes it from message text.
fn spaced_tag_len(rest: &[u8]) -> Option<usize> {
    let open = rest[..rest.len().min(MAX_SPACED_NAME)].find_byteset(b"[:")?;
    let digits = rest[open + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_named = rest[0] != b' ' && rest[open] == b'[' && open > 0 && rest[open - 1] != b' ';
    let ends =
        matches!(rest[open + 1 + digits..], [b']', b':', ..] | [b']', b' ', b'<' | b'(', ..]);
    (is_named && digits > 0 && ends).then_some(open + digits + 2)
}

/// Parses an RFC 5424 line, after its version, into its timestamp and `[host, app, pid, message]`.
fn split_5424(mut cursor: Cursor<'_>) -> Option<(Stamp, [Span; 4])> {
    let text = cursor.text;
    let [time, host, app, pid, _id] = [(); 5]
        .map(|()| cursor.until(b' '))
        .map(|field| if text[field] == *b"-" { Span::ABSENT } else { field });
    if time != Span::ABSENT && !stamp::is_iso(&text[time]) {
        return None;
    }
    if cursor.eat(b"-").is_none() {
        // Structured data: elements in brackets, whose values in quotes may hold brackets too.
        cursor.bytes().starts_with(b"[").then_some(())?;
        while cursor.bytes().starts_with(b"[") {
            while {
                cursor.until_either(b']', b'"');
                cursor.eat(b"]").is_none()
            } {
                cursor.quoted()?;
            }
        }
    }
    cursor.eat(b" ");
    cursor.eat("\u{feff}".as_bytes());
    Some((Stamp::Whole(time), [host, app, pid, cursor.rest]))
}
