//! Folds batches into a table, and empties the table into the sorter whenever it is full.

use std::ops::Range;

use mrtools_record::{Batch, PAD, Result, Span, Text};
use mrtools_sort::{Loader, Record};

use crate::group::contribution;
use crate::item::{self, TRACE};
use crate::pacing::Pacing;
use crate::plan::ReducePlan;
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, Table};

/// Long keys are found by 32-bit offsets.
const MAX_MEMORY: usize = 1 << 31;

/// A key's bag of values goes to the sorter at this size, while it is still in the cache.
const BAG_BYTES: usize = 2 << 10;

/// Items of a key that do not fold into a cell. With the key before them, they are a record.
struct Bag {
    record: Text,
    key_len: usize,
}

pub struct Folder<'a> {
    plan: &'a ReducePlan,
    pub loader: Loader<'a>,
    /// What the table and all that hangs on it may take.
    memory: usize,
    pacing: Pacing,
    /// A key has a cell for each state. Those of states that are not scalar name a bag.
    table: Option<Table>,
    beside: Beside,
    bags: Vec<Bag>,
    bag_bytes: usize,
}

impl<'a> Folder<'a> {
    pub fn new(plan: &'a ReducePlan, loader: Loader<'a>, memory: usize) -> Folder<'a> {
        Folder {
            plan,
            loader,
            memory: memory.min(MAX_MEMORY),
            pacing: Pacing::new(),
            table: None,
            beside: Beside::default(),
            bags: Vec::new(),
            bag_bytes: 0,
        }
    }

    pub fn add(&mut self, text: &Text, batch: &Batch) -> Result<()> {
        for first in (0..batch.keys.len()).step_by(MAX_BATCH) {
            let rows = first..batch.keys.len().min(first + MAX_BATCH);
            // A trace shows every value, so nothing is folded for it.
            if !self.plan.trace && self.pacing.folds(rows.len()) {
                let mut table = self.table_with_room()?;
                self.fold(&mut table, text, batch, rows)?;
                self.table = Some(table);
            } else {
                self.pass_on(text, batch, rows)?;
            }
        }
        Ok(())
    }

    fn fold(
        &mut self,
        table: &mut Table,
        text: &Text,
        batch: &Batch,
        rows: Range<usize>,
    ) -> Result<()> {
        let (keys, mut places) = (&batch.keys[rows.clone()], [0; MAX_BATCH]);
        let places = &mut places[..keys.len()];
        table.find(text, keys, places);
        for (index, state) in self.plan.states.iter().enumerate() {
            let (cells, column) = (&mut table.cells()[index..], batch.numbers.get(state.column));
            if state.kind.is_scalar() {
                scalar::fold_rows(state.kind, cells, places, column, rows.start, &mut self.beside);
                continue;
            }
            let column = &batch.numbers[state.column];
            for ((&place, &key), row) in places.iter().zip(keys).zip(rows.clone()) {
                let Some(number) = column.get(row) else { continue };
                self.add_to_bag(&mut cells[place], &text[key], |bag| {
                    item::write_number(bag, index, &number)
                })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn add_to_bag(
        &mut self,
        cell: &mut u128,
        key: &[u8],
        write: impl FnOnce(&mut Text),
    ) -> Result<()> {
        if *cell == 0 {
            self.bags.push(Bag { record: Text::from(key), key_len: key.len() });
            self.bag_bytes += size_of::<Bag>() + 2 * (key.len() + 2 * PAD);
            *cell = self.bags.len() as u128;
        }
        let Bag { record, key_len } = &mut self.bags[*cell as usize - 1];
        let held = record.padded().len();
        write(record);
        self.bag_bytes += 2 * (record.padded().len() - held);
        if record.len() > 2 * *key_len + BAG_BYTES {
            self.loader.push(Record::new(record.padded(), *key_len, record.len()))?;
            record.truncate(*key_len);
        }
        Ok(())
    }

    /// Sends rows to the sorter as they are.
    pub fn pass_on(&mut self, text: &Text, batch: &Batch, rows: Range<usize>) -> Result<()> {
        batch.keys[rows.clone()].iter().for_each(|&key| self.pacing.sent(&text[key]));
        for row in rows {
            let key = batch.keys[row];
            self.loader.build(&text.padded()[key.start as usize..], key.len(), |items| {
                batch
                    .values
                    .get(row)
                    .inspect(|&&values| item::write_text(items, TRACE, &text[values]));
                for (index, state) in self.plan.states.iter().enumerate() {
                    contribution(state, batch, row)
                        .inspect(|number| item::write_number(items, index, number));
                }
            })?;
        }
        Ok(())
    }

    /// Sends a key's items to the sorter.
    pub fn add_items(&mut self, text: &Text, key: Span, items: Span) -> Result<()> {
        let key_bytes = &text.padded()[key.start as usize..];
        self.loader.build(key_bytes, key.len(), |record| record.extend_from(text, items))
    }

    fn table_with_room(&mut self) -> Result<Table> {
        let Some(mut table) = self.table.take() else { return Table::new(self.plan.states.len()) };
        let (slots, attached) =
            (table.slot_bytes(), table.key_bytes() + self.beside.bytes + self.bag_bytes);
        let allowance = self.pacing.allowance;
        // While a table grows, the old one and the new one are both in memory.
        if table.is_crowded() && 2 * slots <= allowance && 3 * slots + attached <= self.memory {
            table.grow()?;
        } else if !table.has_room() || attached > allowance.min(self.memory.saturating_sub(slots)) {
            self.pacing.emptied(table.keys());
            self.empty(&mut table)?;
        }
        Ok(table)
    }

    /// Empties the table and frees its memory.
    pub fn release(&mut self) -> Result<()> {
        self.table.take().map_or(Ok(()), |mut table| self.empty(&mut table))
    }

    fn empty(&mut self, table: &mut Table) -> Result<()> {
        let (bags, mut beside) = (std::mem::take(&mut self.bags), std::mem::take(&mut self.beside));
        self.bag_bytes = 0;
        table.drain(|key, key_len, cells| {
            self.pacing.sent(&key[..key_len]);
            self.loader.build(key, key_len, |items| {
                for (index, (state, &cell)) in self.plan.states.iter().zip(cells).enumerate() {
                    if state.kind.is_scalar() {
                        scalar::take(cell, &mut beside)
                            .inspect(|number| item::write_number(items, index, number));
                    } else if let Some(bag) =
                        (cell as usize).checked_sub(1).map(|bag| &bags[bag].record)
                    {
                        items.extend_from(bag, Span::new(key_len, bag.len()));
                    }
                }
            })
        })
    }
}
