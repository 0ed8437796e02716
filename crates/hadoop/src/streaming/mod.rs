//! `mr-streaming`: runs a Hadoop Streaming command line locally, with Hadoop's semantics.

mod aggregate;
mod command;
mod conf;
mod environment;
mod fields;
mod histogram;
mod inputs;
mod java;
mod keying;
mod mismatch;
mod options;
mod reading;
mod run;
mod selection;
mod shipping;
mod simulation;
mod spec;
mod step;
mod support;
mod syntax;

use std::ffi::OsString;

use mrtools_job::Report;
use mrtools_record::Error;

use options::Options;
pub use options::{OPTIONS, OptionSpec};
pub use simulation::run_without_programs;
use spec::StreamingSpec;

/// Hadoop's exit status for an invalid command line or a failed job.
pub const FAILED: u8 = 1;

/// Hadoop's exit status for a job that could not be launched.
const NOT_LAUNCHED: u8 = 5;

/// Runs the job that `arguments` describe. `command` is the command name used in messages. Returns
/// `None` if the arguments ask for help, and pairs an error with Hadoop's exit status.
pub fn run(command: &str, arguments: &[OsString]) -> Result<Option<Report>, (u8, Error)> {
    let options = Options::parse(arguments).map_err(|error| (FAILED, error))?;
    if options.has("help") || options.has("info") {
        return Ok(None);
    }
    let mut spec = StreamingSpec::new(&options).map_err(|error| (FAILED, error))?;
    let mut status = NOT_LAUNCHED;
    let report = spec.setup().and_then(|setup| {
        setup.run(command, &[], |context| {
            let splits = inputs::splits(&spec)?;
            status = FAILED;
            context.with_progress(&[], |_| run::run(&mut spec, &splits, context))
        })
    });
    report.map(Some).map_err(|error| (status, error))
}
