//! Time: the one form in which it is printed, which sorts.

mod bucket;
mod read;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use mrtools_record::Text;

pub(crate) use bucket::Width;
pub(crate) use read::month_named;

const DAY: i64 = 24 * 60 * 60;

/// What a stamp leaves unsaid.
#[derive(Clone, Debug)]
pub struct Clock {
    /// The zone of stamps without one, and of buckets.
    pub zone: TimeZone,
    /// The year of stamps without one. The default is the latest that is not in the future.
    pub year: Option<i16>,
    /// The present, for that default.
    pub now: Timestamp,
}

/// Appends the instant as `2027-01-02T05:10:00Z`.
#[inline]
pub(crate) fn write(instant: Timestamp, out: &mut Text) {
    let civil = Offset::UTC.to_datetime(instant);
    let year = civil.year().max(0);
    let mut stamp = *b"0000-00-00T00:00:00Z";
    let parts = [
        (year / 100) as i8,
        (year % 100) as i8,
        civil.month(),
        civil.day(),
        civil.hour(),
        civil.minute(),
        civil.second(),
    ];
    for (at, part) in [0, 2, 5, 8, 11, 14, 17].into_iter().zip(parts) {
        stamp[at..at + 2].copy_from_slice(&[b'0' + part as u8 / 10, b'0' + part as u8 % 10]);
    }
    out.extend(&stamp);
}
