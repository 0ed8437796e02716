//! Hash aggregation: folds batches into a table, and flushes the table whenever it is full.

use std::mem::take;
use std::ops::Range;

use mrtools_io::Resources;
use mrtools_record::number::ShortDecimal;
use mrtools_record::{Batch, Padded, Result, Span, Text};
use mrtools_sort::Loader;

use crate::first_last::FirstLastTexts;
use crate::flush_target::FlushTarget;
use crate::hash_partitions::HashPartitions;
use crate::item::Value;
use crate::item_lists::{ItemLists, RepeatCounter};
use crate::plan::ReducePlan;
use crate::state::StateKind;
use crate::table::scalar::{self, OverflowNumbers};
use crate::table::{MAX_BATCH, MAX_MEMORY, Table};
use crate::table_policy::TablePolicy;

/// A table up to this size is reused after a flush, even if it exceeds the policy's allowance.
const SMALL_TABLE: usize = 1 << 20;

/// One thread's hash table of keys and states. Rows bypass the table when [`TablePolicy`] finds
/// that it does not help, or when each record must be kept.
pub struct HashAggregator<'a> {
    plan: &'a ReducePlan,
    pub flush_target: FlushTarget,
    may_partition: bool,
    /// Whether the output must be in key order. If not, partitioned records need no sort, so
    /// partitioning helps even when keys never recur.
    pub needs_key_order: bool,
    /// The memory limit of each table, including the data that its cells refer to.
    memory: usize,
    table_policy: TablePolicy,
    /// Has one cell per key and state. The cell of a non-scalar state refers to an entry of
    /// `item_lists` or `first_last`.
    table: Option<Table>,
    overflow: OverflowNumbers,
    item_lists: ItemLists,
    first_last: FirstLastTexts,
    repeats: RepeatCounter,
}

impl<'a> HashAggregator<'a> {
    pub fn new(plan: &'a ReducePlan, loader: Loader, resources: &Resources) -> HashAggregator<'a> {
        let tables = if plan.has(StateKind::FrequencyTable) { 2 } else { 1 };
        // With less memory, too few records would share a key for partitioning to help.
        let is_roomy = resources.budget.memory / resources.budget.threads
            >= 512 * resources.budget.block_size.max(1 << 10);
        HashAggregator {
            plan,
            flush_target: FlushTarget::new(loader),
            needs_key_order: true,
            may_partition: is_roomy
                && !plan.trace
                && plan.states.iter().all(|state| state.kind.is_scalar()),
            memory: resources.budget.thread_share().min(MAX_MEMORY) / tables,
            table_policy: TablePolicy::of_keys(resources),
            table: None,
            overflow: OverflowNumbers::default(),
            item_lists: ItemLists::default(),
            first_last: FirstLastTexts::default(),
            repeats: RepeatCounter::new(TablePolicy::of_texts(resources)),
        }
    }

    /// Whether records must reach their group unmerged and in input order, as for `--trace` or
    /// `list`.
    pub fn keeps_each_record(&self) -> bool {
        self.plan.trace || self.plan.has(StateKind::List)
    }

    /// Whether flushed records go to hash partitions, as they may once a table has overflowed.
    pub fn is_partitioning(&self) -> bool {
        self.flush_target.hash_partitions.is_some()
    }

    /// Sends records to hash partitions instead of the sorter from now on, provided that all states
    /// are scalar, there is no trace and there is enough memory.
    pub fn start_partitioning(&mut self) {
        if self.may_partition {
            self.flush_target.hash_partitions.get_or_insert_with(HashPartitions::default);
        }
    }

    /// Turns off partitioning permanently. Any partitioned records must already have been taken.
    pub fn stop_partitioning(&mut self) {
        self.may_partition = false;
        self.flush_target.hash_partitions = None;
    }

    /// Adds a batch of raw records.
    pub fn add(&mut self, text: &Text, batch: &Batch) -> Result<()> {
        let may_fold = !self.keeps_each_record();
        for first in (0..batch.keys.len()).step_by(MAX_BATCH) {
            let rows = first..batch.keys.len().min(first + MAX_BATCH);
            if may_fold && self.table_policy.folds(rows.len()) {
                let mut table = self.table_with_room(&batch.keys[rows.clone()])?;
                self.fold(&mut table, text, batch, rows)?;
                self.table = Some(table);
            } else {
                self.bypass_table(text, batch, rows)?;
            }
        }
        Ok(())
    }

    /// Aggregates at most [`MAX_BATCH`] rows into `table`, which must have room for them.
    fn fold(
        &mut self,
        table: &mut Table,
        text: &Text,
        batch: &Batch,
        rows: Range<usize>,
    ) -> Result<()> {
        let keys = &batch.keys[rows.clone()];
        let mut places = [0; MAX_BATCH];
        let places = &mut places[..keys.len()];
        table.find(text.padded(), keys, places);
        self.table_policy.found(places);
        for (index, state) in self.plan.states.iter().enumerate() {
            let cells = &mut table.cells()[index..];
            let column = batch.numbers.get(state.column);
            let texts = || &batch.texts[state.column].spans[rows.clone()];
            match state.kind {
                StateKind::Squares => {
                    let squares = column.map(|column| column.squares(rows.clone()));
                    scalar::fold_rows(
                        StateKind::Sum,
                        cells,
                        places,
                        squares.as_ref(),
                        0,
                        &mut self.overflow,
                    );
                }
                kind if kind.is_scalar() => {
                    scalar::fold_rows(kind, cells, places, column, rows.start, &mut self.overflow)
                }
                kind @ (StateKind::First | StateKind::Last) => {
                    self.first_last.fold(kind, cells, places, text, texts(), (batch, rows.start))
                }
                kind @ StateKind::FrequencyTable => {
                    let mut found = [(0, Span::ABSENT); MAX_BATCH];
                    let mut count = 0;
                    for ((&place, &key), &value) in
                        places.iter().zip(keys).zip(texts()).filter(|(_, value)| !value.is_empty())
                    {
                        found[count] = (
                            self.item_lists.find(&mut cells[place], text, key, index, kind) as u32,
                            value,
                        );
                        count += 1;
                    }
                    self.repeats.add(
                        &found[..count],
                        text,
                        self.memory,
                        &mut self.item_lists,
                        &mut self.flush_target.loader,
                    )?;
                }
                kind => {
                    let mut entries = [(0, ShortDecimal { units: 0, scale: 0 }); MAX_BATCH];
                    let mut count = 0;
                    for ((&place, &key), row) in places.iter().zip(keys).zip(rows.clone()) {
                        let Some(value) = state.contribution(text, batch, row) else { continue };
                        let item_list =
                            self.item_lists.find(&mut cells[place], text, key, index, kind);
                        if let Value::Short(entry) = value
                            && kind != StateKind::Values
                        {
                            entries[count] = (item_list as u32, entry);
                            count += 1;
                        } else {
                            self.item_lists.add(
                                item_list,
                                &value,
                                1,
                                &mut self.flush_target.loader,
                            )?;
                        }
                    }
                    self.item_lists
                        .add_to_sketches(&entries[..count], &mut self.flush_target.loader)?;
                }
            }
        }
        Ok(())
    }

    /// Sends each row to the flush target as a record of its own, bypassing the table.
    pub fn bypass_table(&mut self, text: &Text, batch: &Batch, rows: Range<usize>) -> Result<()> {
        for row in rows {
            let key = batch.keys[row];
            self.flush_target.build(text.slice(key), &mut self.table_policy, |items| {
                self.plan.write_items(text, batch, row, items)
            })?;
        }
        Ok(())
    }

    /// Sends a key's encoded items to the flush target, bypassing the table.
    pub fn add_items(&mut self, text: &Text, key: Span, items: Span) -> Result<()> {
        self.flush_target.build(text.slice(key), &mut self.table_policy, |record| {
            record.extend_from(text, items)
        })
    }

    /// Takes the table out of `self` and returns it with room for one more batch, after growing,
    /// flushing or creating it as needed.
    fn table_with_room(&mut self, keys: &[Span]) -> Result<Table> {
        if let Some(mut table) = self.table.take() {
            let attached = self.overflow.bytes + self.item_lists.bytes + self.first_last.bytes;
            if table.make_room(self.memory, self.table_policy.allowance(), attached)? {
                return Ok(table);
            }
            self.table_policy.emptied(table.keys());
            if self.table_policy.expects_recurrence() || !self.needs_key_order {
                self.start_partitioning();
            }
            if table.slot_bytes() <= self.table_policy.allowance().max(SMALL_TABLE) {
                return self.empty(|visit| table.drain(visit)).map(|()| table);
            }
            self.empty(|visit| table.consume(visit))?;
        }
        Table::new(self.plan.states.len(), keys.iter().map(|key| key.len()))
    }

    /// Flushes the tables and frees their memory.
    pub fn release(&mut self) -> Result<()> {
        self.table.take().map_or(Ok(()), |table| self.empty(|visit| table.consume(visit)))?;
        self.repeats.release();
        Ok(())
    }

    /// Sends each key that `drain` visits to the flush target, with all its states as items.
    fn empty(
        &mut self,
        drain: impl FnOnce(&mut dyn FnMut(Padded<'_>, &[u128]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut item_lists = take(&mut self.item_lists);
        let mut overflow = take(&mut self.overflow);
        let first_last = take(&mut self.first_last);
        self.repeats.empty(&mut item_lists, &mut self.flush_target.loader)?;
        drain(&mut |key, cells| {
            self.flush_target.build(key, &mut self.table_policy, |items| {
                for (index, (state, &cell)) in self.plan.states.iter().zip(cells).enumerate() {
                    match state.kind {
                        kind if kind.is_scalar() => {
                            scalar::write_item(items, index, cell, &mut overflow)
                        }
                        StateKind::First | StateKind::Last => {
                            first_last.append_to(cell, index, items)
                        }
                        _ => item_lists.append_to(cell, items),
                    }
                }
            })
        })
    }
}
