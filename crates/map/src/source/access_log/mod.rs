//! The common and combined log formats of Apache and nginx:
//! `ip ident user [time] "request" status bytes "referer" "agent"`.

mod client;

use std::ops::Range;

use bstr::ByteSlice;
use mrtools_record::{Span, Text, show};

use super::field::Field;
use super::line_format::{Cursor, LineFormat, pick_fields};
use crate::time::Clock;

pub const NAMES: [&str; 10] =
    ["ip", "user", "time", "method", "path", "query", "status", "bytes", "referer", "agent"];
const IP: usize = 0;
const USER: usize = 1;
const TIME: usize = 2;
const REQUEST: Range<usize> = 3..6;
const HEADERS: Range<usize> = 8..10;

const NOT_IN_FORMAT: &str = "this is not in the common or combined log format";

/// The access log parser. An ambiguous part of a line makes the line bad only if that part is
/// requested.
pub struct AccessLog<'a> {
    fields: &'a [Field],
    clock: &'a Clock,
    wants_ip: bool,
    wants_user: bool,
    wants_request: bool,
    wants_headers: bool,
}

impl<'a> AccessLog<'a> {
    pub fn new(fields: &'a [Field], clock: &'a Clock) -> AccessLog<'a> {
        let wants = |part: Range<usize>| {
            fields.iter().filter_map(Field::number).any(|number| part.contains(&(number - 1)))
        };
        AccessLog {
            fields,
            clock,
            wants_ip: wants(IP..IP + 1),
            wants_user: wants(USER..USER + 1),
            wants_request: wants(REQUEST),
            wants_headers: wants(HEADERS),
        }
    }

    #[inline]
    fn split(&self, mut cursor: Cursor<'_>) -> Result<[Span; 10], String> {
        let text = cursor.text;
        let [mut ip, user, time] = split_start(&mut cursor).ok_or(NOT_IN_FORMAT)?;
        let [request, status, bytes] = split_middle(&mut cursor).ok_or(NOT_IN_FORMAT)?;
        if self.wants_ip {
            let no_address = || format!("{} is not a client's address", show::excerpt(&text[ip]));
            ip = text.span_of(client::address(&text[ip]).ok_or_else(no_address)?);
        }
        if self.wants_user && (text[user].starts_with(b"- ") || text[user].ends_with(b" -")) {
            return Err(format!("the user cannot be told among {}", show::excerpt(&text[user])));
        }
        let [method, path, query] = match self.wants_request {
            true => split_request(Cursor { text, rest: request }),
            false => [Span::ABSENT; 3],
        };
        let [referer, agent] = if self.wants_headers {
            split_headers(cursor)?
        } else {
            check_quotes(cursor).ok_or(NOT_IN_FORMAT)?;
            [Span::ABSENT; 2]
        };
        Ok([ip, user, time, method, path, query, status, bytes, referer, agent])
    }
}

impl LineFormat for AccessLog<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<usize, String> {
        let found = self.split(Cursor { text, rest: line })?;
        pick_fields(&found, TIME, self.fields, self.clock, text, row).map(|()| 1)
    }
}

/// Consumes the start of a line and returns the client field, the user and the time.
#[inline]
fn split_start(cursor: &mut Cursor<'_>) -> Option<[Span; 3]> {
    let line = *cursor;
    let client = cursor.until(b' ');
    if cursor.eat(b"- - [").is_some() {
        let user = Span { start: client.end + 3, end: client.end + 4 };
        let time = cursor.until(b']');
        if cursor.bytes().starts_with(b" \"") && !line.text[time].contains(&b'[') {
            cursor.take(1);
            return Some([client, user, time]);
        }
    }
    // A user's name may hold spaces and brackets, but servers escape a quote in it.
    let end = line.bytes().find(b"] \"")?;
    let start = line.bytes()[..end].rfind(b" [")?;
    let [client, user] = client::split(Cursor { rest: line.rest.part(0..start), ..line })?;
    cursor.rest = line.rest.part(end + 2..line.rest.len());
    Some([client, user, line.rest.part(start + 2..end)])
}

/// Consumes and returns the request, the status and the byte count.
#[inline]
fn split_middle(cursor: &mut Cursor<'_>) -> Option<[Span; 3]> {
    let text = cursor.text;
    let request = cursor.quoted()?;
    cursor.eat(b" ")?;
    let status = cursor.until(b' ');
    let bytes = cursor.until(b' ');
    let is_number = |field: Span| text[field] == *b"-" || client::is_number(&text[field]);
    (is_number(status) && status.len() <= 3 && is_number(bytes)).then_some([request, status, bytes])
}

/// Returns `None` if the line is truncated inside its referer or agent.
#[inline]
fn check_quotes(mut cursor: Cursor<'_>) -> Option<()> {
    // Fast path: a final quote that cannot be an opening or escaped one closes any open field.
    if matches!(cursor.bytes(), [.., before, b'"'] if !b"\\ \"".contains(before)) {
        return Some(());
    }
    for _ in HEADERS {
        if cursor.bytes().starts_with(b"\"") {
            cursor.quoted()?;
            cursor.eat(b" ");
        }
    }
    Some(())
}

/// Parses the referer and the agent, ignoring any fields after them. Unquoted words before them,
/// such as timings, are skipped if the result is still unambiguous.
#[inline]
fn split_headers(mut cursor: Cursor<'_>) -> Result<[Span; 2], &'static str> {
    const IN_DOUBT: &str =
        "the referer and the agent are not where the combined log format has them";
    let text = cursor.text;
    let mut is_in_place = true;
    let mut headers = [Span::ABSENT; 2];
    for header in &mut headers {
        let before = cursor.until_either(b'"', b'"');
        if cursor.rest.is_empty() {
            break;
        }
        // A quote inside a word belongs to a named field, as in `ua="x"`.
        if text[before].last().is_some_and(|&byte| byte != b' ') {
            return Err(IN_DOUBT);
        }
        is_in_place &= text[before].iter().all(|&byte| byte == b' ');
        *header = cursor.quoted().ok_or(NOT_IN_FORMAT)?;
        if !cursor.rest.is_empty() && cursor.eat(b" ").or_else(|| cursor.eat(b"\t")).is_none() {
            return Err(IN_DOUBT);
        }
    }
    let [referer, agent] = headers;
    let is_referer = || matches!(&text[referer], b"" | b"-") || text[referer].contains_str("://");
    let is_sure = if is_in_place {
        agent != Span::ABSENT || is_referer()
    } else {
        agent != Span::ABSENT && is_referer() && !cursor.bytes().contains(&b'"')
    };
    if is_sure { Ok(headers) } else { Err(IN_DOUBT) }
}

/// Splits a request into method, path and query. All are absent if it is not a request line, such
/// as "-" or a TLS handshake.
#[inline]
fn split_request(mut request: Cursor<'_>) -> [Span; 3] {
    let text = request.text;
    request.skip_spaces();
    let method = request.until(b' ');
    request.skip_spaces();
    let is_request = !request.rest.is_empty()
        && text[method].iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte));
    let mut target = request.bytes().trim_ascii_end();
    let last_word = target.iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1);
    if is_protocol(&target[last_word..]) {
        target = target[..last_word].trim_ascii_end();
    }
    request.rest = request.rest.part(0..target.len());
    if is_request { [method, request.until(b'?'), request.rest] } else { [Span::ABSENT; 3] }
}

/// Whether `word` is a protocol version, such as `HTTP/1.1` or a scanner's `RTSP/1.0`.
#[inline]
fn is_protocol(word: &[u8]) -> bool {
    word.starts_with(b"HTTP/")
        || matches!(word, [name @ .., b'/', b'0'..=b'9', b'.', b'0'..=b'9']
            if !name.is_empty() && name.iter().all(u8::is_ascii_alphabetic))
}
