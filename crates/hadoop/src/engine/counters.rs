//! Passes our statistics through Hadoop's counters. They are prefixed and escaped, because Hadoop
//! has groups with the same names as ours and allows no comma in a name.

use mrtools_job::tasks::{LONGEST_GROUP, LONGEST_NAME};
use mrtools_record::stats::{
    Counter, FINDINGS_GROUP, FieldFinding, Findings, NameFinding, NamedCounters, Stats,
};
use mrtools_record::{Result, fail, show};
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

// Hadoop can only add up numbers, so each finding travels as a counter with one of these names.
const WITHOUT_RECORD: &str = "Lines without a record";
/// Followed by a field's name. It counts the tasks that saw it.
const SEEN_NAME: &str = "Seen $";
/// Followed by a field's name, a tab, and a similar name in the input.
const SIMILAR_NAME: &str = "Like $";
/// Followed by a field's number. It counts the tasks that saw it.
const SEEN_FIELD: &str = "Seen field ";

/// Returns the lines with which a task reports its statistics to Hadoop.
pub fn report_lines(stats: &Stats) -> Result<String> {
    let mut lines = String::new();
    let mut report =
        |counter: String, count: i64| lines += &format!("reporter:counter:{counter},{count}\n");
    for (group, name, count) in stats.named().iter() {
        let Some(counter) = encode(group, name) else {
            fail!("the counter {} is too long: {TOO_LONG}", show::excerpt(name.as_bytes()));
        };
        report(counter, count);
    }
    // A name that is too long for a counter is not checked for typos.
    for (_, name, count) in findings_as_counters(&stats.findings).iter() {
        encode(FINDINGS_GROUP, name).into_iter().for_each(|counter| report(counter, count));
    }
    Ok(lines)
}

fn findings_as_counters(findings: &Findings) -> NamedCounters {
    let mut counters = NamedCounters::default();
    let mut add = |name: &str, count: u64| counters.add(FINDINGS_GROUP, name, count as i64);
    if findings.lines_without_record > 0 {
        add(WITHOUT_RECORD, findings.lines_without_record);
    }
    for NameFinding { name, is_seen, similar } in &findings.names {
        add(&format!("{SEEN_NAME}{name}"), (*is_seen).into());
        similar.iter().for_each(|similar| add(&format!("{SIMILAR_NAME}{name}\t{similar}"), 1));
    }
    for FieldFinding { number, is_seen } in &findings.op_fields {
        add(&format!("{SEEN_FIELD}{number}"), (*is_seen).into());
    }
    counters
}

/// Adds the finding that [`findings_as_counters`] gave this name.
fn add_finding(findings: &mut Findings, counter: &str, count: u64) {
    let is_seen = count > 0;
    if counter == WITHOUT_RECORD {
        findings.lines_without_record += count;
    } else if let Some(name) = counter.strip_prefix(SEEN_NAME) {
        findings.add_name(NameFinding { name: name.into(), is_seen, similar: None });
    } else if let Some((name, similar)) =
        counter.strip_prefix(SIMILAR_NAME).and_then(|names| names.split_once('\t'))
    {
        findings.add_name(NameFinding {
            name: name.into(),
            is_seen: false,
            similar: Some(similar.into()),
        });
    } else if let Some(Ok(number)) = counter.strip_prefix(SEEN_FIELD).map(str::parse) {
        findings.add_op_field(FieldFinding { number, is_seen });
    }
}

/// Parses the list of counters that Hadoop's client prints at the end of a job.
#[derive(Default)]
pub struct CounterParser {
    group: String,
    /// What our tasks reported, plus Hadoop's counts of launched and failed tasks.
    pub stats: Stats,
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
        let Ok(count) = count.parse::<i64>() else { return };
        self.is_seen = true;
        let Some(group) = self.group.strip_prefix(PREFIX) else {
            return self.add_hadoops(name, count as u64);
        };
        let [group, name] = [group, name].map(|text| percent_decode_str(text).decode_utf8_lossy());
        match Counter::named(&group, &name) {
            Some(counter) => self.stats.add(counter, count as u64),
            None if group == FINDINGS_GROUP => {
                add_finding(&mut self.stats.findings, &name, count as u64)
            }
            None => self.stats.user.add(&group, &name, count),
        }
    }

    /// Keeps one of Hadoop's own counters, if our tasks cannot count it.
    fn add_hadoops(&mut self, name: &str, count: u64) {
        match Counter::named(self.group.trim_end(), name) {
            Some(Counter::BytesWritten) => self.bytes_written = count,
            Some(counter) if Counter::OF_TASKS.contains(&counter) => self.stats.add(counter, count),
            _ => {}
        }
    }
}
