//! Runs map and reduce tasks in parallel, with retries.
//!
//! An attempt's output and counters are held back until it has succeeded, unless its failure would
//! end the job anyway.

mod reporter;

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrtools_io::{InputTaken, Program, Resources, Sink, TaskOutputs, threads};
use mrtools_record::counters::{Counters, JOB};
use mrtools_record::{Error, Result, fail};
use parking_lot::Mutex;

use crate::JobStatus;
use crate::job_status::ActivityGuard;
use reporter::Reporter;
pub use reporter::{LONGEST_GROUP, LONGEST_NAME, Protocol};

/// Whether a task is a map task or a reduce task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Runs before the shuffle.
    Map,
    /// Runs after the shuffle.
    Reduce,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Kind::Map { "map" } else { "reduce" })
    }
}

/// A callback that receives a task's number and a chunk of its output.
pub type Deliver<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// Variables for a program's environment.
pub type Variables = Vec<(OsString, OsString)>;

/// How the tasks of one kind are run.
pub struct Phase<'a> {
    /// The kind of the tasks.
    pub kind: Kind,
    /// Number of retries after a task's program fails.
    pub retries: u32,
    /// Number of tasks that may fail all their attempts and be skipped without failing the job.
    pub tolerated: usize,
    /// Whether output must be delivered in task order.
    pub keeps_order: bool,
    /// Number of tasks expected to do real work, unlike cache hits. The threads are divided among
    /// these.
    pub busy_tasks: usize,
    /// How programs report counters and status.
    pub protocol: Protocol,
    /// Where bad lines go.
    pub bad_file: Option<&'a dyn Sink>,
    /// Where attempts are recorded.
    pub job_status: &'a JobStatus,
    /// The job's resources. The running tasks together get a quarter of the memory and descriptors.
    pub resources: &'a Resources,
}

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
    /// The attempt's number, counted from 0.
    number: u32,
    phase: &'a Phase<'a>,
    pub(crate) entry: ActivityGuard<'a>,
    /// The framework's counters, then those that the attempt's programs reported.
    counters: Mutex<[Counters; 2]>,
}

impl<'a> Phase<'a> {
    /// Returns a phase with no retries, which delivers output in task order.
    pub fn new(kind: Kind, job_status: &'a JobStatus, resources: &'a Resources) -> Phase<'a> {
        let protocol = Protocol::default();
        Phase {
            kind,
            retries: 0,
            tolerated: 0,
            keeps_order: true,
            busy_tasks: usize::MAX,
            protocol,
            bad_file: None,
            job_status,
            resources,
        }
    }

    /// Does `work` for every task, several at a time. Returns the counters of the attempts that
    /// succeeded.
    pub fn run<T: Display>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        deliver: Deliver<'_>,
        work: impl Fn(&T, &Attempt<'_>) -> Result<()> + Sync,
    ) -> Result<Counters> {
        let resources = self.resources;
        let kind = self.kind;
        let keep_bad = |_, lines: &[u8]| self.bad_file.map_or(Ok(()), |file| file.write(lines));
        let task_outputs = [
            TaskOutputs::new(deliver, self.keeps_order, resources),
            TaskOutputs::new(&keep_bad, true, resources),
        ];
        let at_once =
            resources.budget.tasks_at_once().min(tasks.size_hint().1.unwrap_or(usize::MAX)).max(1);
        let threads_each = resources.budget.threads / self.busy_tasks.clamp(1, at_once);
        let totals = Mutex::new(<[Counters; 2]>::default());
        let given_up = AtomicUsize::new(0);
        threads::share(resources, &mut vec![(); at_once], tasks, |(), index, task| {
            for number in 0..=self.retries {
                let is_final = number == self.retries && self.tolerated == 0;
                let [output, bad_file] = task_outputs
                    .each_ref()
                    .map(|task_outputs| task_outputs.attempt_output(index as usize, is_final));
                let attempt = Attempt {
                    task: index as usize,
                    output: &output,
                    bad_file: self.bad_file.map(|_| &bad_file as &dyn Sink),
                    resources: &resources.share(0.25 / at_once as f64, threads_each),
                    number,
                    phase: self,
                    entry: self.job_status.begin(kind, &attempt_name(kind, index, number), &task),
                    counters: Mutex::default(),
                };
                totals.lock()[0].add(JOB, &format!("Launched {kind} tasks"), 1);
                let cause = match attempt.conclude(|attempt| work(&task, attempt)) {
                    Ok(counters) => {
                        totals
                            .lock()
                            .iter_mut()
                            .zip(&counters)
                            .for_each(|(total, part)| total.merge(part));
                        return output.finish().and_then(|()| bad_file.finish());
                    }
                    Err(Error::TaskFailed(cause)) => cause,
                    Err(error) => return Err(error),
                };
                totals.lock()[0].add(JOB, &format!("Failed {kind} tasks"), 1);
                if number == self.retries && given_up.fetch_add(1, Relaxed) >= self.tolerated {
                    let times =
                        if number == 0 { String::new() } else { format!(" {} times", number + 1) };
                    fail!("{kind} task {index} ({task}) failed{times}: {cause}");
                }
            }
            task_outputs.iter().try_for_each(|task_outputs| {
                task_outputs.attempt_output(index as usize, true).finish()
            })
        })?;
        // Sort the programs' counters, so that their order does not depend on which task ends
        // first.
        let [mut counters, mut reported] = totals.into_inner();
        reported.sort();
        counters.merge(&reported);
        Ok(counters)
    }
}

fn attempt_name(kind: Kind, task: u64, number: u32) -> String {
    if number == 0 { format!("{kind} {task}") } else { format!("{kind} {task}, retry {number}") }
}

impl Attempt<'_> {
    /// Runs `work`, records its outcome in the job's status, and returns the attempt's counters.
    fn conclude(self, work: impl FnOnce(&Self) -> Result<()>) -> Result<[Counters; 2]> {
        match work(&self) {
            Ok(()) => self
                .counters
                .lock()
                .iter()
                .for_each(|counters| self.phase.job_status.note_counters(counters)),
            Err(Error::Cancelled) => {
                self.entry.set_status("stopped");
                return Err(Error::Cancelled);
            }
            Err(error) => {
                self.entry.fail(&error.to_string());
                return Err(error);
            }
        }
        Ok(self.counters.into_inner())
    }

    /// Adds to one of the framework's counters.
    pub fn count(&self, group: &str, name: &str, amount: u64) {
        self.counters.lock()[0].add(group, name, amount);
    }

    pub(crate) fn count_all(&self, counters: &Counters) {
        self.counters.lock()[0].merge(counters);
    }

    /// Clears the counters that the attempt's programs have reported.
    pub fn forget_reported(&self) {
        self.counters.lock()[1] = Counters::default();
    }

    /// Returns a Hadoop-style ID for the task, starting with `prefix` (`task` or `attempt`).
    fn id(&self, prefix: &str) -> String {
        let letter = if self.phase.kind == Kind::Map { 'm' } else { 'r' };
        format!("{prefix}_{}_{letter}_{:06}", self.phase.job_status.id(), self.task)
    }

    /// Returns the attempt's Hadoop-style ID.
    pub fn name(&self) -> String {
        format!("{}_{}", self.id("attempt"), self.number)
    }

    /// Returns the environment variables with which Hadoop identifies the job, task and attempt.
    fn variables(&self) -> Variables {
        let job_status = self.phase.job_status;
        let is_map = self.phase.kind == Kind::Map;
        under_both_names([
            ("mapreduce_job_id", "mapred_job_id", format!("job_{}", job_status.id()).into()),
            ("mapreduce_job_name", "mapred_job_name", job_status.name().into()),
            ("mapreduce_task_id", "mapred_tip_id", self.id("task").into()),
            ("mapreduce_task_attempt_id", "mapred_task_id", self.name().into()),
            ("mapreduce_task_ismap", "mapred_task_is_map", is_map.to_string().into()),
            ("mapreduce_task_partition", "mapred_task_partition", self.task.to_string().into()),
        ])
    }

    /// Runs a program with `feed` writing its standard input, and with the task's variables and
    /// `more` in its environment. Returns how it took its input, and the number of lines it printed
    /// to `output`. For `endless`, see [`Program::run`].
    pub fn run(
        &self,
        program: &Program,
        more: &Variables,
        feed: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        output: &dyn Sink,
        endless: Option<&Resources>,
    ) -> Result<(InputTaken, u64)> {
        let mut reporter = Reporter::new(self, program, output);
        let variables = [self.variables(), more.clone()].concat();
        match program.run(&variables, feed, &mut reporter, self.resources, endless) {
            Ok(fed) => Ok((fed, reporter.lines)),
            Err(error) => Err(reporter.explain(error)),
        }
    }
}

/// Returns each variable under both its current name and its Hadoop 1 name.
pub fn under_both_names<const N: usize>(variables: [(&str, &str, OsString); N]) -> Variables {
    let both = |(new, old, value): (&str, &str, OsString)| {
        [(new.into(), value.clone()), (old.into(), value)]
    };
    variables.into_iter().flat_map(both).collect()
}

/// Returns the environment variables with which Hadoop describes a map task's split.
pub fn split_variables(file: OsString, start: u64, length: u64) -> Variables {
    under_both_names([
        ("mapreduce_map_input_file", "map_input_file", file),
        ("mapreduce_map_input_start", "map_input_start", start.to_string().into()),
        ("mapreduce_map_input_length", "map_input_length", length.to_string().into()),
    ])
}
