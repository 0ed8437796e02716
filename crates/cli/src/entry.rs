//! A command from start to end: parses its arguments, runs it, and says how that went.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use itertools::Itertools;
use mrtools_io::process;
use mrtools_job::Report;
use mrtools_record::stats::Counter;
use mrtools_record::{Error, Result, show};

use crate::command::Command;
use crate::common;

/// The status of `mr-sort -c` for input that is out of order.
const NEGATIVE: u8 = 1;

/// The status of any failure.
const FAILURE: u8 = 2;

/// Prepares the process, so that a panic removes temporary files and exits with `status`.
pub fn prepare(name: &'static str, status: u8) {
    process::prepare(name, status);
    std::panic::set_hook(Box::new(move |panic| {
        report_failure(name, &format!("internal error, please report it: {panic}"));
        process::clean_up();
        std::process::exit(status.into());
    }));
}

/// Parses the arguments, runs the job and reports.
pub(crate) fn main<C: Command>(name: &'static str) -> ExitCode {
    prepare(name, FAILURE);

    let flags = match C::try_parse() {
        Ok(flags) => flags,
        Err(error) => {
            _ = error.print();
            if !error.use_stderr() {
                return ExitCode::SUCCESS;
            }
            let arguments = std::env::args_os().skip(1).chain([OsString::new()]);
            if !arguments.tuple_windows().any(names_output) {
                process::use_stdout_for_result();
            }
            process::abort_stdout(&format!("{name}: wrong usage"));
            return FAILURE.into();
        }
    };
    if !flags.has_output_dir() && flags.common().destination().is_stdout() {
        process::use_stdout_for_result();
    }
    let outcome = flags.run(name);
    process::block_if_signalled();
    process::stop_cleanup();
    let status = report(name, outcome, flags.common().stats);
    process::stop_watchdog();
    status
}

/// Whether an argument, with the one after it, names a place for the result other than standard
/// output. This is for a command line that cannot be parsed.
fn names_output((argument, next): (OsString, OsString)) -> bool {
    let argument = argument.as_encoded_bytes();
    let path = match argument {
        b"-o" | b"--output" | b"--output-dir" => Some(next.as_encoded_bytes()),
        _ => ["--output=", "--output-dir=", "-o"]
            .iter()
            .find_map(|flag| argument.strip_prefix(flag.as_bytes())),
    };
    path.is_some_and(|path| !common::destination(OsStr::from_bytes(path).as_ref()).is_stdout())
}

/// Says how the job has ended, and returns the status.
fn report(name: &str, outcome: Result<Option<Report>>, shows_stats: bool) -> ExitCode {
    match outcome {
        Ok(None) => ExitCode::SUCCESS,
        Ok(Some(report)) => {
            report
                .warnings
                .iter()
                .for_each(|warning| say(&format!("{name}: warning: {warning}\n")));
            let bad = report.stats.bad_lines();
            if bad > 0 {
                say(&format!("{name}: skipped {}\n", show::counted(bad, "bad line")));
            }
            let unfinished = report.stats.get(Counter::UnfinishedLines);
            if unfinished > 0 {
                let lines = show::counted(unfinished, "last line");
                say(&format!("{name}: left out {lines} still being written\n"));
            }
            if shows_stats {
                say(&format!("{name}: {}", report.text()));
            }
            ExitCode::SUCCESS
        }
        Err(Error::CheckFailed(message)) => {
            say(&format!("{name}: {message}\n"));
            NEGATIVE.into()
        }
        Err(Error::OutputClosed) => process::end_by_sigpipe(),
        Err(error) => {
            report_failure(name, &error.to_string());
            FAILURE.into()
        }
    }
}

fn report_failure(name: &str, message: &str) {
    let message = format!("{name}: {message}\n");
    say(&message);
    process::abort_stdout(&message);
}

pub fn say(text: &str) {
    mrtools_io::say(text.as_bytes());
}
