//! Writes the output of parallel threads in the order of their input.

use std::collections::BTreeMap;

use mrtools_record::{Error, Result, Text};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::cancellation::POLL_INTERVAL;
use crate::{Meter, OutputBuffer, Resources, Sink};

/// A reorder buffer: accepts numbered chunks in any order and writes them in sequence. Every chunk
/// from 0 up must be produced, or later ones are never written.
pub struct OrderedOutput<'a> {
    sink: &'a dyn Sink,
    resources: &'a Resources,
    queue: Mutex<ChunkQueue>,
    /// Notified whenever a chunk has been written.
    advanced: Condvar,
    meter: Option<&'a Meter>,
}

/// The shared state of an [`OrderedOutput`].
#[derive(Default)]
struct ChunkQueue {
    /// The number of the chunk that may be written now.
    next: u64,
    /// Chunks that finished early. The thread that writes the preceding chunk writes them too.
    waiting: BTreeMap<u64, Text>,
    waiting_bytes: usize,
    /// Empty buffers for reuse.
    spare: Vec<Text>,
}

impl<'a> OrderedOutput<'a> {
    /// Starts at chunk 0.
    pub fn new(sink: &'a dyn Sink, resources: &'a Resources) -> OrderedOutput<'a> {
        let queue = Mutex::default();
        OrderedOutput { sink, resources, queue, advanced: Condvar::new(), meter: None }
    }

    /// The same, but each chunk that is written advances `meter`.
    pub fn metered(self, meter: Option<&'a Meter>) -> OrderedOutput<'a> {
        OrderedOutput { meter, ..self }
    }

    /// Sets the meter's total to the estimated number of chunks.
    pub fn expect(&self, chunks: u64) {
        self.meter.inspect(|meter| meter.expect(chunks));
    }

    /// Writes what `produce` puts into a buffer as the chunk with this number.
    ///
    /// Flushing that buffer waits until all earlier chunks are written. So `produce` can flush
    /// first when it needs something that the previous chunk's producer leaves behind.
    #[inline]
    pub fn write_chunk<T>(
        &self,
        number: u64,
        produce: impl FnOnce(&mut OutputBuffer<'_>) -> Result<T>,
    ) -> Result<T> {
        let sink = |bytes: &[u8]| self.write_in_order(number, bytes);
        let text = self.queue.lock().spare.pop().unwrap_or_default();
        let mut buffer = OutputBuffer::reusing(text, &sink, &self.resources.budget);
        let produced = produce(&mut buffer)?;
        self.finish_chunk(number, buffer.text)?;
        Ok(produced)
    }

    fn write_in_order(&self, number: u64, bytes: &[u8]) -> Result<()> {
        self.wait(&mut self.queue.lock(), |queue| queue.next == number)?;
        if bytes.is_empty() { Ok(()) } else { self.sink.write(bytes) }
    }

    /// Writes the end of a chunk, or queues it if earlier chunks are unfinished. Blocks while the
    /// queue is full.
    fn finish_chunk(&self, number: u64, mut text: Text) -> Result<()> {
        let budget = &self.resources.budget;
        let room = 2 * budget.threads * budget.buffer_size();
        let size = text.capacity();
        let mut queue = self.queue.lock();
        self.wait(&mut queue, |queue| queue.next == number || queue.waiting_bytes + size <= room)?;
        if queue.next != number {
            queue.waiting_bytes += size;
            queue.waiting.insert(number, text);
            return Ok(());
        }
        loop {
            MutexGuard::unlocked(&mut queue, || self.sink.write(&text))?;
            text.clear_and_shrink(2 * budget.buffer_size());
            if queue.spare.len() < 4 * budget.threads {
                queue.spare.push(text);
            }
            queue.next += 1;
            self.meter.inspect(|meter| meter.advance(1));
            self.advanced.notify_all();
            let next = queue.next;
            let Some(finished) = queue.waiting.remove(&next) else { return Ok(()) };
            queue.waiting_bytes -= finished.capacity();
            text = finished;
        }
    }

    fn wait(
        &self,
        queue: &mut MutexGuard<'_, ChunkQueue>,
        until: impl Fn(&ChunkQueue) -> bool,
    ) -> Result<()> {
        while !until(queue) {
            if self.resources.cancellation.is_cancelled() {
                return Err(Error::Cancelled);
            }
            self.advanced.wait_for(queue, POLL_INTERVAL);
        }
        Ok(())
    }
}
