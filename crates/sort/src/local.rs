//! A sorter with one loader, for work inside a stage that may outgrow memory.

use std::mem::take;

use mrtools_io::{Discard, OutputBuffer, Resources, Sink};
use mrtools_record::Result;

use crate::{Consumer, CurrentKey, Loader, Record, Sorter};

/// A sorter that is loaded by one thread, and spills automatically when it is full.
pub struct LocalSorter<'a> {
    sorter: Sorter<'a>,
    loader: Loader,
}

impl<'a> LocalSorter<'a> {
    /// Creates a sorter with a memory budget of `capacity` bytes.
    pub fn new(resources: &'a Resources, capacity: usize) -> LocalSorter<'a> {
        // A smaller budget would spill a run every few records.
        let sorter = Sorter::new(resources, capacity.max(4 << 10));
        LocalSorter { loader: sorter.loader(), sorter }
    }

    /// Calls `load` to add a few records, then spills if memory is full.
    #[inline]
    pub fn load(&mut self, load: impl FnOnce(&mut Loader) -> Result<()>) -> Result<()> {
        load(&mut self.loader)?;
        if self.sorter.is_full() { self.sorter.spill(&mut [&mut self.loader]) } else { Ok(()) }
    }

    /// Passes the records to `consumer` in key order, and returns how many had to be spilled.
    pub fn drain(mut self, consumer: &mut dyn Consumer, sink: &dyn Sink) -> Result<u64> {
        self.sorter.drain(&mut [&mut self.loader], &mut [consumer], sink)?;
        Ok(self.sorter.spilled_records())
    }

    /// Folds each key's records with `add`, and calls `visit` with each key and result, in key
    /// order.
    pub fn fold_by_key<T: Default + Send>(
        self,
        add: impl Fn(T, Record<'_>) -> T + Send,
        visit: impl FnMut(&[u8], T) -> Result<()> + Send,
    ) -> Result<()> {
        self.drain(
            &mut Folding { open: CurrentKey::default(), total: T::default(), add, visit },
            &Discard,
        )
        .map(drop)
    }
}

/// The consumer behind [`LocalSorter::fold_by_key`].
struct Folding<T, A, V> {
    open: CurrentKey,
    total: T,
    add: A,
    visit: V,
}

impl<T, A, V> Consumer for Folding<T, A, V>
where
    T: Default + Send,
    A: Fn(T, Record<'_>) -> T + Send,
    V: FnMut(&[u8], T) -> Result<()> + Send,
{
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        if !self.open.is(record.key()) {
            self.end_range(out)?;
            self.open.open(record.key());
        }
        self.total = (self.add)(take(&mut self.total), record);
        Ok(())
    }

    fn end_range(&mut self, _: &mut OutputBuffer<'_>) -> Result<()> {
        if self.open.close() {
            (self.visit)(self.open.text(), take(&mut self.total))
        } else {
            Ok(())
        }
    }
}
