//! Settings that hold for the whole process.

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;

use super::abort_line::PIPES_RESULT;
use super::identity::set_identity;
use super::shutdown::watch_signals;
use super::watchdog::start_watchdog;
use crate::descriptor::is_pipe;
use crate::{limits, linux};

/// Sets up the allocator and signals, and records the command's name and failure exit status.
#[allow(unsafe_code)]
pub fn prepare(name: &'static str, failure: u8) {
    set_identity(name, failure);
    linux::tune_malloc(limits::address_space());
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

/// Lowers the priority of this thread, and of the threads and children that it starts.
pub fn be_nicer(steps: i32) {
    // At the lowest priority there is nothing to do.
    _ = rustix::process::nice(steps);
}
