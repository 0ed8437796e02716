//! Runs two steps of a job concurrently, connected by a pipe.

use std::fs::File;
use std::os::fd::OwnedFd;

use mrtools_record::{Context, Result};

use crate::threads::{both, first_cause};
use crate::{Input, Output, Resources, Sink};

/// Runs `produce` and `consume` concurrently. `consume` reads the output of `produce` as an input
/// called `name`. If either fails, so does the other, and the original error is returned.
pub fn through_pipe<A: Send, B>(
    resources: &Resources,
    name: &str,
    produce: impl FnOnce(&dyn Sink, &Resources) -> Result<A> + Send,
    consume: impl FnOnce(Input, &Resources) -> Result<B>,
) -> Result<(A, B)> {
    let (reading, writing) = std::io::pipe().context(|| "cannot make a pipe")?;
    let [reading, writing] = [OwnedFd::from(reading), writing.into()].map(File::from);
    let output = Output::of_file(writing, name.into(), None)?;
    let [upstream, downstream] =
        &[0.25, 0.75].map(|share| resources.share(share, resources.budget.threads));
    let (produced, consumed) = both(
        move || {
            // Cancel before closing the pipe, so that the reader knows its input is incomplete.
            produce(&output, upstream).inspect_err(|_| downstream.cancellation.cancel())
        },
        || {
            consume(Input::of_pipe(name, reading), downstream)
                .inspect_err(|_| resources.cancellation.cancel())
        },
    )?;
    first_cause(produced, consumed)
}
