//! Buffers for the states that do not fit in a table cell: percentile values, sketches and distinct
//! texts.

use mrtools_record::number::ShortDecimal;
use mrtools_record::{PAD, Padded, Result, Span, Text};
use mrtools_sort::{Loader, Record};

use crate::item::{self, Value};
use crate::state::StateKind;
use crate::state::dense::Dense;
use crate::table::scalar::{self, OverflowNumbers};
use crate::table::{MAX_BATCH, Table};
use crate::table_policy::TablePolicy;

/// An item list is sent to the sorter at about this size, while it is still in the CPU cache.
const ITEM_LIST_BYTES: usize = 2 << 10;

/// The buffered items of one key and state. `record` holds the key and then the items, ready for
/// the sorter.
struct ItemList {
    record: Text,
    key_len: usize,
    state: usize,
    kind: StateKind,
    /// For a sketch, the array that takes its items once the list has filled up.
    dense: Option<Box<Dense>>,
}

/// The item lists of all keys in a table. A table cell holds an index plus one, or 0 for no list.
#[derive(Default)]
pub struct ItemLists {
    item_lists: Vec<ItemList>,
    /// Approximate memory use.
    pub bytes: usize,
}

impl ItemLists {
    /// Returns the index of the item list that `cell` refers to, creating one if the cell is empty.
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
            self.item_lists.push(ItemList {
                record: Text::from(&text[key]),
                key_len: key.len(),
                state,
                kind,
                dense: None,
            });
            self.bytes += size_of::<ItemList>() + 2 * (key.len() + 2 * PAD);
            *cell = self.item_lists.len() as u128;
        }
        *cell as usize - 1
    }

    /// Adds a value that occurs `count` times.
    #[inline(always)]
    pub fn add(
        &mut self,
        item_list: usize,
        value: &Value<'_>,
        count: u64,
        loader: &mut Loader,
    ) -> Result<()> {
        self.append(item_list, loader, |record, state| {
            item::write_count(record, count);
            item::write(record, state, value);
        })
    }

    /// Adds a text that occurs `count` times.
    #[inline(always)]
    pub fn add_text(
        &mut self,
        item_list: usize,
        text: Padded<'_>,
        count: u64,
        loader: &mut Loader,
    ) -> Result<()> {
        self.append(item_list, loader, |record, state| {
            item::write_count(record, count);
            item::write_text(record, state, text);
        })
    }

    #[inline(always)]
    fn append(
        &mut self,
        item_list: usize,
        loader: &mut Loader,
        write: impl FnOnce(&mut Text, usize),
    ) -> Result<()> {
        let ItemList { record, key_len, state, .. } = &mut self.item_lists[item_list];
        let held = record.capacity();
        write(record, *state);
        if record.capacity() > held {
            self.bytes += 2 * (record.capacity() - held);
        }
        if record.len() > 2 * *key_len + ITEM_LIST_BYTES {
            self.send(item_list, loader)
        } else {
            Ok(())
        }
    }

    /// Adds at most [`MAX_BATCH`] pairs of item list index and sketch entry. All their slots in the
    /// dense arrays are prefetched before any is written.
    #[inline]
    pub fn add_to_sketches(
        &mut self,
        entries: &[(u32, ShortDecimal)],
        loader: &mut Loader,
    ) -> Result<()> {
        let mut slots = [None; MAX_BATCH];
        for (&(item_list, entry), slot) in entries.iter().zip(&mut slots) {
            *slot = self.item_lists[item_list as usize]
                .dense
                .as_mut()
                .map(|dense| dense.fetch(entry, &mut self.bytes));
        }
        for (&(item_list, entry), slot) in entries.iter().zip(slots) {
            let dense = self.item_lists[item_list as usize].dense.as_mut();
            if !dense.zip(slot).is_some_and(|(dense, slot)| dense.add(slot, entry)) {
                self.add(item_list as usize, &Value::Short(entry), 1, loader)?;
            }
        }
        Ok(())
    }

    /// Sends a full list to the sorter and clears its items. A sketch then switches to a dense
    /// array.
    #[cold]
    fn send(&mut self, item_list: usize, loader: &mut Loader) -> Result<()> {
        let ItemList { record, key_len, kind, dense, .. } = &mut self.item_lists[item_list];
        loader.push(Record::new(record.padded(), *key_len))?;
        record.truncate(*key_len);
        if dense.is_none() {
            *dense = Dense::new(*kind, &mut self.bytes).map(Box::new);
        }
        Ok(())
    }

    /// Appends the items of the list that `cell` refers to, if any.
    #[inline]
    pub fn append_to(&self, cell: u128, items: &mut Text) {
        let Some(item_list) =
            (cell as usize).checked_sub(1).map(|item_list| &self.item_lists[item_list])
        else {
            return;
        };
        items.extend_from(&item_list.record, Span::new(item_list.key_len, item_list.record.len()));
        item_list.dense.iter().for_each(|dense| dense.write(item_list.state, items));
    }
}

/// Counts repeated texts in a hash table before they go into their item lists, as long as enough of
/// them recur. The table's key is an item list index followed by the text.
pub struct RepeatCounter {
    table: Option<Table>,
    table_policy: TablePolicy,
    keys: Text,
}

impl RepeatCounter {
    pub fn new(table_policy: TablePolicy) -> RepeatCounter {
        RepeatCounter { table: None, table_policy, keys: Text::default() }
    }

    /// Adds at most [`MAX_BATCH`] pairs of item list index and text. The table may use `memory`
    /// bytes.
    pub fn add(
        &mut self,
        texts: &[(u32, Span)],
        text: &Text,
        memory: usize,
        item_lists: &mut ItemLists,
        loader: &mut Loader,
    ) -> Result<()> {
        if !self.table_policy.folds(texts.len()) {
            texts.iter().for_each(|&(item_list, value)| {
                self.table_policy.sent_roughly(item_list, text.slice(value))
            });
            return texts.iter().try_for_each(|&(item_list, value)| {
                item_lists.add_text(item_list as usize, text.slice(value), 1, loader)
            });
        }
        let mut keys = [Span::ABSENT; MAX_BATCH];
        self.keys.clear();
        for (&(item_list, value), key) in texts.iter().zip(&mut keys) {
            *key = self.keys.build(|keys| {
                keys.extend(&item_list.to_le_bytes());
                keys.extend_from(text, value);
            });
        }
        let keys = &keys[..texts.len()];
        let places = &mut [0; MAX_BATCH][..texts.len()];
        if let Some(table) = &mut self.table
            && !table.make_room(memory, self.table_policy.allowance(), 0)?
        {
            self.table_policy.emptied(table.keys());
            self.empty(item_lists, loader)?;
        }
        let table = match &mut self.table {
            Some(table) => table,
            none => none.insert(Table::new(1, keys.iter().map(|key| key.len()))?),
        };
        table.find(self.keys.padded(), keys, places);
        self.table_policy.found(places);
        scalar::fold_rows(
            StateKind::Records,
            table.cells(),
            places,
            None,
            0,
            &mut OverflowNumbers::default(),
        );
        Ok(())
    }

    /// Moves all texts, with their counts, into their item lists.
    pub fn empty(&mut self, item_lists: &mut ItemLists, loader: &mut Loader) -> Result<()> {
        let Some(table) = &mut self.table else { return Ok(()) };
        table.drain(|key, cells| {
            let item_list = key.load_u64(0) as u32;
            let text = key.skip(size_of::<u32>());
            self.table_policy.sent_roughly(item_list, text);
            item_lists.add_text(item_list as usize, text, scalar::count_in(cells[0]), loader)
        })
    }

    /// Frees the table, which must already be empty.
    pub fn release(&mut self) {
        self.table = None;
    }
}
