//! What all parts of a running job share.

use std::path::PathBuf;

use mrtools_io::{Exclusions, Input, Output, Progress, ProgressForm, Resources, Sink, list_inputs};
use mrtools_record::{Result, show};

use crate::status::JobStatus;

/// The open outputs, resources and status of a running job.
#[derive(Clone, Copy)]
pub struct JobContext<'a> {
    /// Where the result goes.
    pub output: &'a Output,
    /// Threads, memory and disk.
    pub resources: &'a Resources,
    /// The job's status so far.
    pub status: &'a JobStatus,
    pub(crate) bad_file: Option<&'a Output>,
    /// The outputs besides the result.
    pub(crate) others: &'a [&'a Output],
    pub(crate) progress: ProgressForm,
}

impl<'a> JobContext<'a> {
    /// Returns a copy of this context that uses `resources`.
    pub fn with(&self, resources: &'a Resources) -> JobContext<'a> {
        JobContext { resources, ..*self }
    }

    /// Lists the files that `arguments` name, leaving out the job's own outputs.
    pub fn list_inputs(
        &self,
        arguments: &[PathBuf],
        exclusions: &Exclusions,
    ) -> Result<Vec<Input>> {
        let _same_page = self.status.page.lock();
        let own_files = Vec::from_iter(
            self.others.iter().chain([&self.output]).flat_map(|output| output.own_files()),
        );
        list_inputs(arguments, exclusions, &own_files, self.resources)
    }

    /// Runs `work` while showing a progress line. `work` must write the result to the sink that it
    /// is given.
    pub fn with_progress<T>(&self, inputs: &[Input], work: impl FnOnce(&dyn Sink) -> T) -> T {
        let name = show::visible(self.status.name().as_bytes());
        Progress::around(&name, self.progress, inputs, &self.resources.meters, self.output, work)
    }
}
