//! One thread's first step of a combine or reduce stage: folds records into a table, and empties
//! the table into the sorter whenever it is full.

use std::collections::HashSet;

use mrtools_io::{Block, Resources};
use mrtools_record::{Batch, PAD, RecordSink, Records, Reject, Result, Span, Text};
use mrtools_sort::{Loader, Sorter};

use crate::group::contribution;
use crate::item::{self, TRACE};
use crate::plan::ReducePlan;
use crate::records::{Piece, RecordCounts, RecordReader};
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, Table};

/// A table may grow to this size unasked. Beyond it, sorting is faster unless keys recur a lot.
const FREE_GROWTH: usize = 32 << 20;

/// Long keys are found by 32-bit offsets.
const MAX_MEMORY: usize = 1 << 31;

/// A key's bag of values goes to the sorter at this size, while it is still in the cache.
const BAG_BYTES: usize = 2 << 10;

/// Folds records into states.
pub struct Collector<'a> {
    reader: RecordReader<'a>,
    folder: Folder<'a>,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
}

impl<'a> Collector<'a> {
    /// A collector that empties itself into `sorter`.
    pub fn new(
        plan: &'a ReducePlan,
        sorter: &'a Sorter<'a>,
        resources: &Resources,
    ) -> Collector<'a> {
        let folder = Folder {
            plan,
            memory: resources.thread_share().min(MAX_MEMORY),
            allowance: FREE_GROWTH,
            table: None,
            beside: Beside::default(),
            bags: Vec::new(),
            bag_bytes: 0,
            recurrence: Recurrence::default(),
            loader: Loader::new(sorter),
            record: Text::default(),
        };
        Collector { reader: RecordReader::new(plan), folder, checked: Vec::new() }
    }

    /// Takes a block of records and partial results.
    pub fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        self.reader.read(block, |block, piece| match piece {
            Piece::Rows(batch, _) => self.folder.add(block.text, &batch),
            Piece::Partial(_, key, items) => self.folder.add_partial(block.text, key, items),
        })
    }

    /// Empties the table into the loader and frees its memory.
    pub fn flush(&mut self) -> Result<()> {
        self.folder.flush()?;
        (self.folder.table, self.folder.bags) = (None, Vec::new());
        Ok(())
    }

    /// Where the table is emptied to.
    pub fn loader(&mut self) -> &mut Loader<'a> {
        &mut self.folder.loader
    }

    /// What it has taken in.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

impl RecordSink for Collector<'_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        self.checked =
            records.iter().map(|records| self.folder.plan.layout.cut(text, records)).collect();
        self.checked.iter_mut().flat_map(|batch| batch.rejects.drain(..)).collect()
    }

    fn commit(&mut self, text: &Text, _: &[Records]) -> Result<()> {
        self.checked.iter().for_each(|batch| self.reader.counts.add_batch(batch));
        if self.folder.plan.trace {
            let mut rows = itertools::iproduct!(0..self.checked[0].keys.len(), &self.checked);
            return rows.try_for_each(|(row, batch)| self.folder.add_traced(text, batch, row));
        }
        self.checked.iter().try_for_each(|batch| self.folder.add(text, batch))
    }
}

/// Items of a key that do not fold into a cell. With the key before them, they are a record.
struct Bag {
    record: Text,
    key_len: usize,
}

/// Estimates, from a sample, how often the same keys are sent to the sorter again.
#[derive(Default)]
struct Recurrence {
    hashes: HashSet<u64, foldhash::fast::RandomState>,
    sightings: usize,
}

impl Recurrence {
    #[inline]
    fn note(&mut self, hash: u64) {
        if hash.is_multiple_of(4096) && (self.hashes.len() < 1 << 14 || self.hashes.contains(&hash))
        {
            self.hashes.insert(hash);
            self.sightings += 1;
        }
    }

    fn is_high(&self) -> bool {
        self.sightings > 2 * self.hashes.len() + 8
    }
}

struct Folder<'a> {
    plan: &'a ReducePlan,
    /// What the table and all that hangs on it may take.
    memory: usize,
    /// What they may take before more has been shown to pay.
    allowance: usize,
    /// A key has a cell for each state. Those of states that are not scalar name the key's bag.
    table: Option<Table>,
    beside: Beside,
    bags: Vec<Bag>,
    bag_bytes: usize,
    recurrence: Recurrence,
    loader: Loader<'a>,
    record: Text,
}

impl Folder<'_> {
    fn add(&mut self, text: &Text, batch: &Batch) -> Result<()> {
        if self.plan.trace {
            return (0..batch.keys.len()).try_for_each(|row| self.add_traced(text, batch, row));
        }
        let mut places = [0; MAX_BATCH];
        for (keys, first) in batch.keys.chunks(MAX_BATCH).zip((0..).step_by(MAX_BATCH)) {
            let mut table = self.table_with_room()?;
            let places = &mut places[..keys.len()];
            table.find(text, keys, places);
            for (index, state) in self.plan.states.iter().enumerate() {
                let (cells, column) =
                    (&mut table.cells()[index..], batch.numbers.get(state.column));
                if state.kind.is_scalar() {
                    scalar::fold_rows(state.kind, cells, places, column, first, &mut self.beside);
                    continue;
                }
                let column = &batch.numbers[state.column];
                for ((&place, &key), row) in places.iter().zip(keys).zip(first..) {
                    let Some(number) = column.get(row) else { continue };
                    self.add_to_bag(&mut cells[place], text, key, |bag| {
                        item::write_number(bag, index, &number)
                    })?;
                }
            }
            self.table = Some(table);
        }
        Ok(())
    }

    #[inline]
    fn add_to_bag(
        &mut self,
        cell: &mut u128,
        text: &Text,
        key: Span,
        write: impl FnOnce(&mut Text),
    ) -> Result<()> {
        if *cell == 0 {
            self.bags.push(Bag { record: Text::from(&text[key]), key_len: key.len() });
            self.bag_bytes += size_of::<Bag>() + 2 * (key.len() + PAD);
            *cell = self.bags.len() as u128;
        }
        let Bag { record, key_len } = &mut self.bags[*cell as usize - 1];
        let held = record.padded().len();
        write(record);
        self.bag_bytes += 2 * (record.padded().len() - held);
        if record.len() > 2 * *key_len + BAG_BYTES {
            self.loader.push(record.padded(), *key_len, record.len())?;
            record.truncate(*key_len);
        }
        Ok(())
    }

    /// A trace shows every value, so nothing is folded.
    fn add_traced(&mut self, text: &Text, batch: &Batch, row: usize) -> Result<()> {
        self.record.clear();
        self.record.extend_from(text, batch.keys[row]);
        item::write_text(&mut self.record, TRACE, &text[batch.values[row]]);
        for (index, state) in self.plan.states.iter().enumerate() {
            contribution(state, batch, row)
                .inspect(|number| item::write_number(&mut self.record, index, number));
        }
        self.loader.push(self.record.padded(), batch.keys[row].len(), self.record.len())
    }

    fn add_partial(&mut self, text: &Text, key: Span, items: Span) -> Result<()> {
        self.record.clear();
        self.record.extend_from(text, key);
        self.record.extend_from(text, items);
        self.loader.push(self.record.padded(), key.len(), self.record.len())
    }

    fn table_with_room(&mut self) -> Result<Table> {
        let Some(table) = &mut self.table else { return Table::new(self.plan.states.len()) };
        let attached = table.key_bytes() + self.beside.bytes + self.bag_bytes;
        // While a table grows, the old one and the new one are both in memory.
        let may_grow = 2 * table.slot_bytes() <= self.allowance
            && 3 * table.slot_bytes() + attached <= self.memory;
        if table.is_crowded() && may_grow {
            table.grow()?;
        } else if !table.has_room()
            || attached > self.allowance.min(self.memory.saturating_sub(table.slot_bytes()))
        {
            self.flush()?;
            if self.recurrence.is_high() {
                (self.allowance, self.recurrence) =
                    (self.allowance.saturating_mul(2), Recurrence::default());
            }
        }
        Ok(self.table.take().expect("it was there above"))
    }

    fn flush(&mut self) -> Result<()> {
        let Folder { plan, table: Some(table), beside, loader, record, recurrence, .. } = self
        else {
            return Ok(());
        };
        let bags = &self.bags;
        table.drain(|key, key_len, hash, cells| {
            recurrence.note(hash);
            record.clear();
            record.extend_padded(key, key_len);
            for (index, (state, &cell)) in plan.states.iter().zip(cells).enumerate() {
                if state.kind.is_scalar() {
                    scalar::take(cell, beside)
                        .inspect(|number| item::write_number(record, index, number));
                } else if let Some(bag) =
                    (cell as usize).checked_sub(1).map(|bag| &bags[bag].record)
                {
                    record.extend_from(bag, Span::new(key_len, bag.len()));
                }
            }
            loader.push(record.padded(), key_len, record.len())
        })?;
        self.bags.clear();
        (self.beside, self.bag_bytes) = (Beside::default(), 0);
        Ok(())
    }
}
