//! Counters, under Hadoop's names where Hadoop has one.

/// Hadoop's group for counts of records.
pub const FRAMEWORK: &str = "Map-Reduce Framework";
/// Hadoop's group for what was read.
pub const FILE_INPUT: &str = "File Input Format Counters";
/// Hadoop's group for what was written.
pub const FILE_OUTPUT: &str = "File Output Format Counters";
/// Our group for what became of each input line.
pub const LINES: &str = "mrtools lines";
/// Our group for the values that ops skipped.
pub const VALUES: &str = "mrtools values";

/// Whether a group is one of the above, whose sums a user's counter would upset.
pub fn is_built_in(group: &str) -> bool {
    [FRAMEWORK, FILE_INPUT, FILE_OUTPUT, LINES, VALUES].contains(&group)
}

/// Named counts in named groups, both in the order of their first use.
#[derive(Debug, Default)]
pub struct Counters {
    groups: Vec<(String, Vec<(String, u64)>)>,
}

impl Counters {
    /// Adds to a counter. It is listed from then on, even at zero.
    pub fn add(&mut self, group: &str, name: &str, amount: u64) {
        *entry(entry(&mut self.groups, group), name) += amount;
    }

    /// A counter's value, which is 0 if it was never added to.
    pub fn get(&self, group: &str, name: &str) -> u64 {
        let counters = self
            .groups
            .iter()
            .filter(|(known, _)| known == group)
            .flat_map(|(_, counters)| counters);
        counters.filter(|(known, _)| known == name).map(|(_, count)| count).sum()
    }

    /// Each group's name and counters.
    pub fn groups(&self) -> &[(String, Vec<(String, u64)>)] {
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

/// What became of the lines. `read` is counted by the reader and the rest by the stages, so that
/// their sum is a real check.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineCounts {
    /// Every line of the input.
    pub read: u64,
    /// Lines that name the fields.
    pub header: u64,
    /// Lines with nothing on them.
    pub blank: u64,
    /// Lines that were skipped as unusable.
    pub bad: u64,
    /// Lines that gave no record.
    pub filtered: u64,
    /// Lines that gave at least one record.
    pub used: u64,
}

impl LineCounts {
    /// Adds another thread's counts.
    pub fn add(&mut self, other: &LineCounts) {
        self.read += other.read;
        self.header += other.header;
        self.blank += other.blank;
        self.bad += other.bad;
        self.filtered += other.filtered;
        self.used += other.used;
    }

    /// Lists the counts among `counters`.
    pub fn report(&self, counters: &mut Counters) {
        counters.add(LINES, "Lines read", self.read);
        counters.add(LINES, "Header lines", self.header);
        counters.add(LINES, "Blank lines", self.blank);
        counters.add(LINES, "Bad lines", self.bad);
        counters.add(LINES, "Filtered lines", self.filtered);
        counters.add(LINES, "Used lines", self.used);
    }
}
