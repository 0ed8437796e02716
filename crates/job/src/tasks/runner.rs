//! Schedules the tasks of one kind, and retries those whose program fails.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrtools_io::{Resources, Sink, TaskOutputs, threads};
use mrtools_record::stats::{NamedCounters, Stats};
use mrtools_record::{Error, Result, fail};
use parking_lot::Mutex;

use super::attempt::Attempt;
use super::kind::TaskKind;
use super::reporter::Protocol;
use crate::status::JobStatus;

/// A callback that receives a task's number and a chunk of its output.
pub type Deliver<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// How the tasks of one kind are run.
pub struct TaskRunner<'a> {
    /// The kind of the tasks.
    pub kind: TaskKind,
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
    pub status: &'a JobStatus,
    /// The job's resources. The running tasks together get a quarter of the memory and descriptors.
    pub resources: &'a Resources,
}

impl<'a> TaskRunner<'a> {
    /// Returns a runner with no retries, which delivers output in task order.
    pub fn new(kind: TaskKind, status: &'a JobStatus, resources: &'a Resources) -> TaskRunner<'a> {
        let protocol = Protocol::default();
        TaskRunner {
            kind,
            retries: 0,
            tolerated: 0,
            keeps_order: true,
            busy_tasks: usize::MAX,
            protocol,
            bad_file: None,
            status,
            resources,
        }
    }

    /// Does `work` for every task, several at a time. Returns the statistics of the attempts that
    /// succeeded.
    pub fn run<T: Display>(
        &self,
        tasks: impl Iterator<Item = T> + Send,
        deliver: Deliver<'_>,
        work: impl Fn(&T, &Attempt<'_>) -> Result<()> + Sync,
    ) -> Result<Stats> {
        let resources = self.resources;
        let keep_bad = |_, lines: &[u8]| self.bad_file.map_or(Ok(()), |file| file.write(lines));
        let most_tasks = tasks.size_hint().1.unwrap_or(usize::MAX);
        let at_once = resources.budget.tasks_at_once().min(most_tasks).max(1);
        let running = RunnerState {
            runner: self,
            outputs: TaskOutputs::new(deliver, self.keeps_order, resources),
            bad_lines: TaskOutputs::new(&keep_bad, true, resources),
            memory_share: 0.25 / at_once as f64,
            threads_each: resources.budget.threads / self.busy_tasks.clamp(1, at_once),
            stats: Mutex::default(),
            reported: Mutex::default(),
            given_up: AtomicUsize::new(0),
        };
        threads::share(resources, &mut vec![(); at_once], tasks, |(), index, task| {
            running.run_task(index as usize, &task, &|attempt| work(&task, attempt))
        })?;
        // Sort the programs' counters, so that their order does not depend on which task ends
        // first.
        let mut reported = running.reported.into_inner();
        reported.sort();
        let mut stats = running.stats.into_inner();
        stats.user.merge(&reported);
        Ok(stats)
    }
}

/// What the tasks of a [`TaskRunner`] share while they run.
struct RunnerState<'a> {
    runner: &'a TaskRunner<'a>,
    outputs: TaskOutputs<'a>,
    bad_lines: TaskOutputs<'a>,
    /// The fraction of the job's budget that each attempt gets.
    memory_share: f64,
    threads_each: usize,
    stats: Mutex<Stats>,
    /// The counters that the programs have reported.
    reported: Mutex<NamedCounters>,
    /// The number of tasks that have failed all their attempts.
    given_up: AtomicUsize,
}

/// The work of one attempt.
type AttemptWork<'a> = &'a dyn Fn(&Attempt<'_>) -> Result<()>;

impl RunnerState<'_> {
    /// Makes attempts at a task until one succeeds or none is left.
    fn run_task(&self, task: usize, subject: &dyn Display, work: AttemptWork<'_>) -> Result<()> {
        let runner = self.runner;
        for number in 0..=runner.retries {
            self.stats.lock().add(runner.kind.launched(), 1);
            let Some(cause) = self.run_attempt(task, number, subject, work)? else { return Ok(()) };
            self.stats.lock().add(runner.kind.failed(), 1);
            if number == runner.retries && self.given_up.fetch_add(1, Relaxed) >= runner.tolerated {
                let times =
                    if number == 0 { String::new() } else { format!(" {} times", number + 1) };
                fail!("{} task {task} ({subject}) failed{times}: {cause}", runner.kind);
            }
        }
        // The failure is tolerated. Later tasks wait for this one's output, which is empty.
        self.outputs.attempt_output(task, true).finish()?;
        self.bad_lines.attempt_output(task, true).finish()
    }

    /// Makes one attempt. If its program fails, returns the cause.
    fn run_attempt(
        &self,
        task: usize,
        number: u32,
        subject: &dyn Display,
        work: AttemptWork<'_>,
    ) -> Result<Option<Box<str>>> {
        let runner = self.runner;
        let kind = runner.kind;
        let is_final = number == runner.retries && runner.tolerated == 0;
        let output = self.outputs.attempt_output(task, is_final);
        let bad_lines = self.bad_lines.attempt_output(task, is_final);
        let retry = if number == 0 { String::new() } else { format!(", retry {number}") };
        let attempt = Attempt {
            task,
            output: &output,
            bad_file: runner.bad_file.map(|_| &bad_lines as &dyn Sink),
            resources: &runner.resources.share(self.memory_share, self.threads_each),
            kind,
            number,
            protocol: &runner.protocol,
            status: runner.status,
            activity: runner.status.begin(kind, &format!("{kind} {task}{retry}"), subject),
            stats: Mutex::default(),
            reported: Mutex::default(),
        };
        let (stats, reported) = match attempt.run_to_end(work) {
            Ok(counted) => counted,
            Err(Error::TaskFailed(cause)) => return Ok(Some(cause)),
            Err(error) => return Err(error),
        };
        self.stats.lock().merge(&stats);
        self.reported.lock().merge(&reported);
        output.finish()?;
        bad_lines.finish()?;
        Ok(None)
    }
}
