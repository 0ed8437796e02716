//! Finds the timestamp at the start of a syslog line.

use mrtools_record::{Span, Text};

use crate::source::line_format::Cursor;
use crate::time::month_named;

const RFC_3164_LEN: usize = "Jan  2 05:10:00".len();

/// The location of a timestamp in its line.
pub enum Stamp {
    /// One span that can be passed to `Clock::read` as it is.
    Whole(Span),
    /// An RFC 3164 timestamp extended with a year and perhaps `UTC`, which must be reassembled.
    Parts { day: Span, month: Span, year: Span, clock: Span, is_utc: bool },
}

impl Stamp {
    /// Returns the timestamp in a form for `Clock::read`. `Parts` are assembled in Apache's format
    /// at the end of `text`.
    #[inline]
    pub fn span(self, text: &mut Text) -> Span {
        match self {
            Stamp::Whole(span) => span,
            Stamp::Parts { day, month, year, clock, is_utc } => text.build(|text| {
                text.extend(if day.len() == 1 { b"0" } else { b"" });
                for (part, after) in [(day, "/"), (month, "/"), (year, ":"), (clock, "")] {
                    text.extend_within(part);
                    text.extend(after.as_bytes());
                }
                text.extend(if is_utc { b" +0000" } else { b"" });
            }),
        }
    }
}

pub fn is_iso(stamp: &[u8]) -> bool {
    matches!(stamp, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..])
}

fn is_clock(word: &[u8]) -> bool {
    matches!(word, [_, _, b':', _, _, b':', _, _, ..])
}

fn is_year(word: &[u8]) -> bool {
    matches!(word, [b'1' | b'2', b'0' | b'9', b'0'..=b'9', b'0'..=b'9'])
}

/// If `test` holds for the next word, consumes it and the spaces after it, and returns it.
#[inline]
fn word_if(cursor: &mut Cursor<'_>, test: impl Fn(&[u8]) -> bool) -> Option<Span> {
    let mut after = *cursor;
    let word = after.until(b' ');
    after.skip_spaces();
    test(&cursor.text[word]).then(|| std::mem::replace(cursor, after)).map(|_| word)
}

/// Consumes the timestamp and the spaces after it.
#[inline]
pub fn split(cursor: &mut Cursor<'_>) -> Option<Stamp> {
    if !starts_with_plain_3164(cursor.bytes()) {
        return split_by_words(cursor);
    }
    let stamp = cursor.take(RFC_3164_LEN);
    cursor.take(1);
    Some(Stamp::Whole(stamp))
}

/// Whether the line starts in the common form: `Jan  2 05:10:00`, a space, and no year or zone.
#[inline]
fn starts_with_plain_3164(line: &[u8]) -> bool {
    let Some((stamp, after)) = line.split_at_checked(RFC_3164_LEN) else { return false };
    matches!(stamp[3..], [b' ', _, b'0'..=b'9', b' ', _, _, b':', _, _, b':', _, b'0'..=b'9'])
        && matches!(after, [b' ', next, ..] if !matches!(next, b' ' | b'1' | b'2' | b'U'))
        && month_named(&stamp[..3]).is_some()
}

fn split_by_words(cursor: &mut Cursor<'_>) -> Option<Stamp> {
    if let Some(month) = word_if(cursor, |word| month_named(word).is_some()) {
        return split_after_month(cursor, month);
    }
    // `journalctl -o short-unix` writes an epoch with six decimals.
    let is_epoch = |word: &[u8]| {
        word.len() == 17 && word[10] == b'.' && word[..10].iter().all(u8::is_ascii_digit)
    };
    if let Some(stamp) = word_if(cursor, |word| is_iso(word) || is_epoch(word)) {
        return Some(Stamp::Whole(stamp));
    }
    // OpenWrt's `logread` and `journalctl -o short-full` start with the weekday.
    let is_weekday = |word: &[u8]| b"MonTueWedThuFriSatSun".chunks(3).any(|name| name == word);
    let has_weekday = word_if(cursor, is_weekday).is_some();
    if let Some(month) = word_if(cursor, |word| month_named(word).is_some()) {
        return split_after_month(cursor, month);
    }
    let date =
        word_if(cursor, |word| matches!(word, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _]))?;
    let clock = word_if(cursor, is_clock)?;
    let is_offset = |word: &[u8]| matches!(word, [b'+' | b'-', b'0'..=b'9', ..]);
    let zone = word_if(cursor, |word| has_weekday || is_offset(word) || word == b"UTC");
    Some(Stamp::Whole(Span { start: date.start, end: zone.unwrap_or(clock).end }))
}

#[inline]
fn split_after_month(cursor: &mut Cursor<'_>, month: Span) -> Option<Stamp> {
    let day = word_if(cursor, |word| matches!(word, [b'0'..=b'9'] | [_, b'0'..=b'9']))?;
    let mut year = None;
    let clock = word_if(cursor, is_clock).or_else(|| {
        year = word_if(cursor, is_year);
        word_if(cursor, is_clock)
    })?;
    let is_utc = cursor.eat(b"UTC ").is_some();
    if year.is_none() && matches!(cursor.bytes(), [_, _, _, _, b' ', ..]) {
        year = word_if(cursor, is_year);
    }
    Some(match year {
        Some(year) => Stamp::Parts { day, month, year, clock, is_utc },
        // `Clock::read` accepts no zone in a timestamp without a year, so it will reject this span.
        None if is_utc => Stamp::Whole(Span { start: month.start, end: cursor.rest.start }),
        None => Stamp::Whole(Span { start: month.start, end: clock.end }),
    })
}
