//! Syslog lines, each with or without `<priority>` in front:
//!
//! - RFC 3164: `Jan  2 05:10:00 host app[pid]: message`
//! - the same with an ISO stamp, as rsyslog and `journalctl -o short-iso` write it
//! - RFC 5424: `1 2027-01-02T05:10:00Z host app pid id [data] message`

use mrtools_record::{Span, Text};

use super::Field;
use super::line_format::{Cursor, LineFormat, pick_fields};
use crate::time::{Clock, month_named};

pub const NAMES: [&str; 5] = ["time", "host", "app", "pid", "message"];

pub struct Syslog<'a> {
    pub fields: &'a [Field],
    pub clock: &'a Clock,
}

impl LineFormat for Syslog<'_> {
    #[inline]
    fn parse(&mut self, text: &mut Text, line: Span, row: &mut [Span]) -> Result<(), String> {
        let mut cursor = Cursor { text, rest: line };
        if cursor.eat(b"<").is_some() {
            cursor.until(b'>');
        }
        let found =
            if cursor.eat(b"1 ").is_some() { split_5424(cursor) } else { split_3164(cursor) };
        pick_fields(
            &found.ok_or("this is not a syslog line")?,
            0,
            self.fields,
            self.clock,
            text,
            row,
        )
    }
}

fn is_iso_stamp(stamp: &[u8]) -> bool {
    matches!(stamp, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..])
}

#[inline]
fn split_3164(mut cursor: Cursor<'_>) -> Option<[Span; 5]> {
    let (text, start) = (cursor.text, cursor.rest.start);
    let mut time = cursor.until(b' ');
    if !is_iso_stamp(&text[time]) {
        month_named(&text[time])?;
        cursor.eat(b" ");
        cursor.until(b' ');
        let clock = Some(cursor.until(b' '))
            .filter(|&clock| matches!(text[clock], [_, _, b':', _, _, b':', _, _, ..]))?;
        time = Span { start, end: clock.end };
    }
    // A message sent to the local socket has no host.
    let before_host = cursor.rest;
    let mut host = cursor.until(b' ');
    if text[host].ends_with(b":") && !text[host].ends_with(b"::") {
        (host, cursor.rest) = (Span::ABSENT, before_host);
    }
    let untagged = cursor.rest;
    let mut tag = Cursor { text, rest: cursor.until_either(b':', b' ') };
    if cursor.eat(b":").is_none() && !tag.bytes().ends_with(b"]") {
        return Some([time, host, Span::ABSENT, Span::ABSENT, untagged]);
    }
    cursor.eat(b" ");
    Some([time, host, tag.until(b'['), tag.until(b']'), cursor.rest])
}

fn split_5424(mut cursor: Cursor<'_>) -> Option<[Span; 5]> {
    let text = cursor.text;
    let [time, host, app, pid, _id] = [(); 5]
        .map(|()| cursor.until(b' '))
        .map(|field| if text[field] == *b"-" { Span::ABSENT } else { field });
    if time != Span::ABSENT && !is_iso_stamp(&text[time]) {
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
    Some([time, host, app, pid, cursor.rest])
}
