//! Time stamps and buckets.

mod bucket;
mod digits;
mod format;
mod read;
mod write;
mod zone;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) use bucket::Width;
pub(crate) use format::TimeFormat;
pub(crate) use read::{month_named, spells_date};
pub(crate) use write::write;
pub use zone::parse_zone;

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
    /// The stamps whose year has been guessed. Copies of a clock share this.
    pub guesses: Arc<Guesses>,
}

/// The earliest and the latest instant, in seconds, that a guessed year has led to.
#[derive(Debug)]
pub struct Guesses([AtomicI64; 2]);

impl Default for Guesses {
    fn default() -> Guesses {
        Guesses([i64::MAX.into(), i64::MIN.into()])
    }
}

impl Guesses {
    #[inline]
    fn note(&self, guess: Option<Timestamp>) {
        let [earliest, latest] = &self.0;
        let second = guess.map(Timestamp::as_second);
        // Loads are cheap, while a store takes the line from the other threads.
        if let Some(second) = second.filter(|&second| second < earliest.load(Relaxed)) {
            earliest.fetch_min(second - SLACK, Relaxed);
        }
        if let Some(second) = second.filter(|&second| second > latest.load(Relaxed)) {
            latest.fetch_max(second + SLACK, Relaxed);
        }
    }

    /// The values of [`Clock::now`], in seconds, at which every guess would be the same.
    pub fn valid(&self) -> Range<i64> {
        let [earliest, latest] = self.0.each_ref().map(|second| second.load(Relaxed));
        latest.saturating_sub(DAY)..earliest.saturating_add(363 * DAY)
    }
}

/// By how much [`Guesses`] overshoot, so that a log in order of time seldom moves them.
const SLACK: i64 = 600;

/// Rounded down, also before 1970.
#[inline]
fn whole_seconds(instant: Timestamp) -> i64 {
    instant.as_second() - i64::from(instant.subsec_nanosecond() < 0)
}
