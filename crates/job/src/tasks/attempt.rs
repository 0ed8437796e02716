//! One attempt at a task, and the programs that it runs.

use mrtools_io::{InputTaken, Program, Resources, Sink};
use mrtools_record::stats::{Counter, NamedCounters, Stats};
use mrtools_record::{Error, Result};
use parking_lot::Mutex;

use super::kind::TaskKind;
use super::reporter::{Protocol, Reporter};
use super::variables::{Variables, under_both_names};
use crate::status::{ActivityGuard, JobStatus};

/// One attempt at a task.
pub struct Attempt<'a> {
    /// The task's number.
    pub task: usize,
    /// Where its output goes, in whole lines or records.
    pub output: &'a dyn Sink,
    /// Where its bad lines go.
    pub bad_file: Option<&'a dyn Sink>,
    /// This attempt's share of the job's resources.
    pub resources: &'a Resources,
    pub(super) kind: TaskKind,
    /// The attempt's number, counted from 0.
    pub(super) number: u32,
    pub(super) protocol: &'a Protocol,
    pub(super) status: &'a JobStatus,
    pub(crate) activity: ActivityGuard<'a>,
    pub(super) stats: Mutex<Stats>,
    /// The counters that its programs have reported.
    pub(super) reported: Mutex<NamedCounters>,
}

impl Attempt<'_> {
    /// Runs `work`, and records its outcome in the job's status. Returns the attempt's statistics
    /// and its programs' counters.
    pub(super) fn run_to_end(
        self,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<(Stats, NamedCounters)> {
        work(&self).inspect_err(|error| match error {
            Error::Cancelled => self.activity.set_status("stopped"),
            _ => self.activity.fail(&error.to_string()),
        })?;
        let stats = self.stats.into_inner();
        let reported = self.reported.into_inner();
        self.status.note_stats(&stats, &reported);
        Ok((stats, reported))
    }

    /// Adds to one of the built-in counters.
    pub fn count(&self, counter: Counter, amount: u64) {
        self.stats.lock().add(counter, amount);
    }

    pub(crate) fn add_stats(&self, stats: &Stats) {
        self.stats.lock().merge(stats);
    }

    /// Clears the counters that the attempt's programs have reported.
    pub fn forget_reported(&self) {
        *self.reported.lock() = NamedCounters::default();
    }

    /// Returns a Hadoop-style ID for the task, starting with `prefix` (`task` or `attempt`).
    fn id(&self, prefix: &str) -> String {
        let letter = if self.kind == TaskKind::Map { 'm' } else { 'r' };
        format!("{prefix}_{}_{letter}_{:06}", self.status.id(), self.task)
    }

    /// Returns the attempt's Hadoop-style ID.
    pub fn name(&self) -> String {
        format!("{}_{}", self.id("attempt"), self.number)
    }

    /// Returns the environment variables with which Hadoop identifies the job, task and attempt.
    fn variables(&self) -> Variables {
        let status = self.status;
        let is_map = self.kind == TaskKind::Map;
        under_both_names([
            ("mapreduce_job_id", "mapred_job_id", format!("job_{}", status.id()).into()),
            ("mapreduce_job_name", "mapred_job_name", status.name().into()),
            ("mapreduce_task_id", "mapred_tip_id", self.id("task").into()),
            ("mapreduce_task_attempt_id", "mapred_task_id", self.name().into()),
            ("mapreduce_task_ismap", "mapred_task_is_map", is_map.to_string().into()),
            ("mapreduce_task_partition", "mapred_task_partition", self.task.to_string().into()),
        ])
    }

    /// Runs a program with `feed` writing its standard input, and with the task's variables and
    /// `more` in its environment. Returns how it took its input, and the number of lines it printed
    /// to `output`. For `live_reader`, see [`Program::run`].
    pub fn run_program(
        &self,
        program: &Program,
        more: &Variables,
        feed: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        output: &dyn Sink,
        live_reader: Option<&Resources>,
    ) -> Result<(InputTaken, u64)> {
        let set_status = |status: String| {
            self.activity.set_status(&status);
            *self.resources.meters.status.lock() = status;
        };
        let mut reporter =
            Reporter::new(program, output, self.protocol, &self.reported, &set_status);
        let variables = [self.variables(), more.clone()].concat();
        match program.run(&variables, feed, &mut reporter, self.resources, live_reader) {
            Ok(fed) => Ok((fed, reporter.lines)),
            Err(error) => Err(reporter.explain(error)),
        }
    }
}
