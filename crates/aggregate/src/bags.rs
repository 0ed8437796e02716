//! The items of a table's keys that do not fold into a cell.

use mrtools_record::{PAD, Result, Span, Text, load_u64};
use mrtools_sort::{Loader, Record};

use crate::item::{self, Value};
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
    /// The position of the first or last text that it holds.
    position: Option<u64>,
    /// Where a sketch's items go once there are many.
    dense: Option<Dense>,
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
    pub fn find(&mut self, cell: &mut u128, key: &[u8], state: usize, kind: StateKind) -> usize {
        if *cell == 0 {
            self.bags.push(Bag {
                record: Text::from(key),
                key_len: key.len(),
                state,
                kind,
                position: None,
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
        let Bag { record, key_len, state, dense, .. } = &mut self.bags[bag];
        if let (Some(dense), &Value::Short(short)) = (&mut *dense, value) {
            let held = dense.bytes();
            let is_added = dense.add(short);
            self.bytes += dense.bytes() - held;
            if is_added {
                return Ok(());
            }
        }
        let held = record.padded().len();
        item::write_count(record, count);
        item::write(record, *state, value);
        self.bytes += 2 * (record.padded().len() - held);
        if record.len() > 2 * *key_len + BAG_BYTES { self.send(bag, loader) } else { Ok(()) }
    }

    #[cold]
    fn send(&mut self, bag: usize, loader: &mut Loader) -> Result<()> {
        let Bag { record, key_len, kind, dense, .. } = &mut self.bags[bag];
        loader.push(Record::new(record.padded(), *key_len, record.len()))?;
        record.truncate(*key_len);
        if dense.is_none() {
            *dense = Dense::new(*kind);
            self.bytes += dense.as_ref().map_or(0, Dense::bytes);
        }
        Ok(())
    }

    /// Empties a bag if a text at `position` is to replace its first or last one, and says so.
    #[inline]
    pub fn yields_to(&mut self, bag: usize, position: u64) -> bool {
        let bag = &mut self.bags[bag];
        let yields = bag.position.is_none_or(|held| bag.kind.prefers(position, held));
        if yields {
            bag.position = Some(position);
            bag.record.truncate(bag.key_len);
        }
        yields
    }

    /// Appends the items of the bag that `cell` names, if it names one.
    #[inline]
    pub fn append_to(&self, cell: u128, items: &mut Text) {
        let Some(bag) = (cell as usize).checked_sub(1).map(|bag| &self.bags[bag]) else { return };
        items.extend_from(&bag.record, Span::new(bag.key_len, bag.record.len()));
        bag.dense.iter().for_each(|dense| dense.write(bag.state, items));
    }
}

/// Counts texts before they go into their bags. Its table's key is a bag's index and a text.
pub struct Repeats {
    pub table: Table,
    keys: Text,
    waiting: Vec<Span>,
}

impl Repeats {
    /// A table that suits texts like `sample`.
    pub fn new(sample: &[Span]) -> Result<Repeats> {
        let table = Table::new(1, sample.iter().map(|text| size_of::<u32>() + text.len()))?;
        Ok(Repeats { table, keys: Text::default(), waiting: Vec::new() })
    }

    /// Notes a text. After at most [`MAX_BATCH`] of them, [`Repeats::count`] must be called.
    #[inline]
    pub fn note(&mut self, bag: usize, text: &Text, value: Span) {
        self.waiting.push(self.keys.build(|keys| {
            keys.extend(&(bag as u32).to_le_bytes());
            keys.extend_from(text, value);
        }));
    }

    /// Counts the texts noted. The table must have room.
    pub fn count(&mut self) {
        let places = &mut [0; MAX_BATCH][..self.waiting.len()];
        self.table.find(&self.keys, &self.waiting, places);
        scalar::fold_rows(
            StateKind::Records,
            self.table.cells(),
            places,
            None,
            0,
            &mut Beside::default(),
        );
        self.keys.clear();
        self.waiting.clear();
    }

    /// Moves all texts, with their counts, into their bags.
    pub fn empty(&mut self, bags: &mut Bags, loader: &mut Loader) -> Result<()> {
        self.table.drain(|key, len, cells| {
            let (bag, text) = (load_u64(key, 0) as u32, &key[size_of::<u32>()..len]);
            bags.add(bag as usize, &Value::Text(text), scalar::count_in(cells[0]), loader)
        })
    }
}
