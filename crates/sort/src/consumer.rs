//! The interface of whatever receives a sort's result.

use mrtools_io::OutputBuffer;
use mrtools_record::Result;

use crate::Record;

/// Receives sorted records, one range of keys at a time. What the consumers of all threads put into
/// `out` is written in key order.
pub trait Consumer: Send {
    /// Takes the next record of the range.
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()>;

    /// Called at the end of each range, which also ends the range's last key.
    fn end_range(&mut self, _out: &mut OutputBuffer<'_>) -> Result<()> {
        Ok(())
    }
}

/// Lets the rarer sorts share one copy of the sorter's code, at the cost of a call per record.
impl Consumer for &mut (dyn Consumer + '_) {
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        (**self).take(record, out)
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        (**self).end_range(out)
    }
}
