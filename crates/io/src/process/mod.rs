//! Process-wide setup, signal handling, pipe helpers and resource usage.
//!
//! An *abort line* is written to an output pipe on failure, to tell the next stage of the pipeline
//! that its input is incomplete.

mod ending;
mod semaphore;
mod watchdog;

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, io};

use mrtools_record::marks::ABORT;
use mrtools_record::show;
use rustix::fs::FileType;

pub use crate::child::groups::stop_cleanup;
pub use ending::{OnSignal, block_if_signalled, clear_up, end_by_sigpipe};
pub(crate) use ending::{end_without_memory, remove, temporaries, watch_signals};
pub(crate) use watchdog::start_watchdog;
pub use watchdog::stop_watchdog;

/// Whether standard output is a pipe that carries the result, and so gets an abort line on failure.
static PIPES_RESULT: AtomicBool = AtomicBool::new(false);

/// The command's name, and the status with which it fails.
static IDENTITY: OnceLock<(&str, u8)> = OnceLock::new();

fn identity() -> (&'static str, u8) {
    *IDENTITY.get().unwrap_or(&("mrtools", 2))
}

/// Makes I/O on a closed standard input or output fail. Rust's runtime would reopen it as
/// `/dev/null`, silently discarding the result. This runs earlier, and opens `/dev/null` with the
/// opposite access mode.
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

/// Sets up the allocator and signals, and records the command's name and failure exit status.
#[allow(unsafe_code)]
pub fn prepare(name: &'static str, failure: u8) {
    _ = IDENTITY.set((name, failure));
    crate::allocator::tune();
    // With a SIGXFSZ handler, a write past `ulimit -f` returns an error that can be reported.
    // `SIG_IGN` would be inherited by children; a handler is not.
    extern "C" fn do_nothing(_: i32) {}
    // SAFETY: a handler that does nothing is safe wherever it interrupts.
    unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}

/// Declares that the result goes to standard output. If that is a pipe, any later failure writes an
/// abort line to it.
pub fn use_stdout_for_result() {
    if is_pipe(io::stdout()) && !PIPES_RESULT.swap(true, Relaxed) {
        start_watchdog(io::stdout().as_fd());
        watch_signals();
    }
}

fn pipes_result() -> bool {
    PIPES_RESULT.load(Relaxed)
}

/// Tells the next stage that its input is incomplete, if standard output pipes the result to one.
pub fn abort_stdout(message: &str) {
    if pipes_result() {
        write_abort_line(io::stdout(), message);
    }
}

/// Lowers the priority of this thread, and of the threads and children that it starts.
pub fn be_nicer(steps: i32) {
    // At the lowest priority there is nothing to do.
    _ = rustix::process::nice(steps);
}

pub(crate) fn is_pipe(file: impl AsFd) -> bool {
    let kind = rustix::fs::fstat(file).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

/// Enlarges a pipe's buffer to 1 MiB, so that its reader and writer block less often.
pub(crate) fn widen_pipe(file: BorrowedFd<'_>) {
    // This fails harmlessly if `file` is not a pipe or the user's pipe buffer quota is used up.
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}

/// Tells the next stage that its input is incomplete, if `output` is a pipe.
pub(crate) fn write_abort_line(output: impl AsFd, message: &str) {
    if is_pipe(&output) {
        let summary = show::visible(message.lines().next().unwrap_or_default().as_bytes());
        // Ignore errors: there is no other way to tell the reader.
        _ = crate::output::write_fully(
            output.as_fd(),
            &[ABORT, summary.as_bytes(), b"\n"].concat(),
        );
        stop_watchdog();
    }
}

/// Returns the process's peak resident memory in bytes and its CPU time in seconds.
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
