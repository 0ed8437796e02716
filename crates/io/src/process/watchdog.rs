//! A helper process that writes the abort line if this one is killed.
//!
//! No handler runs on SIGKILL, so the next stage would see a normal end of file. The watchdog holds
//! the same pipe open, which delays end of file until it has written the abort line.

use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use mrtools_record::marks::ABORT;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::identity::identity;

/// The watchdog's process ID, or 0 if there is none.
static WATCHDOG: AtomicI32 = AtomicI32::new(0);

/// After this delay the watchdog execs a shell, so that `killall -9` on our command's name misses
/// it. Shorter jobs avoid the cost of starting the shell.
const SHELL_DELAY_MS: libc::c_int = 50;

/// Waits for end of file, then prints `$0`, which is the abort line.
const SCRIPT: &CStr = cr#"read -r line; printf %s "$0""#;

/// Starts a watchdog for the pipe `output`, unless one is running. If `fork` fails, only this
/// protection is lost.
#[allow(unsafe_code)]
pub fn start_watchdog(output: BorrowedFd<'_>) {
    if WATCHDOG.load(SeqCst) != 0 {
        return;
    }
    let (name, _) = identity();
    let line = [ABORT, name.as_bytes(), b": killed\n"].concat();
    let (Ok(line), Ok((lifeline, our_end))) = (CString::new(line), std::io::pipe()) else { return };
    // SAFETY: the child makes only async-signal-safe calls, and never returns.
    match unsafe { libc::fork() } {
        0 => wait_for_parent(lifeline.as_raw_fd(), our_end.as_raw_fd(), output.as_raw_fd(), &line),
        child => WATCHDOG.store(child.max(0), SeqCst),
    }
    // Leak the write end, so that it closes only when this process exits.
    _ = our_end.into_raw_fd();
}

/// The watchdog's body: waits for end of file on `lifeline`, which means that the parent has died,
/// and writes `line` to `output`.
#[allow(unsafe_code)]
fn wait_for_parent(lifeline: RawFd, parents_end: RawFd, output: RawFd, line: &CStr) -> ! {
    let arguments =
        [c"sh".as_ptr(), c"-c".as_ptr(), SCRIPT.as_ptr(), line.as_ptr(), std::ptr::null()];
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    // SAFETY: each call is async-signal-safe, and each pointer is to a live value of its type.
    unsafe {
        libc::close(parents_end);
        // Leave the process group, so that signals sent to the whole pipeline miss the watchdog.
        libc::setpgid(0, 0);
        libc::dup2(lifeline, libc::STDIN_FILENO);
        libc::dup2(output, libc::STDOUT_FILENO);
        libc::close(libc::STDERR_FILENO);
        if libc::poll(&mut input, 1, SHELL_DELAY_MS) <= 0 {
            libc::execv(c"/bin/sh".as_ptr(), arguments.as_ptr());
            while libc::poll(&mut input, 1, -1) <= 0 {}
        }
        libc::write(libc::STDOUT_FILENO, line.as_ptr().cast(), line.count_bytes());
        libc::_exit(0)
    }
}

/// Kills the watchdog. Call it after writing the last row or an abort line. It takes no lock.
pub fn stop_watchdog() {
    if let Some(watchdog) = Pid::from_raw(WATCHDOG.swap(0, SeqCst)) {
        _ = kill_process(watchdog, Signal::KILL);
        _ = waitpid(Some(watchdog), WaitOptions::empty());
    }
}
