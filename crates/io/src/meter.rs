//! Progress counters, shared between the workers and the progress displays.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

/// Work done out of a total, in any unit.
#[derive(Debug, Default)]
pub struct Meter {
    done: AtomicU64,
    /// 0 while it is unknown.
    total: AtomicU64,
}

impl Meter {
    /// Sets the total amount of work.
    pub fn expect(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    /// Counts work as done.
    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    /// Subtracts the work of a failed attempt.
    pub fn retreat(&self, amount: u64) {
        self.done.fetch_sub(amount, Relaxed);
    }

    /// Sets the progress to a percentage that was computed elsewhere.
    pub fn set_percent(&self, percent: u64) {
        self.expect(100);
        self.done.store(percent, Relaxed);
    }

    pub(crate) fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub(crate) fn total(&self) -> Option<u64> {
        Some(self.total.load(Relaxed)).filter(|&total| total > 0)
    }

    /// The percentage done, if the total is known.
    pub fn percent(&self) -> Option<u64> {
        self.total().map(|total| (self.done() * 100 / total).min(100))
    }
}

/// The meters of a run.
#[derive(Debug, Default)]
pub struct Meters {
    /// Map progress, in bytes of input.
    pub map: Meter,
    /// Reduce progress, in a unit that the reduce step chooses.
    pub reduce: Meter,
    /// The latest status that a program has reported, in a form fit for a terminal.
    pub status: Mutex<String>,
}

impl Meters {
    /// Sets the map total to the sum of the inputs' sizes, if all of those are known.
    pub fn expect_input(&self, sizes: impl Iterator<Item = Option<u64>>) {
        if let Some(total @ 1..) = sizes.sum() {
            self.map.expect(total);
        }
    }

    /// Formats the progress, such as `map 100% reduce 45%`, followed by any status.
    pub fn describe(&self, reduces: bool) -> String {
        let mut text = match self.map.percent() {
            Some(percent) => format!("map {percent}%"),
            None => format!("map {}", indicatif::HumanBytes(self.map.done())),
        };
        if reduces {
            text += &format!(" reduce {}%", self.reduce.percent().unwrap_or(0));
        }
        format!("{text}  {}", self.status.lock())
    }
}
