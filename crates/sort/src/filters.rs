//! Consumers that pass only some records on to another.

use mrtools_io::OutputBuffer;
use mrtools_record::Result;

use crate::{Consumer, CurrentKey, Record};

/// Forwards only the first N records. It must be the only consumer of its sort.
pub struct First<'a, C> {
    left: usize,
    consumer: &'a mut C,
}

impl<'a, C> First<'a, C> {
    /// Creates a filter that forwards at most `limit` records to `consumer`.
    pub fn new(limit: usize, consumer: &'a mut C) -> First<'a, C> {
        First { left: limit, consumer }
    }
}

impl<C: Consumer> Consumer for First<'_, C> {
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(()) };
        self.left = left;
        self.consumer.take(record, out)
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.consumer.end_range(out)
    }
}

/// Passes on the first record of each key.
#[repr(align(128))]
pub struct Unique<C> {
    previous: CurrentKey,
    consumer: C,
}

impl<C> Unique<C> {
    /// Creates a filter that forwards to `consumer`.
    pub fn new(consumer: C) -> Unique<C> {
        Unique { previous: CurrentKey::default(), consumer }
    }
}

impl<C: Consumer> Consumer for Unique<C> {
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        if self.previous.is(record.key()) {
            return Ok(());
        }
        self.previous.open(record.key());
        self.consumer.take(record, out)
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.consumer.end_range(out)
    }
}
