//! Formats timestamps in the single output format, ISO 8601 in UTC, which sorts as text.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::tz::Offset;
use mrtools_record::Text;

use super::{DAY, whole_seconds};

thread_local! {
    /// Cache of the last day printed and its `YYYY-MM-DDT00:00` text, since consecutive log lines
    /// mostly have the same day.
    static LATEST: Cell<(i64, u128)> = const { Cell::new((i64::MIN, 0)) };
}

/// Returns the two digits of `number`, shifted to be ORed onto the ASCII `00` at byte `at`.
#[inline]
fn digits(number: u32, at: u32) -> u128 {
    u128::from((number / 10) | (number % 10) << 8) << (8 * at)
}

/// Returns `YYYY-MM-DDT00:00` for the instant's UTC date, as little-endian bytes.
fn midnight_of(instant: Timestamp) -> u128 {
    let date = Offset::UTC.to_datetime(instant).date();
    let year = date.year().max(0) as u32;
    u128::from_le_bytes(*b"0000-00-00T00:00")
        | digits(year / 100, 0)
        | digits(year % 100, 2)
        | digits(date.month() as u32, 5)
        | digits(date.day() as u32, 8)
}

/// Appends the instant as `2027-01-02T05:10:00Z`.
#[inline]
pub(crate) fn write(instant: Timestamp, out: &mut Text) {
    let seconds = whole_seconds(instant);
    let day = seconds.div_euclid(DAY);
    let time = seconds.rem_euclid(DAY) as u32;
    if LATEST.get().0 != day {
        LATEST.set((day, midnight_of(instant)));
    }
    let to_minute = LATEST.get().1 | digits(time / 3600, 11) | digits(time / 60 % 60, 14);
    out.extend(&to_minute.to_le_bytes());
    out.extend(&(u32::from_le_bytes(*b":00Z") | digits(time % 60, 1) as u32).to_le_bytes());
}

#[test]
fn it_agrees_with_jiff_across_days_and_before_1970() {
    let mut rng = fastrand::Rng::with_seed(1);
    for reach in [2, 2 * DAY, 700_000 * DAY].repeat(1000) {
        let instant = Timestamp::from_millisecond(rng.i64(-1000 * reach..1000 * reach)).unwrap();
        let mut text = Text::default();
        write(instant, &mut text);
        assert_eq!(*text, *instant.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().as_bytes());
    }
}
