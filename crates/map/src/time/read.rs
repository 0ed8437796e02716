//! Parses timestamps in the common formats, which it detects automatically.

use bstr::ByteSlice;
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use mrtools_record::number::{Decimal, is_missing};
use mrtools_record::show;

use super::{Clock, DAY, TimeFormat};

/// Returns the number, from 1, of a month's three-letter English name.
#[inline]
pub(crate) fn month_named(name: &[u8]) -> Option<i8> {
    let name = <[u8; 3]>::try_from(name).ok()?.map(|letter| letter | 0x20);
    let names = b"janfebmaraprmayjunjulaugsepoctnovdec".as_chunks::<3>().0;
    Some(1 + names.iter().position(|known| *known == name)? as i8)
}

/// Whether `text` looks like a date with separators, even one that cannot be parsed.
pub(crate) fn looks_like_date(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let mut parts = text.strip_prefix(b"[").unwrap_or(text).split(|byte| b"-/., :T".contains(byte));
    let mut next = || parts.find(|part| !part.is_empty()).unwrap_or_default();
    let first = next();
    let second = next();
    let third = next();
    let is_small = |part: &[u8]| matches!(part.len(), 1 | 2) && digits(part).is_some();
    let is_year = |part: &[u8]| part.len() == 4 && starts_with_year(part) && digits(part).is_some();
    let is_month = |part: &[u8]| part.get(..3).and_then(month_named).is_some() && part.len() <= 9;
    let is_date = if is_year(first) {
        is_month(second)
            || (is_small(second) && (is_small(third) || matches!(digits(second), Some(1..=12))))
    } else if is_month(first) {
        is_small(second) && (is_year(third) || (is_small(third) && text.contains(&b':')))
    } else {
        is_small(first) && (is_small(second) || is_month(second)) && is_year(third)
    };
    is_date && Decimal::parse(text).is_err()
}

#[inline]
pub(super) fn digits(text: &[u8]) -> Option<i32> {
    let add = |number: i32, digit: &u8| {
        digit.is_ascii_digit().then(|| number * 10 + i32::from(digit - b'0'))
    };
    text.iter().try_fold(0, add)
}

/// Whether `digits` start with a year from 1900 to 2099.
pub(super) fn starts_with_year(digits: &[u8]) -> bool {
    matches!(digits, [b'1', b'9', _, _, ..] | [b'2', b'0', _, _, ..])
}

/// Converts the digits of a fraction of a second to nanoseconds, dropping any after the ninth.
pub(super) fn nanoseconds(fraction: &[u8]) -> Option<i32> {
    let kept = &fraction[..fraction.len().min(9)];
    let is_all_digits = fraction.iter().all(u8::is_ascii_digit);
    is_all_digits.then(|| Some(digits(kept)? * 10_i32.pow(9 - kept.len() as u32)))?
}

/// Sets on `civil` the fractional seconds that `text` starts with, if any. Also returns the rest of
/// `text`.
#[inline]
fn with_fraction(civil: DateTime, text: &[u8]) -> Option<(DateTime, &[u8])> {
    let [b'.' | b',', after @ ..] = text else { return Some((civil, text)) };
    let (fraction, rest) =
        after.split_at(after.find_not_byteset(b"0123456789").unwrap_or(after.len()));
    Some((civil.with().subsec_nanosecond(nanoseconds(fraction)?).build().ok()?, rest))
}

/// Combines a date with the time `HH:MM:SS`. A leap second is read as second 59.
#[inline(always)]
pub(super) fn at_time(year: i32, month: i8, day: i32, time: &[u8]) -> Option<DateTime> {
    let [h, hh, b':', m, mm, b':', s, ss] = *time else { return None };
    let [hour, minute, second] =
        [digits(&[h, hh])?, digits(&[m, mm])?, digits(&[s, ss])?].map(|part| part as i8);
    DateTime::new(
        year as i16,
        month,
        day as i8,
        hour,
        minute,
        if second == 60 { 59 } else { second },
        0,
    )
    .ok()
}

impl Clock {
    /// Parses a timestamp in the given `strptime` format, or else in any of the common ones.
    /// Returns `Ok(None)` for a missing value.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        text: &[u8],
        format: Option<&TimeFormat>,
    ) -> Result<Option<Timestamp>, String> {
        let stamp = text.trim_ascii();
        let instant = match format {
            Some(format) => self.formatted(stamp, format),
            None => self.usual(
                stamp
                    .strip_prefix(b"[")
                    .map_or(stamp, |inner| inner.strip_suffix(b"]").unwrap_or(inner)),
            ),
        };
        /// The start of year 0, since an earlier year would not print in four digits.
        const EARLIEST: i64 = -719_528 * DAY;
        match instant.filter(|instant| instant.as_second() >= EARLIEST) {
            None if !is_missing(stamp) => Err(refusal(text, format)),
            instant => Ok(instant),
        }
    }

    /// Detects the timestamp's format from its first bytes, and parses it.
    #[inline]
    fn usual(&self, stamp: &[u8]) -> Option<Timestamp> {
        match stamp {
            // Fast path for our own output format, which a later stage reads again.
            [_, _, _, _, b'-', _, _, b'-', _, _, b'T', time @ .., b'Z'] if time.len() == 8 => {
                let civil = at_time(
                    digits(&stamp[..4])?,
                    digits(&stamp[5..7])? as i8,
                    digits(&stamp[8..10])?,
                    time,
                )?;
                Offset::UTC.to_timestamp(civil).ok()
            }
            [b'0'..=b'9', _, _, _, b'-' | b'/', ..] | [_, _, _, _, b'.', _, _, b'.', ..] => {
                self.iso(stamp)
            }
            [_, _, b'/', _, _, _, b'/', ..] => self.apache(stamp),
            [b'A'..=b'z', ..] => self.syslog(stamp),
            _ => self.number(stamp),
        }
    }

    /// Converts a local date and time to an instant, using `offset` or else the default zone.
    #[inline]
    pub(super) fn place(&self, civil: DateTime, offset: Option<Offset>) -> Option<Timestamp> {
        offset
            .map_or_else(|| self.zone.to_timestamp(civil), |offset| offset.to_timestamp(civil))
            .ok()
    }

    /// Parses ISO 8601 and its common variants.
    pub(super) fn iso(&self, stamp: &[u8]) -> Option<Timestamp> {
        let strict = |stamp: &[u8]| {
            let pieces = Pieces::parse(stamp).ok()?;
            let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
            match (pieces.to_numeric_offset(), pieces.to_time_zone().ok()?) {
                (None, Some(zone)) => zone.to_timestamp(civil).ok(),
                (offset, _) => self.place(civil, offset),
            }
        };
        // Go, Ruby, git and nginx write slashes, a space before the offset, or the zone's name.
        let tidied = || {
            let mut words = stamp.splitn_str(4, " ");
            let date = words.next()?.replace("/", "-").replace(".", "-");
            let Some(time) = words.next() else {
                // A year and month alone mean the first day of that month.
                return strict(&[&date[..], if date.len() == 7 { b"-01" } else { b"" }].concat());
            };
            let zone = match (words.next(), words.next()) {
                (None, _) => &b""[..],
                (Some(b"UTC" | b"GMT" | b"Z"), None) => b"Z",
                // A zone name after the offset is redundant, and is ignored.
                (Some(offset @ [b'+' | b'-', ..]), name) if name.is_none_or(is_zone_name) => offset,
                _ => return None,
            };
            strict(&[&date, &b"T"[..], time, zone].concat())
        };
        strict(stamp).or_else(tidied)
    }

    /// Parses `02/Jan/2027:05:10:00 +0100`. It may end after the date, hour, minute or second.
    #[inline]
    fn apache(&self, stamp: &[u8]) -> Option<Timestamp> {
        if matches!(stamp.len(), 11 | 14 | 17) {
            return self.apache(&[stamp, &b":00:00:00"[stamp.len() - 11..]].concat());
        }
        let (stamp, rest) =
            stamp.split_at_checked(20).filter(|(stamp, _)| matches!(stamp[11], b':' | b' '))?;
        let civil = at_time(
            digits(&stamp[7..11])?,
            month_named(&stamp[3..6])?,
            digits(&stamp[..2])?,
            &stamp[12..],
        )?;
        let (civil, zone) = with_fraction(civil, rest)?;
        let offset = match *zone {
            [] => None,
            [b' ', sign @ (b'+' | b'-'), h, hh, m @ b'0'..=b'5', mm]
            | [b' ', sign @ (b'+' | b'-'), h, hh, b':', m @ b'0'..=b'5', mm] => {
                let seconds = digits(&[h, hh])? * 3600 + digits(&[m, mm])? * 60;
                Some(Offset::from_seconds(if sign == b'-' { -seconds } else { seconds }).ok()?)
            }
            _ => return None,
        };
        self.place(civil, offset)
    }

    /// Parses `Jan  2 05:10:00`, with optional fractional seconds.
    #[inline]
    fn syslog(&self, stamp: &[u8]) -> Option<Timestamp> {
        let mut words = stamp.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        let month = month_named(words.next()?)?;
        let day = digits(words.next().filter(|day| day.len() <= 2)?)?;
        let (time, fraction) =
            words.next().filter(|_| words.next().is_none())?.split_at_checked(8)?;
        self.in_likely_year(|year| {
            let (civil, rest) = with_fraction(at_time(year.into(), month, day, time)?, fraction)?;
            rest.is_empty().then(|| self.place(civil, None))?
        })
    }

    /// Completes a timestamp that has no year by calling `in_year` with the configured year, or
    /// else with the latest year that puts it at most a day in the future.
    #[inline]
    pub(super) fn in_likely_year(
        &self,
        in_year: impl Fn(i16) -> Option<Timestamp>,
    ) -> Option<Timestamp> {
        if let Some(year) = self.year {
            return in_year(year);
        }
        // A day's slack allows for a clock or zone that is off. February 29 can be 8 years back.
        let limit = self.now.checked_add(SignedDuration::from_secs(DAY)).ok()?;
        let latest = self.zone.to_datetime(limit).year();
        let guess =
            (latest - 8..=latest).rev().filter_map(in_year).find(|&instant| instant <= limit);
        self.guesses.note(guess);
        guess
    }
}

/// Whether `name` looks like a zone abbreviation: `CET`, or `+03` for a zone that has no letters.
fn is_zone_name(name: &[u8]) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_uppercase() || b"+-0123456789".contains(byte);
    name.iter().all(is_name_byte) && !matches!(name, b"AM" | b"PM")
}

/// Returns the error message for a timestamp that cannot be parsed.
#[cold]
fn refusal(stamp: &[u8], format: Option<&TimeFormat>) -> String {
    let text = show::excerpt(stamp);
    match format {
        Some(format) => {
            format!("{text} is not a time in the format {}", show::excerpt(&format.text))
        }
        None if Decimal::parse(stamp).is_ok() => format!(
            "{text} is not a time that exists, or could mean two; give its format, as in time($1, \"%Y%m%d\"), or \"%s\" for seconds since 1970"
        ),
        None => format!(
            "{text} is not a time that exists, in a known form (time($1, \"%d.%m.%Y\") reads others)"
        ),
    }
}

#[test]
fn a_stamp_without_a_year_is_the_latest_that_is_not_in_the_future() {
    let clock = Clock {
        zone: jiff::tz::TimeZone::UTC,
        year: None,
        now: "2026-12-31T12:00:00Z".parse().unwrap(),
        guesses: Default::default(),
    };
    for (stamp, instant) in [
        ("Dec 31 11:00:00", "2026-12-31T11:00:00Z"),
        ("Jan  1 11:00:00", "2027-01-01T11:00:00Z"),
        ("Jan  1 13:00:00", "2026-01-01T13:00:00Z"),
        ("Feb 29 00:00:00", "2024-02-29T00:00:00Z"),
    ] {
        assert_eq!(clock.read(stamp.as_bytes(), None), Ok(instant.parse().ok()));
    }
}
