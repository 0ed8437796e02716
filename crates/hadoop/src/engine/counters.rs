//! Passes our counters through Hadoop's. They are prefixed and escaped, because Hadoop has groups
//! with the same names as ours and allows no comma in a name.

use mrtools_job::tasks::{LONGEST_GROUP, LONGEST_NAME};
use mrtools_record::counters::{Counters, FILE_OUTPUT, JOB, is_built_in};
use percent_encoding::percent_decode_str;

/// The prefix of each of our counter groups. A group without it is Hadoop's own.
const PREFIX: &str = "mr-run: ";

pub const TOO_LONG: &str =
    "Hadoop keeps only 64 characters of a counter's name, and 128 of its group";

/// Returns the escaped `group,name` to report to Hadoop, or `None` if Hadoop would truncate either.
pub fn encode(group: &str, name: &str) -> Option<String> {
    let escaped = |text: &str| {
        let escape = |c: char| {
            if matches!(c, ',' | '%' | '\0'..' ') { format!("%{:02X}", c as u8) } else { c.into() }
        };
        text.chars().map(escape).collect::<String>()
    };
    let group = PREFIX.to_owned() + &escaped(group);
    let name = escaped(name);
    let fits = |text: &str, most| text.encode_utf16().count() <= most;
    (fits(&group, LONGEST_GROUP) && fits(&name, LONGEST_NAME)).then(|| format!("{group},{name}"))
}

/// Parses the list of counters that Hadoop's client prints at the end of a job.
#[derive(Default)]
pub struct CounterParser {
    group: String,
    /// Our counters, plus Hadoop's counts of launched and failed tasks.
    pub counters: Counters,
    pub bytes_written: u64,
    /// Whether any counter has been parsed.
    pub is_seen: bool,
}

impl CounterParser {
    /// Parses one line of the client's log.
    pub fn read(&mut self, line: &str) {
        let Some(rest) = line.strip_prefix('\t') else {
            // Under the local runner, each task's list comes before the job's.
            if line.contains("Counters: ") {
                *self = CounterParser::default();
            }
            return;
        };
        let Some((name, count)) =
            rest.strip_prefix('\t').and_then(|counter| counter.rsplit_once('='))
        else {
            self.group = rest.into();
            return;
        };
        let (Ok(count), decoded) =
            (count.parse(), |text| percent_decode_str(text).decode_utf8_lossy())
        else {
            return;
        };
        self.is_seen = true;
        match (self.group.strip_prefix(PREFIX), self.group.trim_end()) {
            (Some(group), _) => self.counters.change(&decoded(group), &decoded(name), count),
            (_, JOB) if name.starts_with("Launched ") || name.starts_with("Failed ") => {
                self.counters.change(JOB, name, count)
            }
            (_, FILE_OUTPUT) => self.bytes_written = count as u64,
            _ => {}
        }
    }

    /// Returns the counters, with the built-in groups before the user's.
    pub fn into_counters(self) -> Counters {
        let mut own = self.counters.clone();
        let mut users = self.counters;
        own.retain(|group, _| is_built_in(group));
        users.retain(|group, _| !is_built_in(group));
        own.merge(&users);
        own
    }
}
