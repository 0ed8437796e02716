//! Runs an external program, feeding its input and collecting its output.
//!
//! One thread writes the child's input while another reads both of its outputs, so it can flood
//! either, or read nothing, without a deadlock.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mrtools_record::{Error, Result, show};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::activity::ChildActivity;
use super::cleanup::SHELL;
use super::groups::ProcessGroup;
use super::lines::LineReader;
use super::stdin::{InputTaken, Stdin};
use crate::cancellation::POLL_INTERVAL;
use crate::process::{signal_name, watch_signals};
use crate::threads::{both, first_cause};
use crate::{Discard, MAX_MAX_LINE, Resources, Sink};

/// A longer line of standard error is passed on in pieces.
const LONGEST_MESSAGE: usize = 64 << 10;

/// After a read shorter than this from an enlarged pipe, we wait up to `READ_DELAY` for more output
/// to accumulate. Waking for each small write would take CPU time from the child.
const SMALL_READ: usize = 32 << 10;
const READ_DELAY: Duration = Duration::from_millis(2);

/// A time limit for a program. Time spent passing on its output does not count.
#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    /// A limit on total running time.
    Total(Duration),
    /// A limit on time without reading or printing, as in Hadoop.
    Idle(Duration),
}

/// An external program, with its environment, limits and accepted exit statuses.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its name in messages.
    pub name: String,
    /// The file to run, and its arguments.
    pub words: Vec<OsString>,
    /// Additions to its environment. Later ones win.
    pub variables: Vec<(OsString, OsString)>,
    /// Its working directory; `None` inherits ours.
    pub directory: Option<PathBuf>,
    /// The time limit after which it is killed.
    pub timeout: Option<Timeout>,
    /// Exit statuses besides 0 that count as success. A signal counts as 128 plus its number.
    pub good_statuses: Vec<u8>,
    /// Whether a lone CR ends a line of its output.
    pub cr_ends_line: bool,
    /// The longest line that it may print.
    pub max_line: usize,
}

/// Receives a program's output.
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

    /// Runs the program on the input that `feed` writes. `variables` are added to its environment,
    /// and its own override them. If the program or `feed` fails, or `resources` are cancelled, its
    /// whole process group is killed. The program's own failures are [`Error::TaskFailed`].
    ///
    /// If the program fails, `resources` are cancelled, which wakes a `feed` that is blocked on
    /// input. If it succeeds without reading all its input, `feed` still runs to completion. For a
    /// `feed` that may never end, pass its resources as `live_reader`: they are cancelled when the
    /// program exits.
    pub fn run(
        &self,
        variables: &[(OsString, OsString)],
        feed: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        listener: &mut dyn Listener,
        resources: &Resources,
        live_reader: Option<&Resources>,
    ) -> Result<InputTaken> {
        let mut group = self.start(variables)?;
        let activity = &ChildActivity::default();
        let stdin = Stdin::new(group.leader.stdin.take().expect("it is piped"), activity)?;
        let feeding = || {
            match feed(&stdin) {
                Err(Error::Cancelled) if activity.is_cancelled() => (Ok(stdin.close()), None),
                Ok(()) => (Ok(stdin.close()), None),
                // Keep the pipe open until the child is killed, so that it cannot mistake partial
                // input for the whole.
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
            if outcome.is_err() || live_reader.is_some() {
                activity.is_cancelled.store(true, Relaxed);
                live_reader
                    .into_iter()
                    .chain(outcome.is_err().then_some(resources))
                    .for_each(|resources| resources.cancellation.cancel());
            }
            outcome
        };
        let ((input_taken, _), watched) = both(feeding, watching)?;
        first_cause(input_taken, watched).map(|(input_taken, ())| input_taken)
    }

    fn start(&self, variables: &[(OsString, OsString)]) -> Result<ProcessGroup> {
        // A signal must kill the child too.
        watch_signals();
        let start = |words: &[OsString]| {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).envs(variables.iter().chain(&self.variables).cloned());
            self.directory.as_ref().map(|directory| command.current_dir(directory));
            ProcessGroup::start(
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
            )
        };
        let started = start(&self.words).or_else(|error| match error.raw_os_error() {
            // Like `execvp`, run a script that has no `#!` line with the shell.
            Some(libc::ENOEXEC) => start(&[&[SHELL.into()], &self.words[..]].concat()),
            _ => Err(error),
        });
        started.map_err(|error| {
            Error::of_task(Error::from_io(error, || format!("cannot start {}", self.name)))
        })
    }

    /// Reads both outputs to end of file, enforces the timeout and checks the exit status.
    fn watch(
        &self,
        group: &mut ProcessGroup,
        activity: &ChildActivity,
        listener: &mut dyn Listener,
        resources: &Resources,
    ) -> Result<()> {
        let failure = |how: String| Err(Error::of_task(format_args!("{} {how}", self.name)));
        let mut stdout = LineReader::new(group.leader.stdout.take(), self.cr_ends_line);
        let mut stderr = LineReader::new(group.leader.stderr.take(), self.cr_ends_line);
        let mut since = Instant::now();
        let mut is_trickling = false;
        let mut idle_wait = Duration::from_micros(50);
        loop {
            let exit = group.exit_status();
            let is_silent = stdout.pipe.is_none() && stderr.pipe.is_none();
            match exit.map(|exit| (exit.exit_status(), exit.terminating_signal())) {
                Some((status, signal))
                    if !self.accepts(status.or(signal.map(|signal| 128 + signal))) =>
                {
                    // Drain its last messages, but do not wait for end of file: its descendants may
                    // hold the pipe open.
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
                _ if activity.is_cancelled() || resources.cancellation.is_cancelled() => {
                    return Err(Error::Cancelled);
                }
                _ => {}
            }
            let max_wait = if is_silent {
                idle_wait
            } else if is_trickling {
                READ_DELAY
            } else {
                POLL_INTERVAL
            };
            idle_wait = if is_silent { (2 * idle_wait).min(POLL_INTERVAL) } else { idle_wait };
            let [has_output, has_messages] =
                wait_for([(&stdout, !is_trickling), (&stderr, true)], max_wait);
            let reading = Instant::now();
            is_trickling = has_output
                && (1..SMALL_READ).contains(&stdout.read(|lines| listener.output(lines))?)
                && stdout.is_wide();
            if stdout.unfinished.len() > self.max_line {
                return failure(format!(
                    "printed a line of over {} bytes; --max-line raises the limit",
                    self.max_line
                ));
            }
            // The listener may have blocked on our own output, which must not count as the child's
            // time.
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

    fn read_messages(&self, stderr: &mut LineReader, listener: &mut dyn Listener) -> Result<()> {
        stderr.read(|lines| listener.messages(lines))?;
        if stderr.unfinished.len() > LONGEST_MESSAGE {
            stderr.cut_line(|line| listener.messages(line))?;
        }
        Ok(())
    }
}

/// Polls for up to `timeout` and returns which streams are ready. A stream paired with `false` is
/// ready only once the child has closed it.
fn wait_for<const N: usize>(streams: [(&LineReader, bool); N], timeout: Duration) -> [bool; N] {
    let mut polled = Vec::new();
    let places = streams.map(|(stream, wants_data)| {
        let events = if wants_data { PollFlags::IN } else { PollFlags::empty() };
        polled.push(PollFd::new(stream.pipe.as_ref()?, events));
        Some(polled.len() - 1)
    });
    // If a signal interrupts the poll, nothing is marked as ready and the caller retries.
    _ = poll(&mut polled, Timespec::try_from(timeout).ok().as_ref());
    places.map(|place| place.is_some_and(|place| !polled[place].revents().is_empty()))
}
