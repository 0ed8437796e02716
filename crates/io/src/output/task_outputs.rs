//! Collects the output of concurrent tasks that may fail. Unlike a chunk of
//! [`super::OrderedOutput`], a task never waits for earlier ones: output that cannot be delivered
//! yet goes to a spool.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrtools_record::{Result, Text};
use parking_lot::{Mutex, MutexGuard};

use crate::{Resources, Sink, Spool, SpoolStore};

/// Delivers each task's output to a callback, with the task's number, and never splits a write.
/// Every task from 0 up must be finished.
pub struct TaskOutputs<'a> {
    deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
    keeps_order: bool,
    spool_store: Arc<SpoolStore<'a>>,
    queue: Mutex<TaskQueue<'a>>,
}

/// The state for delivering in task order.
#[derive(Default)]
struct TaskQueue<'a> {
    /// The number of the task that may deliver now.
    turn: usize,
    /// Tasks that finished early. The thread that delivers the preceding task delivers them too.
    parked: BTreeMap<usize, Spool<'a>>,
}

/// The output of one attempt at a task. Dropping it discards anything not yet delivered.
pub struct AttemptOutput<'t, 'a> {
    task_outputs: &'t TaskOutputs<'a>,
    task: usize,
    is_final: bool,
    held: Mutex<Spool<'a>>,
}

impl<'a> TaskOutputs<'a> {
    /// Creates the collector. Unless `keeps_order`, several tasks may call `deliver` at once.
    pub fn new(
        deliver: &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync),
        keeps_order: bool,
        resources: &'a Resources,
    ) -> TaskOutputs<'a> {
        let spool_store = SpoolStore::new(resources, resources.budget.memory / 8);
        TaskOutputs { deliver, keeps_order, spool_store, queue: Mutex::default() }
    }

    /// Starts an attempt. If `is_final`, its failure fails the job, so its output may be delivered
    /// before it finishes.
    pub fn attempt_output(&self, task: usize, is_final: bool) -> AttemptOutput<'_, 'a> {
        AttemptOutput {
            task_outputs: self,
            task,
            is_final,
            held: Mutex::new(self.spool_store.spool()),
        }
    }

    /// Delivers the contents of `spool` and clears it.
    fn empty(&self, task: usize, spool: &mut Spool<'_>) -> Result<()> {
        if spool.size() > 0 {
            spool.replay(|bytes| (self.deliver)(task, bytes))?;
            spool.clear();
        }
        Ok(())
    }
}

impl AttemptOutput<'_, '_> {
    /// Delivers the remaining output, or queues it until the earlier tasks have finished.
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
