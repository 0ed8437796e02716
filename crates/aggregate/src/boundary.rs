//! Groups records in parallel when a key's records may be spread over consecutive chunks.
//!
//! Only a chunk's first and last keys can have records in other chunks. So each thread first groups
//! the records after its chunk's first key, in parallel with the others. Then, in chunk order, it
//! adds the first key's records to the group that the previous chunk left open, and leaves its own
//! last group open for the next chunk.

use std::mem::swap;

use mrtools_io::{OutputBuffer, Resources};
use mrtools_record::Result;
use parking_lot::Mutex;

use crate::grouper::{Grouper, OpenGroup, finish_rows};
use crate::plan::ReducePlan;
use crate::row::RowOutput;

/// The group that is open at the boundary between one chunk and the next.
pub struct BoundaryGroup<'a> {
    open: Mutex<OpenGroup<'a>>,
    is_traced: bool,
    resources: &'a Resources,
}

impl<'a> BoundaryGroup<'a> {
    pub fn new(plan: &'a ReducePlan, resources: &'a Resources) -> BoundaryGroup<'a> {
        let open = Mutex::new(OpenGroup::new(plan, resources));
        BoundaryGroup { open, is_traced: plan.trace, resources }
    }

    /// Groups a chunk's `records`. `out` must be the buffer of that chunk of an ordered output.
    /// `add` gives one record to the grouper.
    #[inline]
    pub fn group_chunk<'k, R: Copy>(
        &self,
        grouper: &mut Grouper<'a>,
        records: impl Iterator<Item = R> + Clone,
        key_of: impl Fn(R) -> &'k [u8],
        mut add: impl FnMut(&mut Grouper<'a>, R, &mut OutputBuffer<'_>) -> Result<()>,
        out: &mut OutputBuffer<'_>,
    ) -> Result<()> {
        let Some(first_key) = records.clone().next().map(&key_of) else { return Ok(()) };
        // A trace must be printed in order, so with `--trace` the whole chunk waits for the others.
        let is_head = |&record: &R| self.is_traced || key_of(record) == first_key;
        let head_len = records.clone().take_while(is_head).count();

        let mut later = OutputBuffer::in_memory();
        let rest =
            records.clone().skip(head_len).try_for_each(|record| add(grouper, record, &mut later));
        let has_rest = grouper.open.key.get().is_some();

        // Flushing waits for the earlier chunks.
        out.flush()?;
        let mut open = self.open.lock();
        swap(&mut grouper.open, &mut open);
        // An error at the start of the chunk is reported before a later one.
        records.take(head_len).try_for_each(|record| add(grouper, record, out)).and(rest)?;
        if has_rest {
            grouper.close(out)?;
        } else {
            swap(&mut grouper.open, &mut open);
        }
        drop(open);
        out.text.extend(&later.text);
        Ok(())
    }

    /// Writes the last group's row, and ends the rows. Returns the number of groups.
    pub fn finish(&self, groupers: &mut [&mut Grouper<'a>], rows: &dyn RowOutput) -> Result<u64> {
        let mut out = OutputBuffer::new(rows, &self.resources.budget);
        swap(&mut groupers[0].open, &mut self.open.lock());
        groupers[0].close(&mut out)?;
        out.flush()?;
        finish_rows(groupers, rows, &self.resources.budget)
    }
}
