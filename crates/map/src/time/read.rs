//! Reads time stamps.

use bstr::ByteSlice;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use mrtools_record::number::{Decimal, is_missing};
use mrtools_record::show;

use super::{Clock, DAY};

/// The number, from 1, of a month's three-letter English name.
#[inline]
pub(crate) fn month_named(name: &[u8]) -> Option<i8> {
    let name = <[u8; 3]>::try_from(name).ok()?.map(|letter| letter | 0x20);
    let names = b"janfebmaraprmayjunjulaugsepoctnovdec".as_chunks::<3>().0;
    Some(1 + names.iter().position(|known| *known == name)? as i8)
}

#[inline]
fn digits(text: &[u8]) -> Option<i32> {
    let add = |number: i32, digit: &u8| {
        digit.is_ascii_digit().then(|| number * 10 + i32::from(digit - b'0'))
    };
    text.iter().try_fold(0, add)
}

/// A date with the time `HH:MM:SS`. A leap second counts as the one before it.
#[inline(always)]
fn at_time(year: i32, month: i8, day: i32, time: &[u8]) -> Option<DateTime> {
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
    /// Reads a stamp in a `strptime` format, or else in any of the usual forms. `None` if it is
    /// missing.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        text: &[u8],
        format: Option<&[u8]>,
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

    #[inline]
    fn usual(&self, stamp: &[u8]) -> Option<Timestamp> {
        match stamp {
            // The form that we print, which a later stage reads again.
            [_, _, _, _, b'-', _, _, b'-', _, _, b'T', time @ .., b'Z'] if time.len() == 8 => {
                let civil = at_time(
                    digits(&stamp[..4])?,
                    digits(&stamp[5..7])? as i8,
                    digits(&stamp[8..10])?,
                    time,
                )?;
                Offset::UTC.to_timestamp(civil).ok()
            }
            [b'0'..=b'9', _, _, _, b'-' | b'/', ..] => self.iso(stamp),
            [_, _, b'/', _, _, _, b'/', ..] => self.apache(stamp),
            [b'A'..=b'z', ..] => self.syslog(stamp),
            // As an epoch, 20270102 would be in 1970, and 20270102051000 in 2612.
            [b'1', b'9', ..] | [b'2', b'0', ..]
                if stamp.len() == 8 || stamp.get(8) == Some(&b'T') =>
            {
                self.iso(stamp).or_else(|| epoch(stamp))
            }
            [b'1', b'9', ..] | [b'2', b'0', ..] if matches!(stamp.len(), 12 | 14) => {
                self.formatted(stamp, &b"%Y%m%d%H%M%S"[..stamp.len() - 2]).or_else(|| epoch(stamp))
            }
            _ => epoch(stamp),
        }
    }

    #[inline]
    pub(super) fn place(&self, civil: DateTime, offset: Option<Offset>) -> Option<Timestamp> {
        offset
            .map_or_else(|| self.zone.to_timestamp(civil), |offset| offset.to_timestamp(civil))
            .ok()
    }

    fn iso(&self, stamp: &[u8]) -> Option<Timestamp> {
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
            let (date, time, zone) =
                (words.next()?.replace("/", "-"), words.next(), words.next().unwrap_or_default());
            let zone = if matches!(zone, b"UTC" | b"GMT") { b"Z" } else { zone };
            let is_whole = matches!(zone, [] | [b'Z'] | [b'+' | b'-', ..])
                && words.next().is_none_or(|name| name.iter().all(u8::is_ascii_uppercase));
            strict(&time.map_or(date.clone(), |time| [&date, &b"T"[..], time, zone].concat()))
                .filter(|_| is_whole)
        };
        strict(stamp).or_else(tidied)
    }

    /// `02/Jan/2027:05:10:00 +0100`.
    #[inline]
    fn apache(&self, stamp: &[u8]) -> Option<Timestamp> {
        let (stamp, zone) =
            stamp.split_at_checked(20).filter(|(stamp, _)| matches!(stamp[11], b':' | b' '))?;
        let civil = at_time(
            digits(&stamp[7..11])?,
            month_named(&stamp[3..6])?,
            digits(&stamp[..2])?,
            &stamp[12..],
        )?;
        let offset = match *zone {
            [] => None,
            [b' ', sign @ (b'+' | b'-'), h, hh, m, mm] => {
                let seconds = digits(&[h, hh])? * 3600 + digits(&[m, mm])? * 60;
                Some(Offset::from_seconds(if sign == b'-' { -seconds } else { seconds }).ok()?)
            }
            _ => return None,
        };
        self.place(civil, offset)
    }

    /// `Jan  2 05:10:00`, perhaps with a fraction, which is dropped.
    #[inline]
    fn syslog(&self, stamp: &[u8]) -> Option<Timestamp> {
        let mut words = stamp.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        let (month, day) =
            (month_named(words.next()?)?, digits(words.next().filter(|day| day.len() <= 2)?)?);
        let (time, fraction) =
            words.next().filter(|_| words.next().is_none())?.split_at_checked(8)?;
        fraction
            .strip_prefix(b".")
            .unwrap_or(fraction)
            .iter()
            .all(u8::is_ascii_digit)
            .then_some(())?;
        self.in_likely_year(|year| self.place(at_time(year.into(), month, day, time)?, None))
    }

    #[inline]
    fn in_likely_year(&self, in_year: impl Fn(i16) -> Option<Timestamp>) -> Option<Timestamp> {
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

    fn formatted(&self, stamp: &[u8], format: &[u8]) -> Option<Timestamp> {
        let mut parsed = BrokenDownTime::parse(format, stamp).ok()?;
        // A month or a year stands for its start.
        if parsed.year().is_some()
            && parsed.day().is_none()
            && parsed.to_date().is_err()
            && parsed.weekday().is_none()
        {
            parsed
                .set_month(parsed.month().or(Some(1)))
                .and_then(|()| parsed.set_day(Some(1)))
                .ok()?;
        }
        let placed = |parsed: &BrokenDownTime| match (parsed.timestamp(), parsed.iana_time_zone()) {
            (Some(instant), _) => Some(instant),
            (_, Some(zone)) if parsed.offset().is_none() => {
                jiff::tz::db().get(zone).ok()?.to_timestamp(parsed.to_datetime().ok()?).ok()
            }
            _ => self.place(parsed.to_datetime().ok()?, parsed.offset()),
        };
        let in_year = |year| {
            let mut parsed = BrokenDownTime::parse(format, stamp).ok()?;
            parsed.set_year(Some(year)).ok()?;
            placed(&parsed)
        };
        placed(&parsed).or_else(|| parsed.year().is_none().then(|| self.in_likely_year(in_year))?)
    }
}

#[cold]
fn refusal(text: &[u8], format: Option<&[u8]>) -> String {
    let text = show::excerpt(text);
    match format {
        Some(format) => format!("{text} is not a time in the format {}", show::excerpt(format)),
        None => format!(
            "{text} is not a time that exists, in a known form (time($1, \"%d.%m.%Y\") reads others)"
        ),
    }
}

/// Seconds, or by their size milliseconds, microseconds or nanoseconds.
fn epoch(stamp: &[u8]) -> Option<Timestamp> {
    let number = Decimal::parse(stamp).ok()?;
    let whole_digits = number.whole()?.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1);
    let per_unit = match whole_digits {
        ..=11 => 1_000_000_000,
        12..=14 => 1_000_000,
        15..=17 => 1_000,
        _ => 1,
    };
    let nanoseconds = (&number * &per_unit.into()).whole()?;
    Timestamp::new(
        nanoseconds.div_euclid(1_000_000_000).try_into().ok()?,
        nanoseconds.rem_euclid(1_000_000_000) as i32,
    )
    .ok()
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
