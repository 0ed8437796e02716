//! Runs work in parallel on scoped threads.

use std::thread;

use mrtools_record::{Context, Error, Result};
use parking_lot::Mutex;

use crate::Resources;

/// An error and its position: (input index, block number), or (0, task number). The earliest error
/// is reported, so that the message does not depend on thread timing.
pub(crate) type Failure = ((usize, u64), Error);

/// Calls `work` with each worker on its own thread, the first on the calling thread. The work must
/// come from a shared queue, since a worker whose thread cannot be spawned is skipped.
pub(crate) fn run_workers<W: Send>(
    resources: &Resources,
    workers: &mut [W],
    work: impl Fn(&mut W) -> Result<(), Failure> + Sync,
) -> Result<()> {
    let workers = Vec::from_iter(workers.iter_mut().map(Mutex::new));
    run_numbered(resources, workers.len(), &|number| work(&mut workers[number].lock()))
}

/// Calls `work` with each number below `count` on its own thread. It is not generic, so that a
/// command holds only one copy of the code that starts threads.
fn run_numbered(
    resources: &Resources,
    count: usize,
    work: &(dyn Fn(usize) -> Result<(), Failure> + Sync),
) -> Result<()> {
    let failures = Mutex::new(Vec::new());
    let run = &|number| {
        if let Err(failure) = work(number) {
            resources.cancellation.cancel();
            failures.lock().push(failure);
        }
    };
    if count > 0 {
        thread::scope(|scope| {
            for number in 1..count {
                _ = thread::Builder::new().spawn_scoped(scope, move || run(number));
            }
            run(0);
        });
    }
    let failures = failures.into_inner().into_iter();
    let earliest =
        failures.min_by_key(|(place, error)| (matches!(error, Error::Cancelled), *place));
    earliest.map_or(Ok(()), |(_, error)| Err(error))
}

/// Hands out `tasks` in order to whichever worker is free. `work` also gets the task's number.
pub fn share<W: Send, T>(
    resources: &Resources,
    workers: &mut [W],
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut W, u64, T) -> Result<()> + Sync,
) -> Result<()> {
    let useful = tasks.size_hint().1.unwrap_or(usize::MAX).min(workers.len());
    let tasks = Mutex::new(tasks.zip(0..));
    run_workers(resources, &mut workers[..useful], |worker| {
        loop {
            if resources.cancellation.is_cancelled() {
                return Err(((0, 0), Error::Cancelled));
            }
            let Some((task, number)) = tasks.lock().next() else { return Ok(()) };
            work(worker, number, task).map_err(|error| ((0, number), error))?;
        }
    })
}

/// Calls `work` on every item, in parallel.
pub fn for_each<T: Send>(
    resources: &Resources,
    items: &mut [T],
    work: impl Fn(&mut T) -> Result<()> + Sync,
) -> Result<()> {
    share(resources, &mut vec![(); resources.budget.threads], items.iter_mut(), |(), _, item| {
        work(item)
    })
}

/// Runs `spawned` on a new thread while `local` runs on this one.
pub fn both<A: Send, B>(
    spawned: impl FnOnce() -> A + Send,
    local: impl FnOnce() -> B,
) -> Result<(A, B)> {
    let mut of_spawned = None;
    let mut of_local = None;
    run_both(Box::new(|| of_spawned = Some(spawned())), Box::new(|| of_local = Some(local())))?;
    Ok(of_spawned.zip(of_local).expect("both have run"))
}

/// The part of [`both`] that need not be generic.
fn run_both(spawned: Box<dyn FnOnce() + Send + '_>, local: Box<dyn FnOnce() + '_>) -> Result<()> {
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, spawned).context(|| "cannot start a thread")?;
        local();
        Ok(())
    })
}

/// Returns both values, or else the root cause: `Cancelled` and `OutputClosed` rank below the other
/// side's error.
pub fn first_cause<A, B>(one: Result<A>, other: Result<B>) -> Result<(A, B)> {
    match (one, other) {
        (Ok(one), Ok(other)) => Ok((one, other)),
        (Err(Error::Cancelled | Error::OutputClosed), Err(error))
            if !matches!(error, Error::Cancelled) =>
        {
            Err(error)
        }
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}
