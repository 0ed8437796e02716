//! The distinct texts of one key, and how often each occurs.

use std::cmp::Ordering;

use mrtools_io::Resources;
use mrtools_record::{Result, Span, Text, load_u64};
use mrtools_sort::SoloSorter;

/// Beyond this, the sorter is faster than a plain sort.
const PLAIN_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
struct Entry {
    /// The text's first bytes, which decide most comparisons.
    start: u64,
    text: Span,
    count: u64,
}

pub struct Tally<'a> {
    resources: &'a Resources,
    memory: usize,
    texts: Text,
    entries: Vec<Entry>,
    sorter: Option<SoloSorter<'a>>,
}

impl<'a> Tally<'a> {
    pub fn new(resources: &'a Resources, memory: usize) -> Tally<'a> {
        Tally { resources, memory, texts: Text::default(), entries: Vec::new(), sorter: None }
    }

    pub fn bytes(&self) -> usize {
        self.texts.len() + size_of_val(&*self.entries)
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], count: u64) {
        let span = self.texts.build(|texts| texts.extend(text));
        self.entries.push(Entry { start: 0, text: span, count });
    }

    /// Sorts the entries and adds up those of equal texts.
    fn merge_entries(&mut self) {
        let texts = &self.texts;
        for entry in &mut self.entries {
            let unused = u64::MAX.checked_shr(8 * entry.text.len().min(8) as u32).unwrap_or(0);
            entry.start =
                load_u64(texts.padded(), entry.text.start as usize).swap_bytes() & !unused;
        }
        let order = |a: &Entry, b: &Entry| {
            a.start.cmp(&b.start).then_with(|| texts[a.text].cmp(&texts[b.text]))
        };
        self.entries.sort_unstable_by(order);
        self.entries.dedup_by(|next, entry| {
            let is_same = order(entry, next) == Ordering::Equal;
            entry.count = entry.count.saturating_add(if is_same { next.count } else { 0 });
            is_same
        });
    }

    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.bytes() > PLAIN_BYTES.min(self.memory / 4) { self.make_room() } else { Ok(()) }
    }

    #[cold]
    fn make_room(&mut self) -> Result<()> {
        if self.sorter.is_none() {
            let before = self.bytes();
            self.merge_entries();
            let all = std::mem::take(&mut self.texts);
            for entry in &mut self.entries {
                entry.text = self.texts.build(|texts| texts.extend_from(&all, entry.text));
            }
            if self.bytes() < before / 2 {
                return Ok(());
            }
        }
        let sorter =
            self.sorter.get_or_insert_with(|| SoloSorter::new(self.resources, self.memory / 2));
        for Entry { text, count, .. } in self.entries.drain(..) {
            let count = &count.to_le_bytes()[..if count == 1 { 0 } else { 8 }];
            let bytes = &self.texts.padded()[text.start as usize..];
            sorter.load(|loader| loader.build(bytes, text.len(), |rest| rest.extend(count)))?;
        }
        self.texts.clear();
        Ok(())
    }

    /// Visits the distinct texts in order, and empties the tally.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], u64) -> Result<()> + Send) -> Result<()> {
        if self.sorter.is_some() {
            self.make_room()?;
        }
        let Some(sorter) = self.sorter.take() else {
            self.merge_entries();
            self.entries
                .drain(..)
                .try_for_each(|entry| visit(&self.texts[entry.text], entry.count))?;
            self.texts.clear();
            return Ok(());
        };
        let (mut open, mut total) = (mrtools_sort::OpenKey::default(), 0_u64);
        sorter.for_each(|record| {
            let (padded, len) = (record.padded(), record.key_len());
            if !open.is(padded, len) {
                open.get().map_or(Ok(()), |text| visit(text, std::mem::take(&mut total)))?;
                open.open(padded, len);
            }
            total =
                total.saturating_add(if record.len() == len { 1 } else { load_u64(padded, len) });
            Ok(())
        })?;
        open.get().map_or(Ok(()), |text| visit(text, total))
    }
}
