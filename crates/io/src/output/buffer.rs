//! One thread's unwritten output.

use mrtools_record::{Result, Text};

use crate::{Budget, Discard, Sink};

/// A buffer in front of a [`Sink`]. Unlike a `BufWriter`, it writes only when its owner says so,
/// which keeps each write to whole records.
pub struct OutputBuffer<'a> {
    /// The unwritten output. Callers append to it.
    pub text: Text,
    /// The length at which the text counts as full.
    limit: usize,
    sink: &'a dyn Sink,
}

impl<'a> OutputBuffer<'a> {
    /// Creates an empty buffer. Its owner must call [`OutputBuffer::flush`] at the end.
    pub fn new(sink: &'a dyn Sink, budget: &Budget) -> OutputBuffer<'a> {
        OutputBuffer::reusing(Text::default(), sink, budget)
    }

    /// As [`OutputBuffer::new`], in the memory of the empty `text`.
    pub(super) fn reusing(text: Text, sink: &'a dyn Sink, budget: &Budget) -> OutputBuffer<'a> {
        OutputBuffer { text, limit: 2 * budget.buffer_size(), sink }
    }

    /// Creates a buffer that is never full, for output that the caller takes from `text`.
    pub fn in_memory() -> OutputBuffer<'static> {
        OutputBuffer { text: Text::default(), limit: usize::MAX, sink: &Discard }
    }

    /// Writes the text to the sink.
    pub fn flush(&mut self) -> Result<()> {
        self.sink.write(&self.text)?;
        self.text.clear();
        Ok(())
    }

    /// Whether the text has outgrown its share of memory.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.text.len() > self.limit
    }

    /// Flushes if it is full.
    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.is_full() { self.flush() } else { Ok(()) }
    }
}
