//! The common and combined log formats of Apache and nginx:
//! `ip ident user [time] "request" status bytes "referer" "agent"`.

use mrtools_record::{Span, Text};

use super::Field;
use super::line_format::{Cursor, LineFormat, pick_fields};
use crate::time::Clock;

pub const NAMES: [&str; 10] =
    ["ip", "user", "time", "method", "path", "query", "status", "bytes", "referer", "agent"];
const TIME: usize = 2;

pub struct AccessLog<'a> {
    pub fields: &'a [Field],
    pub clock: &'a Clock,
}

impl LineFormat for AccessLog<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<(), String> {
        let found = split(Cursor { text, rest: line })
            .ok_or("this is not in the common or combined log format")?;
        pick_fields(&found, TIME, self.fields, self.clock, text, row)
    }
}

#[inline]
fn split(mut cursor: Cursor<'_>) -> Option<[Span; 10]> {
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
    let mut request = Cursor { text, rest: cursor.quoted()? };
    cursor.eat(b" ")?;
    let (status, bytes) = (cursor.until(b' '), cursor.until(b' '));
    let is_number = |field: Span| {
        !field.is_empty() && (text[field] == *b"-" || text[field].iter().all(u8::is_ascii_digit))
    };
    if !is_number(status) || !is_number(bytes) {
        return None;
    }
    // Whatever a server adds after its last field is passed over.
    let mut optional = || {
        let field =
            if cursor.bytes().starts_with(b"\"") { cursor.quoted() } else { Some(Span::ABSENT) };
        cursor.eat(b" ");
        field
    };
    let (referer, agent) = (optional()?, optional()?);

    // A request that is no request, such as "-" or a TLS handshake, has no method and no path.
    let method = request.until(b' ');
    let is_request = !request.rest.is_empty()
        && text[method].iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte));
    let version = request
        .bytes()
        .iter()
        .rposition(|&byte| byte == b' ')
        .filter(|&at| request.bytes()[at..].starts_with(b" HTTP/"));
    request.rest = request.rest.part(0..version.unwrap_or(request.rest.len()));
    let [method, path, query] =
        if is_request { [method, request.until(b'?'), request.rest] } else { [Span::ABSENT; 3] };
    Some([ip, user, time, method, path, query, status, bytes, referer, agent])
}
