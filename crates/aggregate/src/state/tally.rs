//! The distinct texts of one key, and how often each occurs.
//!
//! A few texts are simply sorted. More are counted in a hash table, and what outgrows that goes
//! through a sorter, which can use the disk.

use mrtools_io::Resources;
use mrtools_record::{Result, Span, Text, load_u64};
use mrtools_sort::{OpenKey, SoloSorter};

use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

/// At this size, the texts that have arrived are counted.
const WAITING_BYTES: usize = 32 << 10;

/// Emptying a table takes time by its size, so a larger one is not kept for the next key.
const KEPT_TABLE_BYTES: usize = 4 << 20;

pub struct Tally<'a> {
    resources: &'a Resources,
    memory: usize,
    texts: Text,
    waiting: Vec<(Span, u64)>,
    /// Each text's one cell is its count.
    table: Option<Table>,
    sorter: Option<SoloSorter<'a>>,
}

impl<'a> Tally<'a> {
    pub fn new(resources: &'a Resources, memory: usize) -> Tally<'a> {
        Tally {
            resources,
            memory: memory.min(MAX_MEMORY),
            texts: Text::default(),
            waiting: Vec::new(),
            table: None,
            sorter: None,
        }
    }

    /// The memory of the texts that are not yet counted.
    pub fn bytes(&self) -> usize {
        self.texts.len() + size_of_val(&*self.waiting)
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], count: u64) {
        self.waiting.push((self.texts.build(|texts| texts.extend(text)), count));
    }

    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.bytes() > WAITING_BYTES.min(self.memory / 4) {
            self.count_waiting()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn count_waiting(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut table = self
            .table
            .take()
            .map_or_else(|| Table::new(1, waiting.iter().map(|(text, _)| text.len())), Ok)?;
        for batch in waiting.chunks(MAX_BATCH) {
            if !table.make_room(self.memory / 2, usize::MAX, 0)? {
                self.move_to_sorter(&mut table)?;
            }
            let (texts, places) = (
                batch.iter().map(|&(text, _)| text).collect::<Vec<_>>(),
                &mut [0; MAX_BATCH][..batch.len()],
            );
            table.find(&self.texts, &texts, places);
            let cells = table.cells();
            places
                .iter()
                .zip(batch)
                .for_each(|(&place, &(_, count))| cells[place] += u128::from(count));
        }
        self.texts.clear();
        self.table = Some(table);
        Ok(())
    }

    fn move_to_sorter(&mut self, table: &mut Table) -> Result<()> {
        let sorter =
            self.sorter.get_or_insert_with(|| SoloSorter::new(self.resources, self.memory / 4));
        table.drain(|text, len, cells| {
            let count =
                &count_in(cells).to_le_bytes()[..if cells[0] == 1 { 0 } else { size_of::<u64>() }];
            sorter.load(|loader| loader.build(text, len, |rest| rest.extend(count)))
        })
    }

    /// Visits the distinct texts, in order if `must_sort`, and empties the tally.
    pub fn drain(
        &mut self,
        must_sort: bool,
        mut visit: impl FnMut(&[u8], u64) -> Result<()> + Send,
    ) -> Result<()> {
        if self.table.as_ref().is_none_or(|table| table.keys() == 0) {
            return self.drain_waiting(visit);
        }
        self.count_waiting()?;
        let mut table = self.table.take().expect("it has just been filled");
        if must_sort || self.sorter.is_some() {
            self.move_to_sorter(&mut table)?;
        } else {
            table.drain(|text, len, cells| visit(&text[..len], count_in(cells)))?;
        }
        self.table = Some(table).filter(|table| table.slot_bytes() <= KEPT_TABLE_BYTES);
        let Some(sorter) = self.sorter.take() else { return Ok(()) };
        let (mut open, mut total) = (OpenKey::default(), 0_u64);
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

    fn drain_waiting(&mut self, mut visit: impl FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
        let texts = &self.texts;
        // The first bytes decide most comparisons, without a call.
        let start = |text: Span| {
            let unused = u64::MAX.checked_shr(8 * text.len().min(8) as u32).unwrap_or(0);
            load_u64(texts.padded(), text.start as usize).swap_bytes() & !unused
        };
        let order = |a: &(Span, u64), b: &(Span, u64)| {
            start(a.0).cmp(&start(b.0)).then_with(|| texts[a.0].cmp(&texts[b.0]))
        };
        self.waiting.sort_unstable_by(order);
        for equal in self.waiting.chunk_by(|a, b| order(a, b).is_eq()) {
            visit(
                &texts[equal[0].0],
                equal.iter().fold(0, |total, (_, count)| count.saturating_add(total)),
            )?;
        }
        self.waiting.clear();
        self.texts.clear();
        Ok(())
    }
}

fn count_in(cells: &[u128]) -> u64 {
    cells[0].try_into().unwrap_or(u64::MAX)
}
