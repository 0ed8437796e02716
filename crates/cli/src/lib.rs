//! Flags, help and exit statuses. Each command's flags resolve to a [`Job`].

mod commands;
mod common;
mod map;
mod programs;
mod reduce;
mod streaming;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use mrtools_io::process;
use mrtools_job::{Job, Report};
use mrtools_record::{Error, Result, show};

pub use commands::{Combine, Join, Map, Reduce, Run, Sort, Split};
use common::Common;
pub use streaming::{STREAMING_NOTES, STREAMING_USAGE, streaming_main};

#[global_allocator]
static ALLOCATOR: mrtools_io::Spaced = mrtools_io::Spaced;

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
            process::write_abort_line(io::stdout(), &format!("{name}: wrong usage"));
            return FAILURE.into();
        }
    };
    let outcome = flags.run(name);
    process::give_way_to_signal();
    process::dismiss_keeper();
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
            if flags.common().stats {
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
    process::write_abort_line(io::stdout(), &message);
}

fn say(text: &str) {
    mrtools_io::say(text.as_bytes());
}
