//! Process exit on a fatal signal or when out of memory, where `main` cannot return.
//!
//! A signal handler can safely do very little, so it wakes the *watcher* thread, which cleans up.

use std::fs;
use std::io::{self, stderr};
use std::os::fd::AsFd;

use std::path::{Path, PathBuf};

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
use signal_hook::low_level::{emulate_default_handler, exit, register};

use super::abort_line::{leave_abort_line, pipes_result};
use super::identity::identity;
use super::watchdog::stop_watchdog;
use crate::child::groups;
use crate::descriptor::write_fully;
use crate::linux::Semaphore;

/// Temporary files and directories to remove if the process ends without dropping their owners.
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// The callbacks registered by [`OnSignal`]. A slot is `None` once its guard has been dropped.
static SIGNAL_ACTIONS: Mutex<Vec<Option<SignalAction>>> = Mutex::new(Vec::new());
/// Wakes the watcher thread. `None` if that failed to start; signals then keep their default
/// action.
static WATCHER: OnceLock<Option<&Semaphore>> = OnceLock::new();
/// The signal that is ending the process, [`OUT_OF_MEMORY`], or 0.
static CAUSE: AtomicI32 = AtomicI32::new(0);
const OUT_OF_MEMORY: i32 = -1;

type SignalAction = Box<dyn FnOnce() + Send>;

/// A guard for a callback that runs if a signal ends the process before the guard is dropped.
pub struct OnSignal(usize);

impl OnSignal {
    /// Registers `action`. It runs after children are killed and before temporary files are
    /// removed.
    pub fn new(action: impl FnOnce() + Send + 'static) -> OnSignal {
        watch_signals();
        let mut actions = SIGNAL_ACTIONS.lock();
        actions.push(Some(Box::new(action)));
        OnSignal(actions.len() - 1)
    }
}

impl Drop for OnSignal {
    fn drop(&mut self) {
        // The work may have ended only because the signal killed another process, so leave the
        // action for the watcher to run.
        block_if_signalled();
        SIGNAL_ACTIONS.lock()[self.0] = None;
    }
}

/// Locks the list of temporary paths. Signal cleanup waits for this lock, so a path can be created
/// and listed, or renamed and unlisted, atomically.
pub(crate) fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    watch_signals();
    TEMPORARIES.lock()
}

/// Starts the watcher and installs handlers, once, so that a fatal signal triggers cleanup.
#[allow(unsafe_code)]
pub(crate) fn watch_signals() {
    WATCHER.get_or_init(|| {
        let wakeup = Semaphore::leak();
        thread::Builder::new().stack_size(256 << 10).spawn(|| watch(wakeup)).ok()?;
        // A signal that we inherited as ignored, as under nohup, stays ignored.
        for signal in
            [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal))
        {
            let wake = move || {
                _ = CAUSE.compare_exchange(0, signal, SeqCst, SeqCst);
                wakeup.post();
            };
            // SAFETY: the handler makes an atomic exchange and calls `sem_post`, both signal-safe.
            _ = unsafe { register(signal, wake) };
        }
        Some(wakeup)
    });
}

/// The watcher thread: waits for a signal or an allocation failure, cleans up and exits.
fn watch(wakeup: &Semaphore) {
    while CAUSE.load(SeqCst) == 0 {
        wakeup.wait();
    }
    let cause = CAUSE.load(SeqCst);
    let (name, status) = identity();
    if cause != OUT_OF_MEMORY {
        leave_abort_line(&format!("{name}: ended by {}", signal_name(cause)));
    }
    clean_up();
    if cause == OUT_OF_MEMORY { exit(status.into()) } else { die_by(cause) }
}

/// Blocks forever if a fatal signal has arrived, leaving the watcher to end the process. Ctrl-C
/// also kills the writer of our input, and the resulting end of file must not look like success.
pub fn block_if_signalled() {
    while CAUSE.load(SeqCst) != 0 {
        thread::park();
    }
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Reports that memory has run out and exits. Waits for no lock, since the caller may hold any.
#[cold]
pub(crate) fn end_without_memory() -> ! {
    let (name, status) = identity();
    let watcher = WATCHER.get().and_then(Option::as_ref);
    let is_first = CAUSE.compare_exchange(0, OUT_OF_MEMORY, SeqCst, SeqCst).is_ok();
    if is_first {
        let message = [name, ": out of memory; try a smaller -S, -j or --max-line\n"];
        message.iter().for_each(|part| _ = write_fully(stderr().as_fd(), part.as_bytes()));
        // Asking `std` for standard output would allocate its buffer.
        if pipes_result() {
            _ = write_fully(rustix::stdio::stdout(), b"\x1fabort:out of memory\n");
            stop_watchdog();
        }
        watcher.inspect(|wakeup| wakeup.post());
    }
    if watcher.is_some() || !is_first {
        thread::sleep(Duration::from_secs(5));
    } else if let Some(temporaries) = TEMPORARIES.try_lock() {
        temporaries.iter().for_each(|path| _ = remove(path));
    }
    exit(status.into())
}

/// Removes a temporary file or directory, if it is there.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

/// Kills all children, runs the [`OnSignal`] actions and removes all temporary paths. It keeps the
/// locks, so that no other thread can create more; call it only just before exiting.
pub fn clean_up() {
    groups::end_all();
    let mut actions = SIGNAL_ACTIONS.lock();
    actions.iter_mut().rev().filter_map(Option::take).for_each(|action| action());
    std::mem::forget(actions);
    groups::stop_cleanup();
    let temporaries = TEMPORARIES.lock();
    for path in temporaries.iter() {
        // Other threads may add files to a directory while it is being emptied.
        _ = (0..100).find(|_| remove(path).err().is_none_or(|_| !path.exists()));
    }
    std::mem::forget(temporaries);
}

/// Ends the process by the default action of `signal`, so that the parent sees which signal it was.
fn die_by(signal: i32) -> ! {
    _ = emulate_default_handler(signal);
    exit(128 + signal)
}

/// Cleans up and dies by SIGPIPE, as `cat` does when its output pipe is closed.
pub fn end_by_sigpipe() -> ! {
    stop_watchdog();
    clean_up();
    die_by(SIGPIPE)
}

/// Returns a name such as `SIGTERM`.
pub(crate) fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned)
}
