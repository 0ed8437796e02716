//! The status of a running job. Apart from the job's name, details are recorded only when
//! `--report` will show them.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use mrtools_io::{Input, Meters, Resources};
use mrtools_record::stats::{NamedCounters, Stats};
use parking_lot::Mutex;

use crate::tasks::TaskKind;
use crate::top_keys::TopKeys;

/// The shared status of a running job, which its stages and tasks update.
pub struct JobStatus {
    name: String,
    pub(crate) began: SystemTime,
    started: Instant,
    warnings: Mutex<Vec<String>>,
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
    pub top_keys: TopKeys,
    /// The statistics of the tasks that have succeeded.
    pub stats: Stats,
}

/// An attempt at a task, or a built-in step.
pub struct Activity {
    pub kind: TaskKind,
    pub name: String,
    pub subject: String,
    pub start: Duration,
    pub end: Option<Duration>,
    pub status: String,
    pub failure: Option<String>,
}

/// A handle to a running [`Activity`]. Dropping it records the end time.
pub struct ActivityGuard<'a> {
    status: &'a JobStatus,
    index: usize,
}

impl JobStatus {
    pub(crate) fn new(name: &str, keeps_notes: bool, resources: &Resources) -> JobStatus {
        JobStatus {
            name: name.into(),
            began: SystemTime::now(),
            started: Instant::now(),
            warnings: Mutex::default(),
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
        let seconds =
            self.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        format!("local{seconds}{}_0001", std::process::id())
    }

    /// Adds a warning, which is shown if the job succeeds.
    pub fn warn(&self, warning: String) {
        self.warnings.lock().push(warning);
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Whether details are recorded.
    pub(crate) fn has_page(&self) -> bool {
        self.notes.is_some()
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Applies `write` to the record. Does nothing if there is no report page.
    fn note<T>(&self, write: impl FnOnce(&mut StatusRecord) -> T) -> Option<T> {
        self.notes.as_ref().map(|notes| write(&mut notes.lock()))
    }

    pub(crate) fn note_inputs(&self, inputs: &[Input]) {
        self.note(|_| self.meters.expect_input(inputs.iter().map(Input::size)));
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

    pub(crate) fn note_stats(&self, stats: &Stats, reported: &NamedCounters) {
        self.note(|notes| {
            notes.stats.merge(stats);
            notes.stats.user.merge(reported);
        });
    }

    pub(crate) fn note_top_keys(&self, top_keys: TopKeys) {
        self.note(|notes| notes.top_keys = top_keys);
    }

    /// Looks for top keys in a chunk of a result that a program or a cluster has printed.
    pub fn note_result_lines(&self, lines: &[u8], key_fields: usize) {
        self.note(|notes| notes.top_keys.offer_lines(lines, key_fields));
    }

    /// Records the start of an activity, and returns its handle.
    pub fn begin(
        &self,
        kind: TaskKind,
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
        ActivityGuard { status: self, index: index.unwrap_or(0) }
    }
}

impl ActivityGuard<'_> {
    /// Sets the activity's status message.
    pub fn set_status(&self, status: &str) {
        self.status.note(|notes| notes.activities[self.index].status = status.into());
    }

    /// Records why the activity failed.
    pub fn fail(&self, message: &str) {
        self.status.note(|notes| notes.activities[self.index].failure = Some(message.into()));
    }
}

impl Drop for ActivityGuard<'_> {
    fn drop(&mut self) {
        self.status.note(|notes| notes.activities[self.index].end = Some(self.status.elapsed()));
    }
}
