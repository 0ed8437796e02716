//! Turns records that come in key order into one output row for each key.

use mrtools_io::{OutputBuffer, Resources};
use mrtools_record::number::Decimal;
use mrtools_record::{Batch, Padded, Result, Text};
use mrtools_sort::{Candidates, Consumer, CurrentKey, PageWriter, Record};

use crate::group::{Cell, GroupState};
use crate::item::{self, Items, TRACE, Value};
use crate::partial::PartialWriter;
use crate::plan::ReducePlan;
use crate::trace;

/// Once a group holds this many bytes of values, it is written as a partial result, and another is
/// started for the same key.
const PARTIAL_BYTES: usize = 512 << 10;

/// At about this size, a record of merged items is written and another is started.
const MERGED_BYTES: usize = 4 << 10;

/// What a [`Grouper`] writes for each group.
pub enum GroupOutput<'a> {
    /// Final rows, in key order.
    Final,
    /// Final rows, as candidates for the top N by the first op's result.
    Top(Candidates<'a>),
    /// Partial results.
    Partial,
    /// Merged items, written as a run for a sorter that will receive more records.
    Merged(PageWriter),
}

/// The group being accumulated: its key and its state.
pub(crate) struct OpenGroup<'a> {
    pub key: CurrentKey,
    group: GroupState<'a>,
}

impl<'a> OpenGroup<'a> {
    pub fn new(plan: &'a ReducePlan, resources: &'a Resources) -> OpenGroup<'a> {
        OpenGroup {
            key: CurrentKey::default(),
            group: GroupState::new(plan, resources, resources.budget.thread_share()),
        }
    }
}

/// Merges the consecutive records of each key and writes the result. Each thread has one, as the
/// last step of a combine or reduce stage.
#[repr(align(128))]
pub struct Grouper<'a> {
    pub(crate) plan: &'a ReducePlan,
    pub(crate) resources: &'a Resources,
    pub(crate) open: OpenGroup<'a>,
    output: GroupOutput<'a>,
    partials: PartialWriter,
    partial_bytes: usize,
    cells: Vec<Cell>,
    scratch: Text,
    /// The largest result of the first op that the top N has rejected. Groups with a smaller one
    /// are dropped without building a sort key.
    largest_rejected: Option<Decimal>,
    /// The number of keys seen.
    pub groups: u64,
    /// The number of rows or partial results written.
    pub written: u64,
}

impl<'a> Grouper<'a> {
    /// Creates a grouper with no open group.
    pub fn new(
        plan: &'a ReducePlan,
        output: GroupOutput<'a>,
        resources: &'a Resources,
    ) -> Grouper<'a> {
        Grouper {
            plan,
            resources,
            open: OpenGroup::new(plan, resources),
            output,
            partials: PartialWriter::new(plan),
            partial_bytes: resources.budget.buffer_size().min(PARTIAL_BYTES),
            cells: vec![Cell::Empty; plan.ops.len()],
            scratch: Text::default(),
            largest_rejected: None,
            groups: 0,
            written: 0,
        }
    }

    /// Opens the group with this key, closing any other. If it is
    /// already open and has outgrown one partial result, writes that partial result.
    #[inline]
    pub(crate) fn enter(&mut self, key: Padded<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let is_partial = matches!(self.output, GroupOutput::Partial);
        if !self.open.key.is(key) {
            self.close(out)?;
            self.open.key.open(key);
            self.groups += 1;
        } else if is_partial && self.open.group.bytes() > self.partial_bytes {
            self.write_row(out, false)?;
        } else {
            return Ok(());
        }
        if self.plan.trace {
            trace::key(if is_partial { "combine" } else { "reduce" }, &key);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn add_items(&mut self, items: Items<'_>) -> Result<()> {
        for item in items {
            match item.value {
                Value::Text(text) if item.state == TRACE => trace::values(text),
                value => self.open.group.states[item.state].add(value, item.count),
            }
        }
        self.spill_if_full()
    }

    #[inline]
    pub(crate) fn add_row(&mut self, text: &Text, batch: &Batch, row: usize) -> Result<()> {
        batch.values.get(row).inspect(|&&values| trace::values(&text[values]));
        self.open.group.add_row(text, batch, row);
        self.spill_if_full()
    }

    #[inline]
    fn spill_if_full(&mut self) -> Result<()> {
        if matches!(self.output, GroupOutput::Partial) {
            Ok(())
        } else {
            self.open.group.spill_if_full()
        }
    }

    /// Closes the open group, if any, and writes its output.
    #[inline]
    pub(crate) fn close(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        if !self.open.key.close() {
            return Ok(());
        }
        match self.output {
            GroupOutput::Final | GroupOutput::Partial => self.write_row(out, true),
            GroupOutput::Top(_) => self.offer_row(),
            GroupOutput::Merged(_) => self.write_items(out),
        }
    }

    /// Writes the row of a group with no records, which `-K 0` needs for an empty input.
    pub fn write_empty_group(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.enter(Padded::EMPTY, out)?;
        self.close(out)
    }

    /// Submits any buffered candidates to their [`mrtools_sort::Top`].
    pub fn submit(&mut self) -> Result<()> {
        if let GroupOutput::Top(candidates) = &mut self.output {
            candidates.submit()
        } else {
            Ok(())
        }
    }

    /// Writes the open group as a final row or a partial result. `is_last` is false if more partial
    /// results will follow for the same key.
    #[inline]
    fn write_row(&mut self, out: &mut OutputBuffer<'_>, is_last: bool) -> Result<()> {
        if !matches!(self.output, GroupOutput::Partial) {
            self.open.group.finish(&mut self.cells)?;
        }
        if self.plan.trace {
            let mut row = OutputBuffer::in_memory();
            self.print(&mut row, is_last)?;
            out.text.extend(&row.text);
        } else {
            self.print(out, is_last)?;
        }
        self.written += 1;
        out.flush_if_full()
    }

    /// Prints the key and the finished cells or the partial result, and empties the group.
    #[inline]
    fn print(&mut self, out: &mut OutputBuffer<'_>, is_last: bool) -> Result<()> {
        let OpenGroup { key, group } = &mut self.open;
        if self.plan.key_fields() > 0 {
            out.text.extend_padded(key.text().padded());
            out.text.push(b'\t');
        }
        let values_start = out.text.len();
        if let GroupOutput::Partial = self.output {
            self.partials.write(group, is_last, &mut out.text)?;
        } else {
            for (index, cell) in self.cells.iter().enumerate() {
                if index > 0 {
                    out.text.push(b'\t');
                }
                match (cell, self.plan.decimals) {
                    (Cell::Number(number), None) => number.write(&mut out.text),
                    (Cell::Number(number), Some(decimals)) => {
                        number.rounded(decimals.into()).write(&mut out.text)
                    }
                    (Cell::Text(text), _) => out.text.extend(text),
                    (Cell::Joined(state), _) => group.write_joined(*state, out)?,
                    (Cell::Empty, _) => {}
                }
            }
            group.clear();
        }
        if self.plan.trace {
            trace::result(&(*out.text)[values_start..]);
        }
        out.text.end_line();
        Ok(())
    }

    /// Finishes the open group, and adds its row to the top-N candidates if it qualifies.
    fn offer_row(&mut self) -> Result<()> {
        self.open.group.finish(&mut self.cells)?;
        if !self.rank() {
            self.open.group.clear();
            return Ok(());
        }
        let mut row = OutputBuffer::in_memory();
        self.print(&mut row, true)?;
        let GroupOutput::Top(candidates) = &mut self.output else { return Ok(()) };
        candidates.push_with(self.scratch.len(), |record| {
            record.extend(&self.scratch);
            record.extend(&row.text);
        })
    }

    /// Returns whether the finished group is a top-N candidate. If so, its sort key is in
    /// `scratch`.
    #[inline]
    fn rank(&mut self) -> bool {
        let number = if let Cell::Number(number) = &self.cells[0] { Some(number) } else { None };
        if number.is_some() && number < self.largest_rejected.as_ref() {
            return false;
        }
        write_rank(&self.cells[0], self.open.key.text(), &mut self.scratch);
        let is_beaten = !self.plan.trace
            && matches!(&self.output, GroupOutput::Top(candidates) if !candidates.admits(&self.scratch));
        if is_beaten && number.is_some() {
            self.largest_rejected = number.cloned();
        }
        !is_beaten
    }

    /// Writes the open group's states to the sorter run, as one or more records of items.
    fn write_items(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        let GroupOutput::Merged(pages) = &mut self.output else { return Ok(()) };
        let record = &mut self.scratch;
        let key_len = self.open.key.text().len();
        record.clear();
        record.extend(self.open.key.text());
        for (index, state) in self.open.group.states.iter_mut().enumerate() {
            state.drain(|value, count| {
                item::write_count(record, count);
                item::write(record, index, &value);
                if record.len() > 2 * key_len + MERGED_BYTES {
                    pages.take(Record::new(record.padded(), key_len), out)?;
                    record.truncate(key_len);
                }
                Ok(())
            })?;
        }
        pages.take(Record::new(record.padded(), key_len), out)
    }
}

impl Consumer for Grouper<'_> {
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.enter(record.key(), out)?;
        self.add_items(Items::new(record.payload()))
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.close(out)?;
        if let GroupOutput::Merged(pages) = &mut self.output {
            pages.end_range(out)
        } else {
            Ok(())
        }
    }
}

/// Sets `rank` to a sort key that orders by descending result, then by `key`. Non-numeric results
/// sort last.
fn write_rank(cell: &Cell, key: &Text, rank: &mut Text) {
    rank.clear();
    match cell {
        Cell::Number(number) => number.write_ordered(rank),
        Cell::Text(text) if let Ok(number) = Decimal::parse(text) => number.write_ordered(rank),
        _ => rank.push(0),
    }
    rank.invert_from(0);
    rank.extend_padded(key.padded());
}

/// Prints the rows of top-N candidates, without their sort keys.
#[derive(Default)]
pub struct RowPrinter {
    /// The number of rows printed.
    pub written: u64,
}

impl Consumer for RowPrinter {
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.written += 1;
        out.text.extend_padded(record.payload());
        out.flush_if_full()
    }
}
