//! The status of a running job. Apart from the job's name, details are recorded only when
//! `--report` will show them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use mrtools_io::{Input, Meters, Resources};
use mrtools_record::counters::Counters;
use parking_lot::Mutex;

use crate::tasks::Kind;

/// Number of top rows kept for the report page.
const TOP_ROWS: usize = 20;

/// The shared status of a running job, which its stages and tasks update.
pub struct JobStatus {
    name: String,
    pub(crate) began: Timestamp,
    started: Instant,
    pub(crate) meters: Arc<Meters>,
    /// `None` if there is no report page.
    pub(crate) notes: Option<Mutex<StatusRecord>>,
    /// Locked while the report page is replaced, and while inputs are listed, when it must stay the
    /// same file. True once the "interrupted" page is written, which no refresh may replace.
    pub(crate) page: Mutex<bool>,
}

/// The details that the report page shows.
#[derive(Default)]
pub struct StatusRecord {
    pub inputs: Vec<String>,
    pub activities: Vec<Activity>,
    /// The size of each partition, in bytes.
    pub partitions: Vec<u64>,
    /// The rows with the largest first result, in descending order: (value, key, value as printed).
    pub top: Vec<(f64, Vec<u8>, Vec<u8>)>,
    pub counters: Counters,
}

/// An attempt at a task, or a built-in step.
pub struct Activity {
    pub kind: Kind,
    pub name: String,
    pub subject: String,
    pub start: Duration,
    pub end: Option<Duration>,
    pub status: String,
    pub failure: Option<String>,
}

/// A handle to a running [`Activity`]. Dropping it records the end time.
pub struct ActivityGuard<'a> {
    job_status: &'a JobStatus,
    index: usize,
}

impl JobStatus {
    pub(crate) fn new(name: &str, keeps_notes: bool, resources: &Resources) -> JobStatus {
        JobStatus {
            name: name.into(),
            began: Timestamp::now(),
            started: Instant::now(),
            meters: Arc::clone(&resources.meters),
            notes: keeps_notes.then(Mutex::default),
            page: Mutex::default(),
        }
    }

    /// Returns the name that the user gave the job, or else the command's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the part that Hadoop-style job, task and attempt IDs share.
    pub fn id(&self) -> String {
        format!("local{}{}_0001", self.began.as_second(), std::process::id())
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Applies `write` to the record. Does nothing if there is no report page.
    fn note<T>(&self, write: impl FnOnce(&mut StatusRecord) -> T) -> Option<T> {
        self.notes.as_ref().map(|notes| write(&mut notes.lock()))
    }

    pub(crate) fn note_inputs(&self, inputs: &[Input]) {
        self.note(|_| self.meters.expect_inputs(inputs));
        self.note_input_names(inputs.iter().map(Input::name));
    }

    /// Records the names of the job's inputs.
    pub fn note_input_names(&self, names: impl Iterator<Item = String>) {
        self.note(|notes| notes.inputs = names.collect());
    }

    /// Records each partition's size in bytes.
    pub fn note_partitions(&self, sizes: impl Iterator<Item = u64>) {
        self.note(|notes| notes.partitions = sizes.collect());
    }

    pub(crate) fn note_counters(&self, counters: &Counters) {
        self.note(|notes| notes.counters.merge(counters));
    }

    /// Updates the top rows from a chunk of the result, ranking by the number that follows the key.
    /// The chunk may hold incomplete rows.
    pub fn note_rows(&self, rows: &[u8], key_fields: usize) {
        self.note(|notes| {
            for row in rows.split_inclusive(|&byte| byte == b'\n') {
                let start = memchr::memchr_iter(b'\t', row)
                    .take(key_fields)
                    .last()
                    .map_or(0, |tab| tab + 1);
                let Some(len) = memchr::memchr2(b'\t', b'\n', &row[start..]) else { continue };
                let text = row[start..][..len].trim_ascii();
                let number = str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
                let Some(number) = number.filter(|number| number.is_finite()) else { continue };
                if notes.top.get(TOP_ROWS - 1).is_none_or(|least| number > least.0) {
                    let key = &row[..start.saturating_sub(1).min(1000)];
                    let at = notes.top.partition_point(|larger| larger.0 >= number);
                    notes.top.insert(at, (number, key.into(), text.into()));
                    notes.top.truncate(TOP_ROWS);
                }
            }
        });
    }

    /// Records the start of an activity, and returns its handle.
    pub fn begin(
        &self,
        kind: Kind,
        name: &str,
        subject: impl std::fmt::Display,
    ) -> ActivityGuard<'_> {
        let index = self.note(|notes| {
            let name = name.into();
            let subject = subject.to_string();
            let start = self.elapsed();
            notes.activities.push(Activity {
                kind,
                name,
                subject,
                start,
                end: None,
                status: String::new(),
                failure: None,
            });
            notes.activities.len() - 1
        });
        ActivityGuard { job_status: self, index: index.unwrap_or(0) }
    }
}

impl ActivityGuard<'_> {
    /// Sets the activity's status message.
    pub fn set_status(&self, status: &str) {
        self.job_status.note(|notes| notes.activities[self.index].status = status.into());
    }

    /// Records why the activity failed.
    pub fn fail(&self, message: &str) {
        self.job_status.note(|notes| notes.activities[self.index].failure = Some(message.into()));
    }
}

impl Drop for ActivityGuard<'_> {
    fn drop(&mut self) {
        self.job_status
            .note(|notes| notes.activities[self.index].end = Some(self.job_status.elapsed()));
    }
}
