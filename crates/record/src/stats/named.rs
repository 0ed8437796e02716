//! Counters that are known only by their names.

use serde::{Deserialize, Serialize};

/// Named counts in named groups, both in the order of their first use. It holds the counters that
/// users define, and the list of all counters when they are printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NamedCounters {
    groups: Vec<(String, Vec<(String, i64)>)>,
}

impl NamedCounters {
    /// Adds to a counter, which is listed from then on, even at zero. The amount is signed, since a
    /// user's program may count down. It wraps on overflow, as Hadoop's counters do.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) {
        let count = entry(entry(&mut self.groups, group), name);
        *count = count.wrapping_add(amount);
    }

    /// Adds all of another's counters.
    pub fn merge(&mut self, other: &NamedCounters) {
        other.iter().for_each(|(group, name, count)| self.add(group, name, count));
    }

    /// Puts groups and counters in the order of their names.
    pub fn sort(&mut self) {
        self.groups.iter_mut().for_each(|(_, counters)| counters.sort_unstable());
        self.groups.sort_unstable();
    }

    /// How many counters there are.
    pub fn count(&self) -> usize {
        self.groups.iter().map(|(_, counters)| counters.len()).sum()
    }

    /// Each counter's group, name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.groups.iter().flat_map(|(group, counters)| {
            counters.iter().map(move |(name, count)| (&**group, &**name, *count))
        })
    }

    /// Each group's name and counters.
    pub fn groups(&self) -> &[(String, Vec<(String, i64)>)] {
        &self.groups
    }
}

fn entry<'a, T: Default>(entries: &'a mut Vec<(String, T)>, name: &str) -> &'a mut T {
    let at = entries.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
        entries.push((name.to_owned(), T::default()));
        entries.len() - 1
    });
    &mut entries[at].1
}
