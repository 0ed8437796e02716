//! Rounds timestamps down to the start of a time bucket.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::Date;

use super::{Clock, DAY, whole_seconds};

/// The size of a bucket.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    /// A fixed `length` in seconds. Buckets are aligned to `phase` seconds before 1970, so that
    /// weeks start on Monday.
    Seconds {
        length: i64,
        phase: i64,
    },
    Months(i64),
}

impl Width {
    pub const EXAMPLES: &str = "30s, 5m, 1h, 1d, 1w, 1mo or 1y";

    pub fn parse(text: &[u8]) -> Option<Width> {
        let (count, unit) = text.split_at(text.find_not_byteset(b"0123456789")?);
        let count = i64::from(count.to_str().ok()?.parse::<u32>().ok().filter(|&count| count > 0)?);
        let seconds = |each: i64, phase| Width::Seconds { length: count * each, phase };
        Some(match unit.trim_ascii() {
            b"s" => seconds(1, 0),
            b"m" | b"min" => seconds(60, 0),
            b"h" => seconds(60 * 60, 0),
            b"d" => seconds(DAY, 0),
            b"w" => seconds(7 * DAY, 3 * DAY),
            b"mo" => Width::Months(count),
            b"y" => Width::Months(12 * count),
            _ => return None,
        })
    }
}

impl Clock {
    /// Returns the start of the bucket that contains `instant`, by the zone's local time and
    /// calendar.
    #[inline]
    pub(crate) fn bucket(&self, instant: Timestamp, width: Width) -> Option<Timestamp> {
        let offset = self.zone.to_offset(instant);
        let start = match width {
            Width::Seconds { length, phase } => {
                let local = whole_seconds(instant) + i64::from(offset.seconds());
                let start = Timestamp::from_second(
                    whole_seconds(instant) - (local + phase).rem_euclid(length),
                )
                .ok()?;
                // Keeping the offset separates the two occurrences of the hour that repeats when
                // daylight saving time ends.
                if self.zone.to_offset(start) == offset && length < DAY {
                    return Some(start);
                }
                offset.to_datetime(start)
            }
            Width::Months(count) => {
                let date = offset.to_datetime(instant).date();
                let month = i64::from(date.year()) * 12 + i64::from(date.month()) - 1;
                let first = month - month.rem_euclid(count);
                Date::new((first / 12) as i16, (first % 12) as i8 + 1, 1).ok()?.into()
            }
        };
        self.place(start, None)
    }
}
