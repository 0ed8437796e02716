//! The common and combined log formats of Apache and nginx:
//! `ip ident user [time] "request" status bytes "referer" "agent"`.

use std::ops::Range;

use mrtools_record::{Span, Text};

use super::Field;
use super::line_format::{Cursor, LineFormat, pick_fields};
use crate::time::Clock;

pub const NAMES: [&str; 10] =
    ["ip", "user", "time", "method", "path", "query", "status", "bytes", "referer", "agent"];
const TIME: usize = 2;

const REQUEST: Range<usize> = 3..6;
const CLIENT: Range<usize> = 8..10;

pub struct AccessLog<'a> {
    fields: &'a [Field],
    clock: &'a Clock,
    wants_request: bool,
    wants_client: bool,
}

impl<'a> AccessLog<'a> {
    pub fn new(fields: &'a [Field], clock: &'a Clock) -> AccessLog<'a> {
        let wants = |part: Range<usize>| {
            fields.iter().filter_map(Field::number).any(|number| part.contains(&(number - 1)))
        };
        AccessLog { fields, clock, wants_request: wants(REQUEST), wants_client: wants(CLIENT) }
    }
}

impl LineFormat for AccessLog<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<(), String> {
        let found = split(Cursor { text, rest: line }, self.wants_request, self.wants_client)
            .ok_or("this is not in the common or combined log format")?;
        pick_fields(&found, TIME, self.fields, self.clock, text, row)
    }
}

#[inline]
fn split(mut cursor: Cursor<'_>, wants_request: bool, wants_client: bool) -> Option<[Span; 10]> {
    let text = cursor.text;
    let (mut ip, ident) = (cursor.until(b' '), cursor.until(b' '));
    // Debian's vhost_combined has the server's name in front.
    if text[ident] != *b"-"
        && cursor.bytes().starts_with(b"- ")
        && !cursor.bytes().starts_with(b"- [")
    {
        ip = Some(ident).filter(|_| !text[ip].ends_with(b","))?;
        cursor.take(2);
    }
    let user = cursor.until(b'[');
    let user = user.part(0..text[user].strip_suffix(b" ")?.len());
    let time = cursor.until(b']');
    cursor.eat(b" ")?;
    let request = Cursor { text, rest: cursor.quoted()? };
    cursor.eat(b" ")?;
    let (status, bytes) = (cursor.until(b' '), cursor.until(b' '));
    let is_number = |field: Span| {
        !field.is_empty() && (text[field] == *b"-" || text[field].iter().all(u8::is_ascii_digit))
    };
    if !is_number(status) || !is_number(bytes) {
        return None;
    }
    // A last quote that can open nothing closes whatever is open, so the rest needs no check.
    let is_closed = matches!(cursor.bytes(), [.., before, b'"'] if !b"\\ \"".contains(before));
    // Whatever a server adds after its last field is passed over.
    let mut optional = || {
        let field =
            if cursor.bytes().starts_with(b"\"") { cursor.quoted() } else { Some(Span::ABSENT) };
        cursor.eat(b" ");
        field
    };
    let [referer, agent] =
        if is_closed && !wants_client { [Span::ABSENT; 2] } else { [optional()?, optional()?] };
    let [method, path, query] =
        if wants_request { split_request(request) } else { [Span::ABSENT; 3] };
    Some([ip, user, time, method, path, query, status, bytes, referer, agent])
}

/// A request that is no request, such as "-" or a TLS handshake, has no method, path or query.
#[inline]
fn split_request(mut request: Cursor<'_>) -> [Span; 3] {
    let text = request.text;
    let method = request.until(b' ');
    let is_request = !request.rest.is_empty()
        && text[method].iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte));
    let version = request
        .bytes()
        .iter()
        .rposition(|&byte| byte == b' ')
        .filter(|&at| request.bytes()[at..].starts_with(b" HTTP/"));
    request.rest = request.rest.part(0..version.unwrap_or(request.rest.len()));
    if is_request { [method, request.until(b'?'), request.rest] } else { [Span::ABSENT; 3] }
}
