//! `--report`: an HTML page about the job, rewritten while it runs and once more when it ends.

mod render;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use mrtools_io::process::OnSignal;
use mrtools_io::threads::both;
use mrtools_io::{Destination, Output, ProgressForm, Sink};
use mrtools_record::Result;

use crate::report::Report;
use crate::status::JobStatus;
use render::{JobState, render};

const REFRESH: Duration = Duration::from_secs(1);

/// A job's work, which is given the page's `Output` as one of the job's outputs.
type Work<'a> = Box<dyn FnOnce(&Output) -> Result<Report> + 'a>;

/// The page that a job is to write.
#[derive(Clone, Debug)]
pub struct ReportPage {
    pub(crate) destination: Destination,
    /// Called through a pointer, so that only a command that creates a page links its code.
    update: fn(&Destination, &Arc<JobStatus>, ProgressForm, Work<'_>) -> Result<Report>,
}

impl ReportPage {
    /// Returns a page that is written to `destination`.
    pub fn new(destination: Destination) -> ReportPage {
        ReportPage { destination, update }
    }

    /// Runs `work` while refreshing the page, then publishes the final page.
    pub(crate) fn keep_updated(
        &self,
        status: &Arc<JobStatus>,
        form: ProgressForm,
        work: impl FnOnce(&Output) -> Result<Report>,
    ) -> Result<Report> {
        (self.update)(&self.destination, status, form, Box::new(work))
    }
}

fn update(
    destination: &Destination,
    status: &Arc<JobStatus>,
    form: ProgressForm,
    work: Work<'_>,
) -> Result<Report> {
    let output = Arc::new(Output::open(destination)?);
    let reduces = form == ProgressForm::Phases { reduces: true };

    let preview = {
        let output = Arc::clone(&output);
        let status = Arc::clone(status);
        Arc::new(move |state: JobState<'_>| {
            let mut is_last = status.page.lock();
            if !*is_last {
                *is_last = matches!(state, JobState::Interrupted);
                // Ignore errors here: a failure to write the final page is reported.
                _ = output.preview(render(&status, state, reduces).as_bytes());
            }
        })
    };
    let on_signal = OnSignal::new({
        let preview = Arc::clone(&preview);
        move || preview(JobState::Interrupted)
    });
    let (running, ended) = channel::<()>();
    let refresh = move || {
        let mut pause = REFRESH / 16;
        preview(JobState::Running);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            preview(JobState::Running);
            pause = REFRESH.min(2 * pause);
        }
    };
    let run = || {
        let outcome = work(&output);
        drop(running);
        outcome
    };
    let ((), mut outcome) = both(refresh, run)?;
    drop(on_signal);

    let output = Arc::into_inner(output).expect("the others are gone");
    let page = render(status, JobState::Ended(&outcome), reduces);
    let written = output.write(page.as_bytes()).and_then(|()| output.finish()?.publish());
    if let (Ok(report), Err(error)) = (&mut outcome, written) {
        report.warnings.push(error.to_string());
    }

    outcome
}
