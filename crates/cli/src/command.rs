//! What every command's flags provide.

use clap::Parser;
use mrtools_job::{Job, Report, Stage};
use mrtools_record::Result;

use crate::common::Common;

/// A command's flags.
pub trait Command: Parser {
    /// The inputs and outputs that they describe.
    fn job(&self) -> Result<Job>;

    /// The work that they describe.
    fn stage(&self) -> Result<Box<dyn Stage>>;

    /// Does what they ask, as the command of this name. There is no report if that is not a job.
    fn run(&self, name: &str) -> Result<Option<Report>> {
        self.job()?.run(name, || self.stage()).map(Some)
    }

    /// The flags that all commands share.
    fn common(&self) -> &Common;

    /// Whether the result goes to a directory.
    fn has_output_dir(&self) -> bool {
        false
    }
}
