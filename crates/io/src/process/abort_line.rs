//! An *abort line* is written to an output pipe on failure, to tell the next stage of the pipeline
//! that its input is incomplete.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use mrtools_record::marks::ABORT;
use mrtools_record::show;

use super::watchdog::stop_watchdog;
use crate::child::SHELL;
use crate::descriptor::{is_pipe, write_fully};

/// Whether standard output is a pipe that carries the result, and so gets an abort line on failure.
pub static PIPES_RESULT: AtomicBool = AtomicBool::new(false);

pub fn pipes_result() -> bool {
    PIPES_RESULT.load(Relaxed)
}

/// Tells the next stage that its input is incomplete, if standard output pipes the result to one.
pub fn abort_stdout(message: &str) {
    if pipes_result() {
        write_abort_line(io::stdout(), message);
    }
}

/// Tells the next stage that its input is incomplete, if `output` is a pipe.
pub fn write_abort_line(output: impl AsFd, message: &str) {
    if is_pipe(&output) {
        let summary = show::visible(message.lines().next().unwrap_or_default().as_bytes());
        // Ignore errors: there is no other way to tell the reader.
        _ = write_fully(output.as_fd(), &[ABORT, summary.as_bytes(), b"\n"].concat());
        stop_watchdog();
    }
}

/// Writes an abort line to standard output, if that pipes the result. A separate shell writes it,
/// because the pipe may stay full for a long time and we must exit promptly.
pub fn leave_abort_line(message: &str) {
    let mut printer = Command::new(SHELL);
    let mark = String::from_utf8_lossy(ABORT);
    printer.args(["-c", r#"printf '%s\n' "$0""#, &format!("{mark}{message}")]);
    printer.stdin(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let Some(Ok(mut printer)) = pipes_result().then(|| printer.spawn()) else { return };
    stop_watchdog();
    let deadline = Instant::now() + Duration::from_millis(200);
    while matches!(printer.try_wait(), Ok(None)) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
}
