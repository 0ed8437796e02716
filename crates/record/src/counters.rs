//! Counters, under Hadoop's names where Hadoop has one.

/// Hadoop's group for counts of records.
pub const FRAMEWORK: &str = "Map-Reduce Framework";
/// Hadoop's group for what was read.
pub const FILE_INPUT: &str = "File Input Format Counters";
/// Hadoop's group for what was written.
pub const FILE_OUTPUT: &str = "File Output Format Counters";
/// Hadoop's group for counts of tasks.
pub const JOB: &str = "Job Counters";
/// Our group for the outcome of each input line.
pub const LINES: &str = "mrtools lines";
/// Our group for what the reader left out. A counter is listed only if it is not 0.
pub const INPUT: &str = "mrtools input";
/// Counts the last lines that were still being written.
pub const UNFINISHED_LINES: &str = "Unfinished lines";
/// Our group for the values that ops skipped.
pub const VALUES: &str = "mrtools values";
/// Our group for how many splits were cached and how many were computed.
pub const CACHE: &str = "mrtools cache";
/// Our internal group for checks that need totals over all tasks. It is never shown.
pub const CHECKS: &str = "mrtools checks";

/// Whether `group` is one of the above. A user's counter in such a group would distort its totals.
pub fn is_built_in(group: &str) -> bool {
    [FRAMEWORK, FILE_INPUT, FILE_OUTPUT, JOB, LINES, INPUT, VALUES, CACHE, CHECKS].contains(&group)
}

/// Named counts in named groups, both in the order of their first use.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    groups: Vec<(String, Vec<(String, i64)>)>,
}

impl Counters {
    /// Adds to a counter. It is listed from then on, even at zero.
    pub fn add(&mut self, group: &str, name: &str, amount: u64) {
        self.change(group, name, amount as i64);
    }

    /// As [`Counters::add`], for a counter that is not listed at zero.
    pub fn add_if_any(&mut self, group: &str, name: &str, amount: u64) {
        if amount > 0 {
            self.add(group, name, amount);
        }
    }

    /// As [`Counters::add`], with a signed amount, since a user's program may count down. It wraps
    /// on overflow, as Hadoop's counters do.
    pub fn change(&mut self, group: &str, name: &str, amount: i64) {
        let count = entry(entry(&mut self.groups, group), name);
        *count = count.wrapping_add(amount);
    }

    /// Creates a step's input and output record counters, so that they are listed even if it ran no
    /// task.
    pub fn list_step(&mut self, step: &str) {
        ["input", "output"]
            .iter()
            .for_each(|side| self.add(FRAMEWORK, &format!("{step} {side} records"), 0));
    }

    /// Adds all of another's counters.
    pub fn merge(&mut self, other: &Counters) {
        other.iter().for_each(|(group, name, count)| self.change(group, name, count));
    }

    /// Keeps only the counters for whose group and name `is_kept` holds.
    pub fn retain(&mut self, is_kept: impl Fn(&str, &str) -> bool) {
        self.groups.retain_mut(|(group, counters)| {
            counters.retain(|(name, _)| is_kept(group, name));
            !counters.is_empty()
        });
    }

    /// Puts groups and counters in the order of their names.
    pub fn sort(&mut self) {
        self.groups.iter_mut().for_each(|(_, counters)| counters.sort());
        self.groups.sort();
    }

    /// Puts the framework's counters first, in pipeline order: map, combine, reduce.
    pub fn put_steps_in_order(&mut self) {
        const STEPS: [&str; 6] = [
            "Map input",
            "Map output",
            "Combine",
            "Reduce input groups",
            "Reduce input",
            "Reduce output",
        ];
        let step = |name: &str| {
            STEPS.iter().position(|step| name.starts_with(step)).unwrap_or(STEPS.len())
        };
        self.groups.sort_by_key(|(group, _)| group != FRAMEWORK);
        for (_, counters) in self.groups.iter_mut().filter(|(group, _)| group == FRAMEWORK) {
            counters.sort_by_key(|(name, _)| step(name));
        }
    }

    /// The value of one of our own counters, which is 0 if it was never added to.
    pub fn get(&self, group: &str, name: &str) -> u64 {
        let found = self.iter().find(|counter| (counter.0, counter.1) == (group, name));
        found.map_or(0, |(.., count)| count as u64)
    }

    /// How many counters there are.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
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

/// Input lines counted by outcome. The reader counts `read` and the stages count the outcomes, so
/// comparing `read` with their sum is an independent check.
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
    /// NUL bytes dropped from holes before lines. This counts bytes, not lines.
    pub dropped_nuls: u64,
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
        self.dropped_nuls += other.dropped_nuls;
    }

    /// Adds these counts to `counters`.
    pub fn report(&self, counters: &mut Counters) {
        counters.add(LINES, "Lines read", self.read);
        counters.add(LINES, "Header lines", self.header);
        counters.add(LINES, "Blank lines", self.blank);
        counters.add(LINES, "Bad lines", self.bad);
        counters.add(LINES, "Filtered lines", self.filtered);
        counters.add(LINES, "Used lines", self.used);
        counters.add_if_any(INPUT, "NUL bytes dropped", self.dropped_nuls);
    }
}
