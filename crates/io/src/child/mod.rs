//! The one way to run another program.
//!
//! One thread writes the child's input while another reads both of its outputs, so it can flood
//! either, or read nothing, without a deadlock.

mod cleanup;
pub mod groups;
mod lines;
mod stdin;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mrtools_record::{Error, Result, show};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::threads::{HALT_CHECK, both, first_cause};
use crate::{Discard, MAX_MAX_LINE, Resources, Sink};
use groups::ProcessGroup;

pub use cleanup::CleanupProcess;
use lines::Printed;
pub use stdin::InputTaken;
use stdin::Stdin;

pub const SHELL: &str = "/bin/sh";

/// A longer line of standard error is passed on in pieces.
const LONGEST_MESSAGE: usize = 64 << 10;

/// After a read of less than this from a wide pipe, the child gets a moment to print more. Waking
/// up for each of its small writes would take the processor from it.
const TRICKLE: usize = 32 << 10;
const MOMENT: Duration = Duration::from_millis(2);

/// When a program has taken too long. Time in which its output waits for us does not count.
#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    /// After so long in all.
    Total(Duration),
    /// After so long without reading or printing, as in Hadoop.
    Idle(Duration),
}

/// A program and how to judge it.
#[derive(Clone, Debug)]
pub struct Program {
    /// What it is called in messages.
    pub name: String,
    /// The file to run, and its arguments.
    pub words: Vec<OsString>,
    /// Additions to its environment. Later ones win.
    pub variables: Vec<(OsString, OsString)>,
    /// Where it runs, if not here.
    pub directory: Option<PathBuf>,
    /// When to end it.
    pub timeout: Option<Timeout>,
    /// The statuses that are no failure, besides 0. A signal counts as 128 plus its number.
    pub good_statuses: Vec<u8>,
    /// Whether a lone CR ends a line of its output.
    pub cr_ends_line: bool,
    /// The longest line that it may print.
    pub max_line: usize,
}

/// Takes what a program prints.
pub trait Listener {
    /// Whole lines of standard output, each with its LF.
    fn output(&mut self, lines: &[u8]) -> Result<()>;

    /// Whole lines of standard error, each with its LF.
    fn messages(&mut self, lines: &[u8]) -> Result<()>;
}

impl Listener for Discard {
    fn output(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn messages(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// What the two threads that serve a child tell each other.
#[derive(Default)]
struct ChildActivity {
    has_read: AtomicBool,
    has_ended: AtomicBool,
    is_cancelled: AtomicBool,
}

impl ChildActivity {
    fn note(&self) {
        self.has_read.store(true, Relaxed);
    }

    fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

impl Program {
    /// A program that is run without a shell.
    pub fn new(words: Vec<OsString>) -> Program {
        Program {
            name: show::excerpt(words.join(OsStr::new(" ")).as_encoded_bytes()),
            words,
            variables: Vec::new(),
            directory: None,
            timeout: None,
            good_statuses: Vec::new(),
            cr_ends_line: false,
            max_line: MAX_MAX_LINE,
        }
    }

    /// A command for `sh -c`.
    pub fn shell(command: &OsStr) -> Program {
        let words = [SHELL.as_ref(), "-c".as_ref(), "--".as_ref(), command].map(OsString::from);
        Program { name: show::excerpt(command.as_encoded_bytes()), ..Program::new(words.into()) }
    }

    /// Runs it, with `variables` before its own, on what `feed` writes. If either fails, or
    /// `resources` are halted, its whole process group is ended. Its own faults are
    /// [`Error::TaskFailed`].
    ///
    /// If it fails, `resources` are halted, which wakes a feed that waits for input. If it succeeds
    /// without reading everything, the feed still runs to its end, unless that reads with
    /// `endless` resources: those are halted.
    pub fn run(
        &self,
        variables: &[(OsString, OsString)],
        feed: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        listener: &mut dyn Listener,
        resources: &Resources,
        endless: Option<&Resources>,
    ) -> Result<InputTaken> {
        let mut group = self.start(variables)?;
        let activity = &ChildActivity::default();
        let stdin = Stdin::new(group.leader.stdin.take().expect("it is piped"), activity)?;
        let feeding = || {
            match feed(&stdin) {
                Err(Error::Cancelled) if activity.is_cancelled() => (Ok(stdin.close()), None),
                Ok(()) => (Ok(stdin.close()), None),
                // The pipe stays open until the child is gone, so it cannot finish on half its input.
                Err(error) => {
                    activity.is_cancelled.store(true, Relaxed);
                    (Err(error), Some(stdin))
                }
            }
        };

        let watching = || {
            let outcome = self.watch(&mut group, activity, listener, resources);
            if outcome.is_ok() {
                group.release()
            } else {
                drop(group)
            }
            activity.has_ended.store(true, Relaxed);
            if outcome.is_err() || endless.is_some() {
                activity.is_cancelled.store(true, Relaxed);
                endless
                    .into_iter()
                    .chain(outcome.is_err().then_some(resources))
                    .for_each(Resources::halt);
            }
            outcome
        };
        let ((fed, _), watched) = both(feeding, watching)?;
        first_cause(fed, watched).map(|(fed, ())| fed)
    }

    fn start(&self, variables: &[(OsString, OsString)]) -> Result<ProcessGroup> {
        let start = |words: &[OsString]| {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).envs(variables.iter().chain(&self.variables).cloned());
            self.directory.as_ref().map(|directory| command.current_dir(directory));
            ProcessGroup::start(
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
            )
        };
        let started = start(&self.words).or_else(|error| match error.raw_os_error() {
            // As for `execvp`, a script without a first line of `#!` is for the shell.
            Some(libc::ENOEXEC) => start(&[&[SHELL.into()], &self.words[..]].concat()),
            _ => Err(error),
        });
        started.map_err(|error| {
            Error::of_task(Error::from_io(error, || format!("cannot start {}", self.name)))
        })
    }

    /// Reads both outputs to their ends, and judges the status.
    fn watch(
        &self,
        group: &mut ProcessGroup,
        activity: &ChildActivity,
        listener: &mut dyn Listener,
        resources: &Resources,
    ) -> Result<()> {
        let failure = |how: String| Err(Error::of_task(format_args!("{} {how}", self.name)));
        let mut stdout = Printed::new(group.leader.stdout.take(), self.cr_ends_line);
        let mut stderr = Printed::new(group.leader.stderr.take(), self.cr_ends_line);
        let mut since = Instant::now();
        let mut trickles = false;
        let mut nap = Duration::from_micros(50);
        loop {
            let ending = group.ending();
            let is_silent = stdout.pipe.is_none() && stderr.pipe.is_none();
            match ending.map(|ending| (ending.exit_status(), ending.terminating_signal())) {
                Some((status, signal))
                    if !self.accepts(status.or(signal.map(|signal| 128 + signal))) =>
                {
                    // Its last words are in the pipe, but what it has started may hold that open.
                    for _ in 0..64 {
                        if wait_for([(&stderr, true)], Duration::ZERO) == [true] {
                            self.read_messages(&mut stderr, listener)?;
                        }
                    }
                    stderr.cut_line(|line| listener.messages(line))?;
                    return failure(match (status, signal) {
                        (_, Some(signal)) => format!("was killed by {}", signal_name(signal)),
                        _ => format!("exited with status {}", status.unwrap_or_default()),
                    });
                }
                Some(_) if is_silent => return Ok(()),
                _ if activity.is_cancelled() || resources.is_halted() => {
                    return Err(Error::Cancelled);
                }
                _ => {}
            }
            let patience = if is_silent {
                nap
            } else if trickles {
                MOMENT
            } else {
                HALT_CHECK
            };
            nap = if is_silent { (2 * nap).min(HALT_CHECK) } else { nap };
            let [has_output, has_messages] =
                wait_for([(&stdout, !trickles), (&stderr, true)], patience);
            let reading = Instant::now();
            trickles = has_output
                && (1..TRICKLE).contains(&stdout.read(|lines| listener.output(lines))?)
                && stdout.is_wide();
            if stdout.unfinished.len() > self.max_line {
                return failure(format!(
                    "printed a line of over {} bytes; --max-line raises the limit",
                    self.max_line
                ));
            }
            // Taking the output may have meant waiting for whoever reads ours.
            since += reading.elapsed();
            if has_messages {
                self.read_messages(&mut stderr, listener)?;
            }
            match self.timeout {
                Some(Timeout::Idle(_))
                    if has_output | has_messages | activity.has_read.swap(false, Relaxed) =>
                {
                    since = Instant::now();
                }
                Some(Timeout::Idle(limit)) if since.elapsed() > limit => {
                    return failure(format!(
                        "timed out: it neither read nor printed for {limit:?}"
                    ));
                }
                Some(Timeout::Total(limit)) if since.elapsed() > limit => {
                    stderr.cut_line(|line| listener.messages(line))?;
                    return failure(format!("timed out after {limit:?}"));
                }
                _ => {}
            }
        }
    }

    fn accepts(&self, status: Option<i32>) -> bool {
        status == Some(0) || self.good_statuses.iter().any(|&good| status == Some(good.into()))
    }

    fn read_messages(&self, stderr: &mut Printed, listener: &mut dyn Listener) -> Result<()> {
        stderr.read(|lines| listener.messages(lines))?;
        if stderr.unfinished.len() > LONGEST_MESSAGE {
            stderr.cut_line(|line| listener.messages(line))?;
        }
        Ok(())
    }
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned)
}

/// Which streams can be read within `patience`. One whose data is not wanted counts if it has ended.
fn wait_for<const N: usize>(streams: [(&Printed, bool); N], patience: Duration) -> [bool; N] {
    let mut polled = Vec::new();
    let places = streams.map(|(stream, wants_data)| {
        let events = if wants_data { PollFlags::IN } else { PollFlags::empty() };
        polled.push(PollFd::new(stream.pipe.as_ref()?, events));
        Some(polled.len() - 1)
    });
    // After a signal nothing is marked as ready, and the caller comes round again.
    _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
    places.map(|place| place.is_some_and(|place| !polled[place].revents().is_empty()))
}
