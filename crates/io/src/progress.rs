//! A bar on the terminal for work that takes long.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mrtools_record::Result;
use parking_lot::{Condvar, Mutex};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

use crate::{Input, Output, Reader, Sink};

const DELAY: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

const READING: &str =
    "{prefix} {wide_bar} {percent}% of {total_bytes}, {bytes_per_sec}, {eta} left";
const STREAMING: &str = "{prefix} {spinner} {bytes} read, {bytes_per_sec}";
const WRITING: &str = "{prefix} {spinner} all read; {msg} written";

/// Shows how far a reader has come, and stands between the stages and their output so that the bar
/// is gone before a result is printed on the same terminal.
pub struct Progress<'a> {
    output: &'a Output,
    shares_terminal: bool,
    state: Mutex<State>,
    ended: Condvar,
}

enum State {
    Waiting,
    Shown(ProgressBar),
    Ended,
}

impl Progress<'_> {
    /// Runs `work`, which writes to the sink that it is given. Once that has taken a second, a bar
    /// called `name` appears on standard error, if that is a terminal.
    pub fn around<T>(
        name: &str,
        reader: &Reader<'_>,
        output: &Output,
        work: impl FnOnce(&dyn Sink) -> T,
    ) -> T {
        // Someone who types the input needs no bar across it.
        let is_typed = || reader.inputs().iter().any(Input::is_stdin) && io::stdin().is_terminal();
        if !io::stderr().is_terminal() || is_typed() {
            return work(output);
        }
        let shares_terminal = output.terminal_size().is_some();
        let progress = Progress {
            output,
            shares_terminal,
            state: Mutex::new(State::Waiting),
            ended: Condvar::new(),
        };
        thread::scope(|scope| {
            _ = thread::Builder::new().spawn_scoped(scope, || progress.draw(name, reader));
            let result = work(&progress);
            progress.end();
            result
        })
    }

    fn draw(&self, name: &str, reader: &Reader<'_>) {
        let started = Instant::now();
        let total = reader.inputs().iter().map(Input::size).sum::<Option<u64>>();
        // The stages of a pipe share the terminal, and one bar is enough. The stage that knows the
        // size of its input asks for the lock first.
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
                State::Ended => return,
                State::Waiting if started.elapsed() >= delay && is_ours() => {
                    let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr());
                    *state = State::Shown(
                        bar.with_prefix(name.to_owned()).with_elapsed(started.elapsed()),
                    );
                    continue;
                }
                State::Waiting => {}
                State::Shown(bar) => {
                    let read = reader.bytes_read();
                    let template = total
                        .map_or(STREAMING, |total| if read < total { READING } else { WRITING });
                    bar.set_style(
                        ProgressStyle::with_template(template).expect("the templates are valid"),
                    );
                    bar.update(|state| state.set_pos(read));
                    bar.set_message(indicatif::HumanBytes(self.output.written()).to_string());
                }
            }
            self.ended.wait_for(&mut state, REDRAW);
        }
    }

    fn end(&self) {
        if let State::Shown(bar) = std::mem::replace(&mut *self.state.lock(), State::Ended) {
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
