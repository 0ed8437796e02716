//! The output of tasks that run at once and may fail. Unlike the parts of [`super::Ordered`], a
//! task never waits for its turn: what it cannot pass on yet goes to a spool.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrtools_record::{Result, Text};
use parking_lot::{Mutex, MutexGuard};

use super::Sink;
use crate::{Resources, Spool, SpoolStore};

/// Passes on what tasks write, uncut, with the task's number. Every number from 0 must be finished.
pub struct TaskOutputs<'a> {
    deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
    keeps_order: bool,
    spool_store: Arc<SpoolStore<'a>>,
    queue: Mutex<TaskQueue<'a>>,
}

#[derive(Default)]
struct TaskQueue<'a> {
    turn: usize,
    /// Tasks that were finished early. Whoever has the turn before them delivers them.
    parked: BTreeMap<usize, Spool<'a>>,
}

/// The output of one attempt at a task. Dropping it discards what has not been passed on.
pub struct AttemptOutput<'t, 'a> {
    task_outputs: &'t TaskOutputs<'a>,
    task: usize,
    is_final: bool,
    held: Mutex<Spool<'a>>,
}

impl<'a> TaskOutputs<'a> {
    /// Unless it `keeps_order`, several tasks may be in `deliver` at once.
    pub fn new(
        deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
        keeps_order: bool,
        resources: &'a Resources,
    ) -> TaskOutputs<'a> {
        let spool_store = SpoolStore::new(resources, resources.budget / 8);
        TaskOutputs { deliver, keeps_order, spool_store, queue: Mutex::default() }
    }

    /// Starts an attempt. If it `is_final`, its failure is the job's, so nothing is held back.
    pub fn attempt_output(&self, task: usize, is_final: bool) -> AttemptOutput<'_, 'a> {
        AttemptOutput {
            task_outputs: self,
            task,
            is_final,
            held: Mutex::new(self.spool_store.spool()),
        }
    }

    fn empty(&self, task: usize, spool: &mut Spool<'_>) -> Result<()> {
        if spool.size() > 0 {
            spool.replay(|bytes| (self.deliver)(task, bytes))?;
            spool.clear();
        }
        Ok(())
    }
}

impl AttemptOutput<'_, '_> {
    /// Passes on the rest, or leaves it to be passed on in its turn.
    pub fn finish(self) -> Result<()> {
        let task_outputs = self.task_outputs;
        let mut task = self.task;
        let mut spool = self.held.into_inner();
        if !task_outputs.keeps_order {
            return task_outputs.empty(task, &mut spool);
        }
        let mut queue = task_outputs.queue.lock();
        if queue.turn != task {
            spool.spill()?;
            spool.text = Text::default();
            queue.parked.insert(task, spool);
            return Ok(());
        }
        loop {
            MutexGuard::unlocked(&mut queue, || task_outputs.empty(task, &mut spool))?;
            task += 1;
            queue.turn = task;
            let Some(next) = queue.parked.remove(&task) else { return Ok(()) };
            spool = next;
        }
    }
}

impl Sink for AttemptOutput<'_, '_> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let task_outputs = self.task_outputs;
        let mut held = self.held.lock();
        if !self.is_final
            || (task_outputs.keeps_order && task_outputs.queue.lock().turn != self.task)
        {
            return held.push(bytes);
        }
        task_outputs.empty(self.task, &mut held)?;
        (task_outputs.deliver)(self.task, bytes)
    }
}
