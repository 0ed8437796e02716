//! Parses numeric timestamps: a date without separators, or a Unix epoch time.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use mrtools_record::number::Decimal;

use super::read::{at_time, digits, nanoseconds, starts_with_year};
use super::{Clock, DAY};

impl Clock {
    /// Parses a numeric timestamp. Digits that look like a date are never read as an epoch, even if
    /// the date is invalid: as epochs, `20270230` would be in 1970 and `20270102051000` in 2612.
    pub(super) fn number(&self, stamp: &[u8]) -> Option<Timestamp> {
        let (whole, rest) =
            stamp.split_at(stamp.find_not_byteset(b"0123456789").unwrap_or(stamp.len()));
        match (whole.len(), rest) {
            (8, [b'T', ..]) => self.iso(stamp),
            (8 | 12 | 14 | 15 | 17 | 18 | 20 | 23, _) if starts_with_year(whole) => {
                self.compact(whole, rest)
            }
            _ => epoch(stamp).filter(|&instant| !self.may_be_date(whole, instant)),
        }
    }

    /// Parses `20270102`, optionally followed by a time to the minute, second or fraction. A time
    /// with seconds may have a zone after it.
    fn compact(&self, whole: &[u8], rest: &[u8]) -> Option<Timestamp> {
        if !rest.is_empty() {
            let (date, time) = whole.split_at(8);
            return (time.len() == 6).then(|| self.iso(&[date, b"T", time, rest].concat()))?;
        }
        let civil = date_and_time(whole)?;
        let fraction = nanoseconds(whole.get(14..).unwrap_or_default())?;
        self.place(civil.with().subsec_nanosecond(fraction).build().ok()?, None)
    }

    /// Whether `whole`, which as an epoch is `instant`, could as well be a date in an unsupported
    /// form, such as `202701`, `270102`, `02012027` or `2027010205`.
    fn may_be_date(&self, whole: &[u8], instant: Timestamp) -> bool {
        let number = |range: std::ops::Range<usize>| digits(&whole[range]).unwrap_or(0);
        let is_day = |month, day| Date::new(2000, month as i8, day as i8).is_ok();
        match whole.len() {
            4 => starts_with_year(whole),
            6 => {
                (starts_with_year(whole) && is_day(number(4..6), 1))
                    || is_day(number(2..4), number(4..6))
            }
            7 => starts_with_year(whole) && (1..=366).contains(&number(4..7)),
            8 | 14 => {
                let [first, second] = [number(0..2), number(2..4)];
                starts_with_year(&whole[4..]) && (is_day(first, second) || is_day(second, first))
            }
            // Current epochs have these lengths too, so suspect a date only if the epoch would be
            // over a year in the future, which is implausible in a log.
            10 | 11 | 16 | 19 if starts_with_year(whole) => {
                let horizon = self.now.as_second() + 366 * DAY;
                let date = date_and_time(&whole[..whole.len() / 2 * 2]);
                let date = date.and_then(|date| self.place(date, None));
                instant.as_second() > horizon
                    && date.is_some_and(|date| (0..horizon).contains(&date.as_second()))
            }
            _ => false,
        }
    }
}

/// Reads `YYYYMMDD` and as much of `HHMMSS` as there is.
fn date_and_time(whole: &[u8]) -> Option<DateTime> {
    let digit = |at: usize| whole.get(at).copied().unwrap_or(b'0');
    let time = [digit(8), digit(9), b':', digit(10), digit(11), b':', digit(12), digit(13)];
    at_time(digits(&whole[..4])?, digits(&whole[4..6])? as i8, digits(&whole[6..8])?, &time)
}

/// Parses a Unix time in seconds, milliseconds, microseconds or nanoseconds, choosing the unit by
/// the number of digits.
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
