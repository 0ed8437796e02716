//! What a job counts and finds. Code reads these by type; they get names only when printed.

mod counter;
mod findings;
mod named;

use serde::{Deserialize, Serialize};

pub use counter::{Counter, FINDINGS_GROUP, is_reserved_group};
pub use findings::{FieldFinding, Findings, NameFinding};
pub use named::NamedCounters;

/// The statistics of a thread, a task, a step or a whole job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    /// The built-in counters that some step has listed.
    counts: Vec<(Counter, u64)>,
    /// The counters of `--counter` and of users' programs.
    pub user: NamedCounters,
    /// The facts that the checks of the whole input need.
    pub findings: Findings,
}

impl Stats {
    /// Adds to a counter. It is listed from then on, even at zero.
    pub fn add(&mut self, counter: Counter, amount: u64) {
        match self.counts.iter_mut().find(|(listed, _)| *listed == counter) {
            Some((_, count)) => *count += amount,
            None => self.counts.push((counter, amount)),
        }
    }

    /// As [`Stats::add`], for a counter that is not listed at zero.
    pub fn add_if_any(&mut self, counter: Counter, amount: u64) {
        if amount > 0 {
            self.add(counter, amount);
        }
    }

    /// Lists these counters, so that they are printed even if their step ran no task.
    pub fn list(&mut self, counters: &[Counter]) {
        counters.iter().for_each(|&counter| self.add(counter, 0));
    }

    /// Stops listing these counters.
    pub fn remove(&mut self, counters: &[Counter]) {
        self.counts.retain(|(listed, _)| !counters.contains(listed));
    }

    /// Returns a counter's value, which is 0 if it is not listed.
    pub fn get(&self, counter: Counter) -> u64 {
        self.listed(counter).unwrap_or(0)
    }

    fn listed(&self, counter: Counter) -> Option<u64> {
        self.counts.iter().find(|(listed, _)| *listed == counter).map(|&(_, count)| count)
    }

    /// Adds the statistics of other work.
    pub fn merge(&mut self, other: &Stats) {
        other.counts.iter().for_each(|&(counter, count)| self.add(counter, count));
        self.user.merge(&other.user);
        self.findings.merge(&other.findings);
    }

    /// Returns how many lines were skipped as bad, in the input and in programs' output.
    pub fn bad_lines(&self) -> u64 {
        self.get(Counter::BadLines) + self.get(Counter::BadRecords)
    }

    /// Returns how many lines were neither a header, blank nor bad.
    pub fn good_lines(&self) -> u64 {
        self.get(Counter::FilteredLines) + self.get(Counter::UsedLines)
    }

    /// Returns the built-in counters under their printed names, followed by the user's.
    pub fn named(&self) -> NamedCounters {
        let mut named = NamedCounters::default();
        for (counter, group, name) in counter::NAMES {
            self.listed(counter).inspect(|&count| named.add(group, name, count as i64));
        }
        named.merge(&self.user);
        named
    }
}
