//! Writes lines to the parts that they belong to, in large batches.
//!
//! The thread that prints a line also finds its part, and wraps it in a *frame*: the part's number
//! and the line's length, four bytes each, and then the line.

use mrtools_io::{Resources, Sink, threads};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

/// Bytes per thread that are gathered before they are written. It is large because each write
/// reopens a part file.
const BATCH_BYTES: usize = 4 << 20;

/// A frame at the end of a text, to which bytes can still be appended.
pub struct OpenFrame {
    length_at: usize,
}

impl OpenFrame {
    /// Starts a frame for `part`.
    #[inline]
    pub fn new(part: usize, text: &mut Text) -> OpenFrame {
        text.extend(&(part as u64).to_le_bytes());
        OpenFrame { length_at: text.len() - size_of::<u32>() }
    }

    /// Ends the frame at the end of `text`.
    #[inline]
    pub fn close(&self, text: &mut Text) {
        text.set_length_at(self.length_at);
    }
}

type AppendToPart<'a> = Box<dyn Fn(usize, &[u8]) -> Result<()> + Sync + 'a>;

/// A sink for whole frames, which it sends to their parts in the order in which they arrive.
pub struct PartWriter<'a> {
    write: AppendToPart<'a>,
    resources: &'a Resources,
    batch: Mutex<PartBatch>,
}

struct PartBatch {
    parts: Vec<PartBuffer>,
    /// The unwritten bytes of all parts.
    bytes: usize,
}

#[derive(Clone, Default)]
struct PartBuffer {
    unwritten: Vec<u8>,
    written: u64,
}

impl<'a> PartWriter<'a> {
    /// Starts `parts` parts with `header`. `write` appends bytes to the part with the given number.
    pub fn open(
        parts: usize,
        header: &[u8],
        write: impl Fn(usize, &[u8]) -> Result<()> + Sync + 'a,
        resources: &'a Resources,
    ) -> Result<PartWriter<'a>> {
        (0..parts).try_for_each(|part| write(part, header))?;
        let batch = PartBatch { parts: vec![PartBuffer::default(); parts], bytes: 0 };
        Ok(PartWriter { write: Box::new(write), resources, batch: Mutex::new(batch) })
    }

    /// Writes the rest. Returns each part's size in bytes, without the header.
    pub fn finish(&self) -> Result<Vec<u64>> {
        let batch = &mut *self.batch.lock();
        self.write_batch(batch)?;
        Ok(batch.parts.iter().map(|part| part.written).collect())
    }

    fn write_batch(&self, batch: &mut PartBatch) -> Result<()> {
        batch.bytes = 0;
        let mut workers = self.resources.per_thread(|| ());
        threads::share(self.resources, &mut workers, batch.parts.iter_mut(), |(), number, part| {
            // Free the buffer, since the next batch may go to other parts.
            let lines = std::mem::take(&mut part.unwritten);
            part.written += lines.len() as u64;
            if lines.is_empty() { Ok(()) } else { (self.write)(number as usize, &lines) }
        })
    }
}

impl Sink for PartWriter<'_> {
    fn write(&self, mut frames: &[u8]) -> Result<()> {
        let batch = &mut *self.batch.lock();
        while let Some((head, rest)) = frames.split_first_chunk() {
            let head = u64::from_le_bytes(*head);
            let line;
            (line, frames) = rest.split_at((head >> 32) as usize);
            batch.parts[head as u32 as usize].unwritten.extend_from_slice(line);
            batch.bytes += line.len();
        }
        let budget = &self.resources.budget;
        let most = (BATCH_BYTES * budget.threads).min(budget.memory / 16);
        if batch.bytes >= most { self.write_batch(batch) } else { Ok(()) }
    }
}
