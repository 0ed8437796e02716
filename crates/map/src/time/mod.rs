//! Parsing, formatting and bucketing of timestamps.

mod bucket;
mod digits;
mod format;
mod read;
mod write;
mod zone;

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) use bucket::Width;
pub(crate) use format::TimeFormat;
pub(crate) use read::{looks_like_date, month_named};
pub(crate) use write::write;
pub use zone::parse_zone;

const DAY: i64 = 24 * 60 * 60;

/// Settings for parsing timestamps: the defaults for a missing time zone or year.
#[derive(Clone, Debug)]
pub struct Clock {
    /// The zone for timestamps without one, and for bucket boundaries.
    pub zone: TimeZone,
    /// The year for timestamps without one. `None` infers the latest year that does not put the
    /// timestamp in the future.
    pub year: Option<i16>,
    /// The current time, used to infer the year.
    pub now: Timestamp,
    /// The range of timestamps whose year was inferred.
    pub guesses: InferredYears,
}

/// The earliest and latest timestamps whose year was inferred, in Unix seconds. They determine how
/// long a cached result stays valid.
#[derive(Debug)]
pub struct InferredYears([AtomicI64; 2]);

impl Default for InferredYears {
    fn default() -> InferredYears {
        InferredYears([i64::MAX.into(), i64::MIN.into()])
    }
}

impl Clone for InferredYears {
    fn clone(&self) -> InferredYears {
        InferredYears(self.0.each_ref().map(|second| second.load(Relaxed).into()))
    }
}

impl InferredYears {
    #[inline]
    fn note(&self, guess: Option<Timestamp>) {
        let [earliest, latest] = &self.0;
        let second = guess.map(Timestamp::as_second);
        // Load first, because a store invalidates the cache line for the other threads.
        if let Some(second) = second.filter(|&second| second < earliest.load(Relaxed)) {
            earliest.fetch_min(second - SLACK, Relaxed);
        }
        if let Some(second) = second.filter(|&second| second > latest.load(Relaxed)) {
            latest.fetch_max(second + SLACK, Relaxed);
        }
    }

    /// Returns a range of [`Clock::now`], in seconds, in which every inferred year stays the same.
    pub fn valid(&self) -> Range<i64> {
        let [earliest, latest] = self.0.each_ref().map(|second| second.load(Relaxed));
        latest.saturating_sub(DAY)..earliest.saturating_add(363 * DAY)
    }
}

/// Seconds by which [`InferredYears`] widens a bound, so that a log in time order seldom updates
/// it.
const SLACK: i64 = 600;

/// Returns the Unix time in seconds, rounded down even before 1970.
#[inline]
fn whole_seconds(instant: Timestamp) -> i64 {
    instant.as_second() - i64::from(instant.subsec_nanosecond() < 0)
}
