//! Flags, help and exit statuses. Each command's flags resolve to a [`Job`].

mod commands;
mod common;
mod map;
mod programs;
mod reduce;
mod streaming;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use clap::Parser;
use itertools::Itertools;
use mrtools_io::process;
use mrtools_job::{Job, Report};
use mrtools_record::{Error, Result, show};

pub use commands::{Combine, Join, Map, Reduce, Run, Sort, Split};
use common::Common;
pub use streaming::{STREAMING_NOTES, STREAMING_USAGE, streaming_main};

#[global_allocator]
static ALLOCATOR: mrtools_io::PaddedAllocator = mrtools_io::PaddedAllocator;

/// The status of a check that says no.
const NEGATIVE: u8 = 1;

/// The status of any failure.
const FAILURE: u8 = 2;

/// A command's flags.
pub trait Command: Parser {
    /// The job that they describe.
    fn job(&self) -> Result<Job>;

    /// Does what they ask, as the command of this name. There is no report if that is not a job.
    fn run(&self, name: &str) -> Result<Option<Report>> {
        self.job()?.run(name).map(Some)
    }

    /// The flags that all commands share.
    fn common(&self) -> &Common;

    /// Whether the result goes to a directory.
    fn has_output_dir(&self) -> bool {
        false
    }
}

/// Has a panic clear up, and end the process with `status`.
fn prepare(name: &'static str, status: u8) {
    process::prepare(name, status);
    std::panic::set_hook(Box::new(move |panic| {
        report_failure(name, &format!("internal error, please report it: {panic}"));
        process::clear_up();
        std::process::exit(status.into());
    }));
}

/// Parses the arguments, runs the job and reports.
pub fn main<C: Command>(name: &'static str) -> ExitCode {
    prepare(name, FAILURE);

    let flags = match C::try_parse() {
        Ok(flags) => flags,
        Err(error) => {
            _ = error.print();
            if !error.use_stderr() {
                return ExitCode::SUCCESS;
            }
            if !std::env::args_os()
                .skip(1)
                .chain([OsString::new()])
                .tuple_windows()
                .any(names_output)
            {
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
            if report.bad_lines() > 0 {
                say(&format!(
                    "{name}: skipped {}\n",
                    show::counted(report.bad_lines(), "bad line")
                ));
            }
            if report.unfinished_lines() > 0 {
                let lines = show::counted(report.unfinished_lines(), "last line");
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

fn say(text: &str) {
    mrtools_io::say(text.as_bytes());
}
