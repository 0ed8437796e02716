//! A terminal progress bar for long-running work.

use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mrtools_record::Result;
use parking_lot::{Condvar, Mutex};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

use crate::{Input, Meters, Output, Sink};

const DELAY: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

const READING: &str =
    "{prefix} {wide_bar} {percent}% of {total_bytes}, {bytes_per_sec}, {eta} left";
const STREAMING: &str = "{prefix} {spinner} {bytes} read, {bytes_per_sec}";
const WRITING: &str = "{prefix} {spinner} all read; {msg} written";
const PHASES: &str = "{prefix} {spinner} {wide_msg}";

/// The bar, while one is shown.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Writes `text` to standard error, above any progress bar. It uses one write, so that messages
/// from different threads and pipeline stages do not interleave.
pub fn say(text: &[u8]) {
    // If standard error is closed, the exit status still reports any failure.
    let write = || _ = io::stderr().write_all(text);
    SHOWN.lock().as_ref().map_or_else(write, |bar| bar.suspend(write));
}

/// What the progress bar shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgressForm {
    /// How much of the input has been read.
    Bytes,
    /// Map progress, and reduce progress if the job has a reduce step.
    Phases {
        /// Whether the job has a reduce step.
        reduces: bool,
    },
}

/// A progress bar. It wraps the output as a [`Sink`], so that it can clear the bar before a result
/// is printed on the same terminal.
pub struct Progress<'a> {
    output: &'a Output,
    shares_terminal: bool,
    state: Mutex<ProgressState>,
    ended: Condvar,
}

enum ProgressState {
    Waiting,
    Shown(ProgressBar),
    Ended,
}

impl Progress<'_> {
    /// Runs `work`, which writes to the sink that it is given. Once that has taken a second, a bar
    /// called `name` appears on standard error, if that is a terminal.
    pub fn around<T>(
        name: &str,
        form: ProgressForm,
        inputs: &[Input],
        meters: &Meters,
        output: &Output,
        work: impl FnOnce(&dyn Sink) -> T,
    ) -> T {
        // Do not draw over input that the user is typing.
        let is_typed = || inputs.iter().any(Input::is_stdin) && io::stdin().is_terminal();
        if !io::stderr().is_terminal() || is_typed() {
            return work(output);
        }
        let shares_terminal = output.terminal_size().is_some();
        let progress = Progress {
            output,
            shares_terminal,
            state: Mutex::new(ProgressState::Waiting),
            ended: Condvar::new(),
        };
        thread::scope(|scope| {
            _ = thread::Builder::new()
                .spawn_scoped(scope, || progress.draw(name, form, inputs, meters));
            let result = work(&progress);
            progress.end();
            result
        })
    }

    fn draw(&self, name: &str, form: ProgressForm, inputs: &[Input], meters: &Meters) {
        let started = Instant::now();
        meters.expect_input(inputs.iter().map(Input::size));
        let total = meters.map.total();
        // Pipeline stages share the terminal, so only the one that locks standard error draws a
        // bar. A stage that knows its input size tries first.
        let delay = if total.is_some() { DELAY } else { DELAY + 2 * REDRAW };
        let is_ours = || {
            !matches!(
                fcntl_lock(io::stderr(), FlockOperation::NonBlockingLockExclusive),
                Err(Errno::AGAIN | Errno::ACCESS)
            )
        };
        let mut state = self.state.lock();
        loop {
            match &*state {
                ProgressState::Ended => return,
                ProgressState::Waiting if started.elapsed() >= delay && is_ours() => {
                    let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr());
                    let bar = bar.with_prefix(name.to_owned()).with_elapsed(started.elapsed());
                    *SHOWN.lock() = Some(bar.clone());
                    *state = ProgressState::Shown(bar);

                    continue;
                }
                ProgressState::Waiting => {}
                ProgressState::Shown(bar) => {
                    let read = meters.map.done();
                    let (template, message) = match form {
                        ProgressForm::Phases { reduces } => (PHASES, meters.describe(reduces)),
                        ProgressForm::Bytes => (
                            total.map_or(
                                STREAMING,
                                |total| if read < total { READING } else { WRITING },
                            ),
                            format!("{}", indicatif::HumanBytes(self.output.written())),
                        ),
                    };
                    bar.set_style(
                        ProgressStyle::with_template(template).expect("the templates are valid"),
                    );
                    bar.update(|state| state.set_pos(read));
                    bar.set_message(message);
                }
            }
            self.ended.wait_for(&mut state, REDRAW);
        }
    }

    fn end(&self) {
        if let ProgressState::Shown(bar) =
            std::mem::replace(&mut *self.state.lock(), ProgressState::Ended)
        {
            *SHOWN.lock() = None;
            bar.finish_and_clear();
        }
        self.ended.notify_all();
    }
}

impl Sink for Progress<'_> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        if self.shares_terminal && !bytes.is_empty() {
            self.end();
        }
        self.output.write(bytes)
    }
}
