//! Writes the output of parallel tasks in task order.

use std::collections::BTreeMap;
use std::mem;

use mrtools_record::{Error, Result, Text};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Sink;
use crate::threads::HALT_CHECK;
use crate::{Meter, Resources};

/// A reorder buffer: accepts numbered parts in any order and writes them in sequence. Every part
/// from 0 up must be finished, or later ones are never written.
pub struct Ordered<'a> {
    sink: &'a dyn Sink,
    resources: &'a Resources,
    buffer_size: usize,
    queue: Mutex<PartQueue>,
    /// Notified when the next part may write.
    turned: Condvar,
    meter: Option<&'a Meter>,
}

/// The shared state of an [`Ordered`].
#[derive(Default)]
struct PartQueue {
    /// The number of the part that may write now.
    turn: u64,
    /// Parts that finished early. The thread that writes the preceding part writes them too.
    parked: BTreeMap<u64, Text>,
    parked_bytes: usize,
    /// Empty buffers for reuse.
    spare: Vec<Text>,
}

/// One task's output.
pub struct Part<'a> {
    /// The unwritten output. It must hold whole lines whenever it is flushed.
    pub text: Text,
    number: u64,
    /// The length at which the text counts as full.
    limit: usize,
    ordered: &'a Ordered<'a>,
}

impl<'a> Ordered<'a> {
    /// Starts at part 0.
    pub fn new(sink: &'a dyn Sink, resources: &'a Resources) -> Ordered<'a> {
        let buffer_size = resources.buffer_size();
        let (queue, turned) = Default::default();
        Ordered { sink, resources, buffer_size, queue, turned, meter: None }
    }

    /// The same, but each part that is written advances `meter`.
    pub fn metered(self, meter: Option<&'a Meter>) -> Ordered<'a> {
        Ordered { meter, ..self }
    }

    /// Sets the meter's total to the estimated number of parts.
    pub fn expect(&self, parts: u64) {
        self.meter.inspect(|meter| meter.expect(parts));
    }

    /// Starts the part with this number.
    pub fn part(&'a self, number: u64) -> Part<'a> {
        let text = self.queue.lock().spare.pop().unwrap_or_default();
        Part { text, number, limit: 2 * self.buffer_size, ordered: self }
    }

    fn wait(
        &self,
        queue: &mut MutexGuard<'_, PartQueue>,
        until: impl Fn(&PartQueue) -> bool,
    ) -> Result<()> {
        while !until(queue) {
            if self.resources.is_halted() {
                return Err(Error::Cancelled);
            }
            self.turned.wait_for(queue, HALT_CHECK);
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    /// Returns a scratch part with no size limit, for text that the caller appends to this part
    /// later. Do not call `finish` on it.
    pub fn held_back(&self) -> Part<'a> {
        Part { text: Text::default(), limit: usize::MAX, ..*self }
    }

    /// Waits until all earlier parts are written.
    pub fn wait_for_turn(&self) -> Result<()> {
        self.ordered.wait(&mut self.ordered.queue.lock(), |queue| queue.turn == self.number)
    }

    /// Waits until all earlier parts are written, then writes the buffered text.
    pub fn flush(&mut self) -> Result<()> {
        self.wait_for_turn()?;
        self.ordered.sink.write(&self.text)?;
        self.text.clear();
        Ok(())
    }

    /// Flushes if the part has outgrown its share of memory.
    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.text.len() > self.limit { self.flush() } else { Ok(()) }
    }

    /// Writes the remaining text, or queues it if earlier parts are unfinished. Blocks while the
    /// queue is full.
    pub fn finish(mut self) -> Result<()> {
        let ordered = self.ordered;
        let room = 2 * ordered.resources.threads * ordered.buffer_size;
        let size = self.text.padded().len();
        let mut queue = ordered.queue.lock();
        ordered.wait(&mut queue, |queue| {
            queue.turn == self.number || queue.parked_bytes + size <= room
        })?;
        if queue.turn != self.number {
            queue.parked_bytes += size;
            queue.parked.insert(self.number, self.text);
            return Ok(());
        }
        let mut text = mem::take(&mut self.text);
        loop {
            MutexGuard::unlocked(&mut queue, || ordered.sink.write(&text))?;
            text.clear_and_shrink(2 * ordered.buffer_size);
            if queue.spare.len() < 4 * ordered.resources.threads {
                queue.spare.push(text);
            }
            queue.turn += 1;
            ordered.meter.inspect(|meter| meter.advance(1));
            ordered.turned.notify_all();
            let turn = queue.turn;
            let Some(next) = queue.parked.remove(&turn) else { return Ok(()) };
            queue.parked_bytes -= next.padded().len();
            text = next;
        }
    }
}
