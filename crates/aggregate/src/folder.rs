//! Folds batches into a table, and empties the table into the sorter whenever it is full.

use std::mem::take;
use std::ops::Range;

use mrtools_record::{Batch, Result, Span, Text};
use mrtools_sort::Loader;

use crate::bags::{Bags, Repeats};
use crate::item::{self, TRACE, Value};
use crate::pacing::Pacing;
use crate::plan::ReducePlan;
use crate::state::StateKind;
use crate::table::scalar::{self, Beside};
use crate::table::{MAX_BATCH, MAX_MEMORY, Table};

pub struct Folder<'a> {
    plan: &'a ReducePlan,
    pub loader: Loader,
    /// What each table, with all that hangs on it, may take.
    memory: usize,
    pacing: Pacing,
    /// A key has a cell for each state. Those of states that are not scalar name a bag.
    table: Option<Table>,
    beside: Beside,
    bags: Bags,
    repeats: Option<Repeats>,
}

impl<'a> Folder<'a> {
    pub fn new(plan: &'a ReducePlan, loader: Loader, memory: usize) -> Folder<'a> {
        let tables = if plan.has(StateKind::Tally) { 2 } else { 1 };
        Folder {
            plan,
            loader,
            memory: memory.min(MAX_MEMORY) / tables,
            pacing: Pacing::new(),
            table: None,
            beside: Beside::default(),
            bags: Bags::default(),
            repeats: None,
        }
    }

    /// Whether every record must reach its group apart and in order, as for a trace or a list.
    pub fn keeps_each_record(&self) -> bool {
        self.plan.trace || self.plan.has(StateKind::List)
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
        table.find(text, keys, places);
        for (index, state) in self.plan.states.iter().enumerate() {
            let (cells, column) = (&mut table.cells()[index..], batch.numbers.get(state.column));
            if state.kind == StateKind::Squares {
                let squares = column.map(|column| column.squares(rows.clone()));
                scalar::fold_rows(
                    StateKind::Sum,
                    cells,
                    places,
                    squares.as_ref(),
                    0,
                    &mut self.beside,
                );
                continue;
            } else if state.kind.is_scalar() {
                scalar::fold_rows(state.kind, cells, places, column, rows.start, &mut self.beside);
                continue;
            }
            let mut repeats = (state.kind == StateKind::Tally)
                .then(|| self.repeats_with_room(&batch.texts[state.column].spans))
                .transpose()?;
            for ((&place, &key), row) in places.iter().zip(keys).zip(rows.clone()) {
                let Some(value) = state.contribution(text, batch, row) else { continue };
                let bag = self.bags.find(&mut cells[place], &text[key], index, state.kind);
                match (&mut repeats, &value) {
                    (Some(repeats), Value::Text(value)) => {
                        repeats.note(bag, text, text.span_of(value))
                    }
                    (_, &Value::Placed(position, _)) if !self.bags.yields_to(bag, position) => {}
                    _ => self.bags.add(bag, &value, 1, &mut self.loader)?,
                }
            }
            if let Some(mut repeats) = repeats {
                repeats.count();
                self.repeats = Some(repeats);
            }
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
                    .inspect(|&&values| item::write(items, TRACE, &Value::Text(&text[values])));
                for (index, state) in self.plan.states.iter().enumerate() {
                    state
                        .contribution(text, batch, row)
                        .inspect(|value| item::write(items, index, value));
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

    fn table_with_room(&mut self, keys: &[Span]) -> Result<Table> {
        let Some(mut table) = self.table.take() else {
            return Table::new(self.plan.states.len(), keys.iter().map(|key| key.len()));
        };
        if !table.make_room(
            self.memory,
            self.pacing.allowance,
            self.beside.bytes + self.bags.bytes,
        )? {
            self.pacing.emptied(table.keys());
            self.empty(&mut table)?;
        }
        Ok(table)
    }

    fn repeats_with_room(&mut self, texts: &[Span]) -> Result<Repeats> {
        let Some(mut repeats) = self.repeats.take() else { return Repeats::new(texts) };
        if !repeats.table.make_room(self.memory, self.pacing.allowance, 0)? {
            repeats.empty(&mut self.bags, &mut self.loader)?;
        }
        Ok(repeats)
    }

    /// Empties the tables and frees their memory.
    pub fn release(&mut self) -> Result<()> {
        self.table.take().map_or(Ok(()), |mut table| self.empty(&mut table))?;
        self.repeats = None;
        Ok(())
    }

    fn empty(&mut self, table: &mut Table) -> Result<()> {
        let (mut bags, mut beside) = (take(&mut self.bags), take(&mut self.beside));
        self.repeats
            .as_mut()
            .map_or(Ok(()), |repeats| repeats.empty(&mut bags, &mut self.loader))?;
        table.drain(|key, key_len, cells| {
            self.pacing.sent(&key[..key_len]);
            self.loader.build(key, key_len, |items| {
                for (index, (state, &cell)) in self.plan.states.iter().zip(cells).enumerate() {
                    if !state.kind.is_scalar() {
                        bags.append_to(cell, items);
                    } else if let Some(number) = scalar::take(cell, &mut beside) {
                        item::write(items, index, &number.into());
                    }
                }
            })
        })
    }
}
