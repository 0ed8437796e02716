//! How the process starts and ends: signals, clearing up, and the abort line.

use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::Once;

use mrtools_record::marks::ABORT;
use mrtools_record::show;
use parking_lot::{Mutex, MutexGuard};
use rustix::fs::FileType;
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::child::groups;
pub use crate::child::groups::dismiss_keeper;

/// Temporary files and directories to remove if the process ends without dropping their owners.
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Before `main`, Rust puts `/dev/null` in the place of a closed standard stream, where a result
/// would be lost without a word. This runs earlier, and opens it the wrong way round, so that using
/// the stream is an error.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static KEEP_CLOSED_STREAMS_UNUSABLE: extern "C" fn() = {
    extern "C" fn block_closed_streams() {
        for (stream, access) in
            [(libc::STDIN_FILENO, libc::O_WRONLY), (libc::STDOUT_FILENO, libc::O_RDONLY)]
        {
            // SAFETY: neither call touches our memory. `open` gives the lowest free descriptor.
            unsafe {
                if libc::fcntl(stream, libc::F_GETFD) == -1 {
                    libc::open(c"/dev/null".as_ptr(), access);
                }
            }
        }
    }
    block_closed_streams
};

/// Sets up the allocator, and makes a write past `ulimit -f` an error instead of a fatal signal.
#[allow(unsafe_code)]
pub fn prepare() {
    crate::allocator::keep_freed_memory();
    // Children would inherit an ignored signal, but not a handler.
    extern "C" fn do_nothing(_: i32) {}
    // SAFETY: a handler that does nothing is safe wherever it interrupts.
    unsafe { libc::signal(SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}

/// Lowers the priority of this thread, and of the threads and children that it starts.
pub fn be_nicer(steps: i32) {
    // At the lowest priority there is nothing to do.
    _ = rustix::process::nice(steps);
}

type Deed = Box<dyn FnOnce() + Send>;

static LAST_DEEDS: Mutex<Vec<Option<Deed>>> = Mutex::new(Vec::new());

/// Something to do if a signal ends the process before this is dropped.
pub struct OnSignal(usize);

impl OnSignal {
    /// `deed` runs once the children have been ended, while the temporaries are still there.
    pub fn new(deed: impl FnOnce() + Send + 'static) -> OnSignal {
        watch_signals();
        let mut deeds = LAST_DEEDS.lock();
        deeds.push(Some(Box::new(deed)));
        OnSignal(deeds.len() - 1)
    }
}

impl Drop for OnSignal {
    fn drop(&mut self) {
        LAST_DEEDS.lock()[self.0] = None;
    }
}

/// The list of temporaries. No signal clears up while it is held, so a path can be created and
/// listed, or renamed and unlisted, as one step.
pub(crate) fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    watch_signals();
    TEMPORARIES.lock()
}

/// From now on, a fatal signal has the process clear up first.
pub(crate) fn watch_signals() {
    static WATCH: Once = Once::new();
    WATCH.call_once(start_watching);
}

fn start_watching() {
    // A signal that came ignored, as under nohup, stays so.
    let fatal =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
    let (ready, is_ready) = std::sync::mpsc::channel::<()>();
    // Should this fail, signals keep their default, and the next run clears up.
    _ = std::thread::Builder::new().spawn(move || {
        let signals = Signals::new(fatal);
        drop(ready);
        if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
            end_by_signal(signal);
        }
    });
    _ = is_ready.recv();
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

/// Removes a temporary file or directory, if it is there.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

/// Ends all children, removes all temporaries, and lets no thread make more of either. For a
/// process that is about to end.
pub fn clear_up() {
    groups::end_all();
    let mut deeds = LAST_DEEDS.lock();
    deeds.iter_mut().rev().filter_map(Option::take).for_each(|deed| deed());
    std::mem::forget(deeds);
    dismiss_keeper();
    let temporaries = TEMPORARIES.lock();
    for path in temporaries.iter() {
        // Another thread may add a file to a directory while it is being emptied.
        _ = remove(path).or_else(|_| remove(path));
    }
    std::mem::forget(temporaries);
}

fn end_by_signal(signal: i32) -> ! {
    clear_up();
    _ = emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

/// Ends the process as `cat` ends when its reader has left.
pub fn end_by_sigpipe() -> ! {
    end_by_signal(SIGPIPE)
}

pub(crate) fn is_pipe(file: impl AsFd) -> bool {
    let kind = rustix::fs::fstat(file).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

/// Lets a pipe hold 1 MiB, so that its two ends take turns less often.
pub(crate) fn widen_pipe(file: BorrowedFd<'_>) {
    #[cfg(target_os = "linux")]
    // It fails for what is not a pipe, and for a user who has used up the allowance.
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}

/// Tells the next stage that its input is incomplete, if `output` is a pipe.
pub fn write_abort_line(output: impl AsFd, message: &str) {
    if is_pipe(&output) {
        let summary = show::visible(message.lines().next().unwrap_or_default().as_bytes());
        // If this cannot be written, nobody is left to tell.
        _ = crate::output::write_fully(
            output.as_fd(),
            &[ABORT, summary.as_bytes(), b"\n"].concat(),
        );
    }
}

/// The most memory that the process has held, in bytes, and the processor time it has used, in
/// seconds.
#[allow(unsafe_code)]
pub fn peak_memory_and_cpu_time() -> (u64, f64) {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    // Linux's `ru_maxrss` starts at the size of the parent that forked us; `VmHWM` is ours alone.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<u64>().ok());
    let peak = kilobytes.map_or(usage.ru_maxrss as u64, |kilobytes| kilobytes * 1024);
    (peak, seconds(usage.ru_utime) + seconds(usage.ru_stime))
}
