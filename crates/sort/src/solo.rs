//! A sorter with one loader, for work inside a stage that may outgrow memory.

use mrtools_io::{Discard, Part, Resources, Sink};
use mrtools_record::Result;

use crate::{Consumer, Loader, Record, Sorter};

/// Takes records from one thread, and spills by itself.
pub struct SoloSorter<'a> {
    sorter: Sorter<'a>,
    loader: Loader,
}

impl<'a> SoloSorter<'a> {
    /// A sorter that holds `capacity` bytes in memory.
    pub fn new(resources: &'a Resources, capacity: usize) -> SoloSorter<'a> {
        // Less would make a run of every few records.
        let sorter = Sorter::new(resources, capacity.max(4 << 10));
        SoloSorter { loader: Loader::new(&sorter), sorter }
    }

    /// Lets `load` add a few records.
    #[inline]
    pub fn load(&mut self, load: impl FnOnce(&mut Loader) -> Result<()>) -> Result<()> {
        load(&mut self.loader)?;
        if self.sorter.is_full() { self.sorter.spill(&mut [&mut self.loader]) } else { Ok(()) }
    }

    /// Passes the records to `consumer` in key order, and returns how many had to be spilled.
    pub fn drain(mut self, consumer: &mut impl Consumer, sink: &dyn Sink) -> Result<u64> {
        self.sorter.drain(&mut [&mut self.loader], std::slice::from_mut(consumer), sink)?;
        Ok(self.sorter.spilled_records())
    }

    /// Visits the records in key order.
    pub fn for_each(self, visit: impl FnMut(Record<'_>) -> Result<()> + Send) -> Result<()> {
        self.drain(&mut Visitor(visit), &Discard).map(drop)
    }
}

struct Visitor<F>(F);

impl<F: FnMut(Record<'_>) -> Result<()> + Send> Consumer for Visitor<F> {
    #[inline]
    fn take(&mut self, record: Record<'_>, _: &mut Part<'_>) -> Result<()> {
        (self.0)(record)
    }
}
