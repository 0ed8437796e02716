//! Counts the distinct values of one `UniqValueCount` or `ValueHistogram` key, however many.

use std::collections::BTreeMap;

use mrtools_io::Resources;
use mrtools_record::{Result, Text};
use mrtools_sort::{LocalSorter, Record};

/// The approximate memory overhead of a map entry, excluding the item's bytes.
const ENTRY_BYTES: usize = 96;

/// A count for each distinct item, which spills to an external sort when it outgrows its memory.
/// Counts wrap on overflow, as in Java.
pub struct Histogram<'a> {
    resources: &'a Resources,
    counts: BTreeMap<Vec<u8>, i64>,
    bytes: usize,
    spilled: Option<LocalSorter<'a>>,
}

impl<'a> Histogram<'a> {
    pub fn new(resources: &'a Resources) -> Histogram<'a> {
        Histogram { resources, counts: BTreeMap::new(), bytes: 0, spilled: None }
    }

    pub fn add(&mut self, item: &[u8], count: i64) -> Result<()> {
        let total = self.counts.entry(item.into()).or_insert_with(|| {
            self.bytes += item.len() + ENTRY_BYTES;
            0
        });
        *total = total.wrapping_add(count);
        if self.bytes > self.resources.budget.memory / 8 { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let resources = self.resources;
        let mut item = Text::default();
        let sorter = self
            .spilled
            .get_or_insert_with(|| LocalSorter::new(resources, resources.budget.memory / 4));
        self.bytes = 0;
        std::mem::take(&mut self.counts).into_iter().try_for_each(|(bytes, count)| {
            item.clear();
            item.extend(&bytes);
            let write_count = |rest: &mut Text| rest.extend(&count.to_le_bytes());
            sorter.load(|loader| loader.build(item.padded(), write_count))
        })
    }

    /// Calls `visit` with each item and its count, in byte order of the items.
    pub fn for_each(
        mut self,
        mut visit: impl FnMut(&[u8], i64) -> Result<()> + Send,
    ) -> Result<()> {
        if self.spilled.is_some() {
            self.spill()?;
        }
        let Some(sorter) = self.spilled else {
            return self.counts.iter().try_for_each(|(item, &count)| visit(item, count));
        };
        let count = |record: Record<'_>| record.payload().load_u64(0) as i64;
        sorter.fold_by_key(|total: i64, record| total.wrapping_add(count(record)), visit)
    }
}
