//! The output of tasks that run at once and may fail. Unlike the parts of [`super::Ordered`], a
//! task never waits for its turn: what it cannot pass on yet goes to a spool.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrtools_record::{Result, Text};
use parking_lot::{Mutex, MutexGuard};

use super::Sink;
use crate::{Resources, Shelf, Spool};

/// Passes on what tasks write, uncut, with the task's number. Every number from 0 must be finished.
pub struct Turns<'a> {
    deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
    keeps_order: bool,
    shelf: Arc<Shelf<'a>>,
    queue: Mutex<Queue<'a>>,
}

#[derive(Default)]
struct Queue<'a> {
    turn: usize,
    /// Tasks that were finished early. Whoever has the turn before them delivers them.
    parked: BTreeMap<usize, Spool<'a>>,
}

/// The output of one attempt at a task. Dropping it discards what has not been passed on.
pub struct Draft<'t, 'a> {
    turns: &'t Turns<'a>,
    task: usize,
    is_final: bool,
    held: Mutex<Spool<'a>>,
}

impl<'a> Turns<'a> {
    /// Unless it `keeps_order`, several tasks may be in `deliver` at once.
    pub fn new(
        deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
        keeps_order: bool,
        resources: &'a Resources,
    ) -> Turns<'a> {
        let shelf = Shelf::new(resources, resources.budget / 8);
        Turns { deliver, keeps_order, shelf, queue: Mutex::default() }
    }

    /// Starts an attempt. If it `is_final`, its failure is the job's, so nothing is held back.
    pub fn draft(&self, task: usize, is_final: bool) -> Draft<'_, 'a> {
        Draft { turns: self, task, is_final, held: Mutex::new(self.shelf.spool()) }
    }

    fn empty(&self, task: usize, spool: &mut Spool<'_>) -> Result<()> {
        if spool.size() > 0 {
            spool.replay(|bytes| (self.deliver)(task, bytes))?;
            spool.clear();
        }
        Ok(())
    }
}

impl Draft<'_, '_> {
    /// Passes on the rest, or leaves it to be passed on in its turn.
    pub fn finish(self) -> Result<()> {
        let (turns, mut task, mut spool) = (self.turns, self.task, self.held.into_inner());
        if !turns.keeps_order {
            return turns.empty(task, &mut spool);
        }
        let mut queue = turns.queue.lock();
        if queue.turn != task {
            spool.spill()?;
            spool.text = Text::default();
            queue.parked.insert(task, spool);
            return Ok(());
        }
        loop {
            MutexGuard::unlocked(&mut queue, || turns.empty(task, &mut spool))?;
            task += 1;
            queue.turn = task;
            let Some(next) = queue.parked.remove(&task) else { return Ok(()) };
            spool = next;
        }
    }
}

impl Sink for Draft<'_, '_> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let (turns, mut held) = (self.turns, self.held.lock());
        if !self.is_final || (turns.keeps_order && turns.queue.lock().turn != self.task) {
            return held.push(bytes);
        }
        turns.empty(self.task, &mut held)?;
        (turns.deliver)(self.task, bytes)
    }
}
