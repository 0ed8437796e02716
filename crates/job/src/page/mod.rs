//! `--report`: an HTML page about the job, rewritten while it runs and once more when it ends.

mod render;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use mrtools_io::process::OnSignal;
use mrtools_io::threads::both;
use mrtools_io::{Destination, Output, ProgressForm, Sink};
use mrtools_record::Result;

use crate::{JobStatus, Report};
use render::{Status, render};

const REFRESH: Duration = Duration::from_secs(1);

/// Runs `work` while refreshing the page, then publishes the final page. `work` is given the page's
/// `Output`, as one of the job's outputs.
pub fn with_report_page(
    destination: &Destination,
    job_status: &Arc<JobStatus>,
    form: ProgressForm,
    work: impl FnOnce(&Output) -> Result<Report>,
) -> Result<Report> {
    let output = Arc::new(Output::open(destination)?);
    let reduces = form == ProgressForm::Phases { reduces: true };

    let preview = {
        let output = Arc::clone(&output);
        let job_status = Arc::clone(job_status);
        Arc::new(move |status: Status<'_>| {
            let mut is_last = job_status.page.lock();
            if !*is_last {
                *is_last = matches!(status, Status::Interrupted);
                // Ignore errors here: a failure to write the final page is reported.
                _ = output.preview(render(&job_status, status, reduces).as_bytes());
            }
        })
    };
    let on_signal = OnSignal::new({
        let preview = Arc::clone(&preview);
        move || preview(Status::Interrupted)
    });
    let (running, ended) = channel::<()>();
    let refresh = move || {
        let mut pause = REFRESH / 16;
        preview(Status::Running);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            preview(Status::Running);
            pause = REFRESH.min(2 * pause);
        }
    };
    let ((), mut outcome) = both(refresh, || (work(&output), drop(running)).0)?;
    drop(on_signal);

    let output = Arc::into_inner(output).expect("the others are gone");
    let page = render(job_status, Status::Ended(&outcome), reduces);
    let written = output.write(page.as_bytes()).and_then(|()| output.finish_output()?.publish());
    if let (Ok(report), Err(error)) = (&mut outcome, written) {
        report.warnings.push(error.to_string());
    }

    outcome
}
