//! The items of a table's keys that do not fold into a cell.

use mrtools_record::number::Short;
use mrtools_record::{PAD, Result, Span, Text, load_u64};
use mrtools_sort::{Loader, Record};

use crate::item::{self, Value};
use crate::pacing::Pacing;
use crate::state::StateKind;
use crate::state::dense::Dense;
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, Table};

/// A bag goes to the sorter at this size, while it is still in the cache.
const BAG_BYTES: usize = 2 << 10;

/// One key's items for one state. With the key before them, they are a record.
struct Bag {
    record: Text,
    key_len: usize,
    state: usize,
    kind: StateKind,
    /// Where a sketch's items go once there are many.
    dense: Option<Box<Dense>>,
}

#[derive(Default)]
pub struct Bags {
    bags: Vec<Bag>,
    /// Roughly the memory that they take.
    pub bytes: usize,
}

impl Bags {
    /// The index of the bag that `cell` names, which is made if the cell is empty.
    #[inline]
    pub fn find(
        &mut self,
        cell: &mut u128,
        text: &Text,
        key: Span,
        state: usize,
        kind: StateKind,
    ) -> usize {
        if *cell == 0 {
            self.bags.push(Bag {
                record: Text::from(&text[key]),
                key_len: key.len(),
                state,
                kind,
                dense: None,
            });
            self.bytes += size_of::<Bag>() + 2 * (key.len() + 2 * PAD);
            *cell = self.bags.len() as u128;
        }
        *cell as usize - 1
    }

    /// Adds a value that occurs `count` times.
    #[inline(always)]
    pub fn add(
        &mut self,
        bag: usize,
        value: &Value<'_>,
        count: u64,
        loader: &mut Loader,
    ) -> Result<()> {
        self.append(bag, loader, |record, state| {
            item::write_count(record, count);
            item::write(record, state, value);
        })
    }

    /// Adds the first `len` bytes of `padded`, as a text that occurs `count` times.
    #[inline(always)]
    pub fn add_text(
        &mut self,
        bag: usize,
        padded: &[u8],
        len: usize,
        count: u64,
        loader: &mut Loader,
    ) -> Result<()> {
        self.append(bag, loader, |record, state| {
            item::write_count(record, count);
            item::write_text(record, state, padded, len);
        })
    }

    #[inline(always)]
    fn append(
        &mut self,
        bag: usize,
        loader: &mut Loader,
        write: impl FnOnce(&mut Text, usize),
    ) -> Result<()> {
        let Bag { record, key_len, state, .. } = &mut self.bags[bag];
        let held = record.padded().len();
        write(record, *state);
        if record.padded().len() > held {
            self.bytes += 2 * (record.padded().len() - held);
        }
        if record.len() > 2 * *key_len + BAG_BYTES { self.send(bag, loader) } else { Ok(()) }
    }

    /// Adds at most [`MAX_BATCH`] entries of sketches, each after its bag. Their places in the arrays
    /// are all fetched before any is written.
    #[inline]
    pub fn add_to_sketches(&mut self, entries: &[(u32, Short)], loader: &mut Loader) -> Result<()> {
        let mut slots = [None; MAX_BATCH];
        for (&(bag, entry), slot) in entries.iter().zip(&mut slots) {
            *slot = self.bags[bag as usize]
                .dense
                .as_mut()
                .map(|dense| dense.fetch(entry, &mut self.bytes));
        }
        for (&(bag, entry), slot) in entries.iter().zip(slots) {
            let dense = self.bags[bag as usize].dense.as_mut();
            if !dense.zip(slot).is_some_and(|(dense, slot)| dense.add(slot, entry)) {
                self.add(bag as usize, &Value::Short(entry), 1, loader)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn send(&mut self, bag: usize, loader: &mut Loader) -> Result<()> {
        let Bag { record, key_len, kind, dense, .. } = &mut self.bags[bag];
        loader.push(Record::new(record.padded(), *key_len, record.len()))?;
        record.truncate(*key_len);
        if dense.is_none() {
            *dense = Dense::new(*kind, &mut self.bytes).map(Box::new);
        }
        Ok(())
    }

    /// Appends the items of the bag that `cell` names, if it names one.
    #[inline]
    pub fn append_to(&self, cell: u128, items: &mut Text) {
        let Some(bag) = (cell as usize).checked_sub(1).map(|bag| &self.bags[bag]) else { return };
        items.extend_from(&bag.record, Span::new(bag.key_len, bag.record.len()));
        bag.dense.iter().for_each(|dense| dense.write(bag.state, items));
    }
}

/// Counts texts before they go into their bags, as long as enough of them recur. Its table's key is
/// a bag's index and a text.
pub struct Repeats {
    table: Option<Table>,
    pacing: Pacing,
    keys: Text,
}

impl Repeats {
    pub fn new(pacing: Pacing) -> Repeats {
        Repeats { table: None, pacing, keys: Text::default() }
    }

    /// Adds at most [`MAX_BATCH`] texts, each after its bag. The table may take `memory` bytes.
    pub fn add(
        &mut self,
        texts: &[(u32, Span)],
        text: &Text,
        memory: usize,
        bags: &mut Bags,
        loader: &mut Loader,
    ) -> Result<()> {
        if !self.pacing.folds(texts.len()) {
            texts.iter().for_each(|&(bag, value)| {
                self.pacing.sent_roughly(bag, &text.padded()[value.start as usize..], value.len())
            });
            return texts.iter().try_for_each(|&(bag, value)| {
                bags.add_text(
                    bag as usize,
                    &text.padded()[value.start as usize..],
                    value.len(),
                    1,
                    loader,
                )
            });
        }
        let mut keys = [Span::ABSENT; MAX_BATCH];
        self.keys.clear();
        for (&(bag, value), key) in texts.iter().zip(&mut keys) {
            *key = self.keys.build(|keys| {
                keys.extend(&bag.to_le_bytes());
                keys.extend_from(text, value);
            });
        }
        let (keys, places) = (&keys[..texts.len()], &mut [0; MAX_BATCH][..texts.len()]);
        if let Some(table) = &mut self.table
            && !table.make_room(memory, self.pacing.allowance(), 0)?
        {
            self.pacing.emptied(table.keys());
            self.empty(bags, loader)?;
        }
        let table = match &mut self.table {
            Some(table) => table,
            none => none.insert(Table::new(1, keys.iter().map(|key| key.len()))?),
        };
        table.find(self.keys.padded(), keys, places);
        self.pacing.found(places);
        scalar::fold_rows(
            StateKind::Records,
            table.cells(),
            places,
            None,
            0,
            &mut Beside::default(),
        );
        Ok(())
    }

    /// Moves all texts, with their counts, into their bags.
    pub fn empty(&mut self, bags: &mut Bags, loader: &mut Loader) -> Result<()> {
        let Some(table) = &mut self.table else { return Ok(()) };
        table.drain(|key, len, cells| {
            let (bag, text, len) =
                (load_u64(key, 0) as u32, &key[size_of::<u32>()..], len - size_of::<u32>());
            self.pacing.sent_roughly(bag, text, len);
            bags.add_text(bag as usize, text, len, scalar::count_in(cells[0]), loader)
        })
    }

    /// Frees the table, which is empty.
    pub fn release(&mut self) {
        self.table = None;
    }
}
