//! Folds batches into a table, and empties the table whenever it is full.

use std::mem::take;
use std::ops::Range;

use mrtools_io::Resources;
use mrtools_record::number::Short;
use mrtools_record::{Batch, Result, Span, Text};
use mrtools_sort::Loader;

use crate::bags::{Bags, Repeats};
use crate::edges::Edges;
use crate::item::{self, TRACE, Value};
use crate::outlet::Outlet;
use crate::pacing::Pacing;
use crate::plan::ReducePlan;
use crate::scatter::Scatter;
use crate::state::StateKind;
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

/// A table up to this size is kept, whatever it deserves.
const SMALL_TABLE: usize = 1 << 20;

pub struct Folder<'a> {
    plan: &'a ReducePlan,
    pub outlet: Outlet,
    may_scatter: bool,
    /// If not, scattered records need no sort, so scattering pays even for keys that never recur.
    pub needs_key_order: bool,
    /// What each table, with all that hangs on it, may take.
    memory: usize,
    pacing: Pacing,
    /// A key has a cell for each state. Those of states that are not scalar name a bag or an edge.
    table: Option<Table>,
    beside: Beside,
    bags: Bags,
    edges: Edges,
    repeats: Repeats,
}

impl<'a> Folder<'a> {
    pub fn new(plan: &'a ReducePlan, loader: Loader, resources: &Resources) -> Folder<'a> {
        let tables = if plan.has(StateKind::Tally) { 2 } else { 1 };
        // In less memory, too few records would meet another of their key.
        let is_roomy =
            resources.budget / resources.threads >= 512 * resources.block_size.max(1 << 10);
        Folder {
            plan,
            outlet: Outlet::new(loader),
            needs_key_order: true,
            may_scatter: is_roomy
                && !plan.trace
                && plan.states.iter().all(|state| state.kind.is_scalar()),
            memory: resources.thread_share().min(MAX_MEMORY) / tables,
            pacing: Pacing::of_keys(resources),
            table: None,
            beside: Beside::default(),
            bags: Bags::default(),
            edges: Edges::default(),
            repeats: Repeats::new(Pacing::of_texts(resources)),
        }
    }

    /// Whether every record must reach its group apart and in order, as for a trace or a list.
    pub fn keeps_each_record(&self) -> bool {
        self.plan.trace || self.plan.has(StateKind::List)
    }

    /// From now on, records that leave the table are scattered, if they can be folded again.
    pub fn start_scattering(&mut self) {
        if self.may_scatter {
            self.outlet.scatter.get_or_insert_with(Scatter::default);
        }
    }

    /// What has been scattered must have been taken.
    pub fn stop_scattering(&mut self) {
        (self.may_scatter, self.outlet.scatter) = (false, None);
    }

    pub fn add(&mut self, text: &Text, batch: &Batch) -> Result<()> {
        let may_fold = !self.keeps_each_record();
        for first in (0..batch.keys.len()).step_by(MAX_BATCH) {
            let rows = first..batch.keys.len().min(first + MAX_BATCH);
            if may_fold && self.pacing.folds(rows.len()) {
                let mut table = self.table_with_room(&batch.keys[rows.clone()])?;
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
        table.find(text.padded(), keys, places);
        self.pacing.found(places);
        for (index, state) in self.plan.states.iter().enumerate() {
            let (cells, column) = (&mut table.cells()[index..], batch.numbers.get(state.column));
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
                        &mut self.beside,
                    );
                }
                kind if kind.is_scalar() => {
                    scalar::fold_rows(kind, cells, places, column, rows.start, &mut self.beside)
                }
                kind @ (StateKind::First | StateKind::Last) => {
                    self.edges.fold(kind, cells, places, text, texts(), (batch, rows.start))
                }
                kind @ StateKind::Tally => {
                    let (mut found, mut count) = ([(0, Span::ABSENT); MAX_BATCH], 0);
                    for ((&place, &key), &value) in
                        places.iter().zip(keys).zip(texts()).filter(|(_, value)| !value.is_empty())
                    {
                        found[count] = (
                            self.bags.find(&mut cells[place], text, key, index, kind) as u32,
                            value,
                        );
                        count += 1;
                    }
                    self.repeats.add(
                        &found[..count],
                        text,
                        self.memory,
                        &mut self.bags,
                        &mut self.outlet.loader,
                    )?;
                }
                kind => {
                    let (mut entries, mut count) =
                        ([(0, Short { units: 0, scale: 0 }); MAX_BATCH], 0);
                    for ((&place, &key), row) in places.iter().zip(keys).zip(rows.clone()) {
                        let Some(value) = state.contribution(text, batch, row) else { continue };
                        let bag = self.bags.find(&mut cells[place], text, key, index, kind);
                        if let Value::Short(entry) = value
                            && kind != StateKind::Values
                        {
                            entries[count] = (bag as u32, entry);
                            count += 1;
                        } else {
                            self.bags.add(bag, &value, 1, &mut self.outlet.loader)?;
                        }
                    }
                    self.bags.add_to_sketches(&entries[..count], &mut self.outlet.loader)?;
                }
            }
        }
        Ok(())
    }

    /// Sends rows on as they are.
    pub fn pass_on(&mut self, text: &Text, batch: &Batch, rows: Range<usize>) -> Result<()> {
        for row in rows {
            let key = batch.keys[row];
            self.outlet.build(
                &text.padded()[key.start as usize..],
                key.len(),
                &mut self.pacing,
                |items| {
                    batch
                        .values
                        .get(row)
                        .inspect(|&&values| item::write(items, TRACE, &Value::Text(&text[values])));
                    for (index, state) in self.plan.states.iter().enumerate() {
                        state
                            .contribution(text, batch, row)
                            .inspect(|value| item::write(items, index, value));
                    }
                },
            )?;
        }
        Ok(())
    }

    /// Sends a key's items on.
    pub fn add_items(&mut self, text: &Text, key: Span, items: Span) -> Result<()> {
        let key_bytes = &text.padded()[key.start as usize..];
        self.outlet
            .build(key_bytes, key.len(), &mut self.pacing, |record| record.extend_from(text, items))
    }

    fn table_with_room(&mut self, keys: &[Span]) -> Result<Table> {
        if let Some(mut table) = self.table.take() {
            let attached = self.beside.bytes + self.bags.bytes + self.edges.bytes;
            if table.make_room(self.memory, self.pacing.allowance(), attached)? {
                return Ok(table);
            }
            self.pacing.emptied(table.keys());
            if self.pacing.expects_recurrence() || !self.needs_key_order {
                self.start_scattering();
            }
            if table.slot_bytes() <= self.pacing.allowance().max(SMALL_TABLE) {
                return self.empty(|visit| table.drain(visit)).map(|()| table);
            }
            self.empty(|visit| table.consume(visit))?;
        }
        Table::new(self.plan.states.len(), keys.iter().map(|key| key.len()))
    }

    /// Empties the tables and frees their memory.
    pub fn release(&mut self) -> Result<()> {
        self.table.take().map_or(Ok(()), |table| self.empty(|visit| table.consume(visit)))?;
        self.repeats.release();
        Ok(())
    }

    /// Sends on the keys that `drain` visits, with all that hangs on them.
    fn empty(
        &mut self,
        drain: impl FnOnce(&mut dyn FnMut(&[u8], usize, &[u128]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let (mut bags, mut beside, edges) =
            (take(&mut self.bags), take(&mut self.beside), take(&mut self.edges));
        self.repeats.empty(&mut bags, &mut self.outlet.loader)?;
        drain(&mut |key, key_len, cells| {
            self.outlet.build(key, key_len, &mut self.pacing, |items| {
                for (index, (state, &cell)) in self.plan.states.iter().zip(cells).enumerate() {
                    match state.kind {
                        kind if kind.is_scalar() => {
                            item::write_cell(items, index, cell, &mut beside)
                        }
                        StateKind::First | StateKind::Last => edges.append_to(cell, index, items),
                        _ => bags.append_to(cell, items),
                    }
                }
            })
        })
    }
}
