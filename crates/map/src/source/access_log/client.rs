//! Finds the client's address and the user in the part of an access log line before the time.

use std::net::{Ipv4Addr, Ipv6Addr};

use bstr::ByteSlice;
use mrtools_record::Span;

use crate::source::line_format::Cursor;

/// Splits `[server] client[, proxy...] ident user` into the client's field and the user.
pub fn split(mut cursor: Cursor<'_>) -> Option<[Span; 2]> {
    let text = cursor.text;
    let is_address = |field: Span| address(&text[field]).is_some_and(is_ip);
    let (mut client, is_list) = first_of_list(&mut cursor);

    // A server's name may precede the client, and a proxy may follow a forwarded list.
    let mut after_second = cursor;
    let (second, _) = first_of_list(&mut after_second);
    let has_user = after_second.bytes().contains(&b' ');
    let is_named_client =
        || !is_address(client) && text[second] != *b"-" && after_second.bytes().starts_with(b"- ");
    if has_user && (is_address(second) || is_named_client()) {
        client = if is_list { client } else { second };
        cursor = after_second;
    }

    let ident = cursor.until(b' ');
    // Without this check, any leading words, such as a syslog prefix, would be taken as a client.
    let is_sure = text[ident] == *b"-" || is_address(client) || !cursor.bytes().contains(&b' ');
    (is_sure && !cursor.rest.is_empty()).then_some([client, cursor.rest])
}

/// Consumes a word, or a comma-separated list as in `X-Forwarded-For`. Returns the first item and
/// whether there were more.
fn first_of_list(cursor: &mut Cursor<'_>) -> (Span, bool) {
    let text = cursor.text;
    let first = cursor.until(b' ');
    let mut word = first;
    while text[word].ends_with(b",") {
        word = cursor.until(b' ');
    }
    let comma = text[first].find_byte(b',');
    (first.part(0..comma.unwrap_or(first.len())), comma.is_some())
}

fn is_ip(text: &[u8]) -> bool {
    is_v6(text) || text.to_str().is_ok_and(|text| text.parse::<Ipv4Addr>().is_ok())
}

fn is_v6(text: &[u8]) -> bool {
    let before_zone = &text[..text.find_byte(b'%').unwrap_or(text.len())];
    before_zone.to_str().is_ok_and(|text| text.parse::<Ipv6Addr>().is_ok())
}

/// Whether `text` is one or more digits.
#[inline]
pub fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Extracts the address or host name from a client field. Drops any port, further addresses, and
/// the `file:line:` prefix that `grep` adds.
#[inline]
pub fn address(field: &[u8]) -> Option<&[u8]> {
    let is_name_byte =
        |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_');
    if field.iter().fold(!field.is_empty(), |all, byte| all & is_name_byte(byte)) {
        return Some(field);
    }
    if let Some((first, _)) = field.split_once_str(",") {
        return address(first);
    }
    // nginx writes this for a client on a Unix socket.
    if field.starts_with(b"unix:") {
        return field.get(.."unix:".len());
    }
    if is_v6(field) {
        return Some(field);
    }
    if let Some((inside, port)) = field.strip_prefix(b"[").and_then(|rest| rest.split_once_str("]"))
    {
        return (is_v6(inside) && (port.is_empty() || port.starts_with(b":"))).then_some(inside);
    }
    let (before, last) = field.rsplit_once_str(":")?;
    if is_number(last) && (is_v6(before) || before.iter().all(is_name_byte)) {
        return Some(before);
    }
    let (_, mut after_name) = field.split_once_str(":")?;
    // The first group of a public IPv6 address has four digits, and starts with 2 or 3.
    if let Some((number, rest)) = after_name.split_once_str(":")
        && is_number(number)
        && !(matches!(number, [b'2' | b'3', _, _, _]) && is_v6(after_name))
    {
        after_name = rest;
    }
    // The length limit bounds the recursion depth.
    (after_name.len() <= 64).then(|| address(after_name))?.filter(|found| is_ip(found))
}
