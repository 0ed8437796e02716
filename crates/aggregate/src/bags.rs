//! The items of a table's keys that do not fold into a cell.

use mrtools_record::{PAD, Result, Span, Text, load_u64};
use mrtools_sort::{Loader, Record};

use crate::item::{self, Value};
use crate::state::StateKind;
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, Table};

/// A bag goes to the sorter at this size, while it is still in the cache.
const BAG_BYTES: usize = 2 << 10;

/// One key's items for one state. With the key before them, they are a record.
struct Bag {
    record: Text,
    key_len: usize,
    state: usize,
    /// The position of the first or last text that it holds.
    position: Option<u64>,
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
    pub fn find(&mut self, cell: &mut u128, key: &[u8], state: usize) -> usize {
        if *cell == 0 {
            self.bags.push(Bag {
                record: Text::from(key),
                key_len: key.len(),
                state,
                position: None,
            });
            self.bytes += size_of::<Bag>() + 2 * (key.len() + 2 * PAD);
            *cell = self.bags.len() as u128;
        }
        *cell as usize - 1
    }

    /// Lets `write` append to a bag, for which it is told the state.
    #[inline]
    pub fn add(
        &mut self,
        bag: usize,
        loader: &mut Loader,
        write: impl FnOnce(&mut Text, usize),
    ) -> Result<()> {
        let Bag { record, key_len, state, .. } = &mut self.bags[bag];
        let held = record.padded().len();
        write(record, *state);
        self.bytes += 2 * (record.padded().len() - held);
        if record.len() > 2 * *key_len + BAG_BYTES {
            loader.push(Record::new(record.padded(), *key_len, record.len()))?;
            record.truncate(*key_len);
        }
        Ok(())
    }

    /// Empties a bag if a text at `position` is to replace its first or last one, and says so.
    #[inline]
    pub fn yields_to(&mut self, bag: usize, kind: StateKind, position: u64) -> bool {
        let bag = &mut self.bags[bag];
        let yields = bag.position.is_none_or(|held| kind.prefers(position, held));
        if yields {
            bag.position = Some(position);
            bag.record.truncate(bag.key_len);
        }
        yields
    }

    /// Appends the items of the bag that `cell` names, if it names one.
    #[inline]
    pub fn append_to(&self, cell: u128, items: &mut Text) {
        if let Some(Bag { record, key_len, .. }) =
            (cell as usize).checked_sub(1).map(|bag| &self.bags[bag])
        {
            items.extend_from(record, Span::new(*key_len, record.len()));
        }
    }
}

/// Counts items before they go into their bags. Its table's key is a bag's index, with a bit that says
/// whether a text or a whole item follows, and that.
pub struct Repeats {
    pub table: Table,
    keys: Text,
    waiting: Vec<Span>,
}

const KEY_START: usize = 4;
const IS_TEXT: u32 = 1 << 31;

impl Repeats {
    pub fn new() -> Result<Repeats> {
        Ok(Repeats { table: Table::new(1)?, keys: Text::default(), waiting: Vec::new() })
    }

    /// Notes an item. After at most [`MAX_BATCH`] of them, [`Repeats::count`] must be called.
    #[inline]
    pub fn note(&mut self, bag: usize, state: usize, value: &Value<'_>) {
        self.waiting.push(self.keys.build(|keys| match value {
            Value::Text(text) => {
                keys.extend(&(bag as u32 | IS_TEXT).to_le_bytes());
                keys.extend(text);
            }
            _ => {
                keys.extend(&(bag as u32).to_le_bytes());
                item::write(keys, state, value);
            }
        }));
    }

    /// Counts the items noted. The table must have room.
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

    /// Moves all items, with their counts, into their bags.
    pub fn empty(&mut self, bags: &mut Bags, loader: &mut Loader) -> Result<()> {
        self.table.drain(|key, len, cells| {
            let (tag, rest) = (load_u64(key, 0) as u32, &key[KEY_START..len]);
            bags.add((tag & !IS_TEXT) as usize, loader, |items, state| {
                item::write_count(items, scalar::count_in(cells[0]));
                if tag & IS_TEXT == 0 {
                    items.extend(rest)
                } else {
                    item::write(items, state, &Value::Text(rest))
                }
            })
        })
    }
}
