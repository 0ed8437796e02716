//! Turns records that come in key order into one output row for each key.

use mrtools_io::{Budget, OutputBuffer, Resources};
use mrtools_record::{Batch, Padded, Result, Text};
use mrtools_sort::{Consumer, CurrentKey, PageWriter, Record};

use crate::group::GroupState;
use crate::item::{self, Item, Items, TRACE, Value};
use crate::partial::PartialWriter;
use crate::plan::ReducePlan;
use crate::row::{Cell, Row, RowOutput, RowSink};
use crate::trace;

/// Once a group holds this many bytes of values, it is written as a partial result, and another is
/// started for the same key.
const PARTIAL_BYTES: usize = 512 << 10;

/// At about this size, a record of merged items is written and another is started.
const MERGED_BYTES: usize = 4 << 10;

/// What a [`Grouper`] writes for each group.
pub enum GroupOutput<'a> {
    /// Final rows.
    Rows(Box<dyn RowSink + 'a>),
    /// Partial results.
    Partial,
    /// Merged items, written as a run for a sorter that will receive more records.
    Merged(PageWriter),
}

/// The group being accumulated: its key and its state.
pub struct OpenGroup<'a> {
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
    plan: &'a ReducePlan,
    pub open: OpenGroup<'a>,
    output: GroupOutput<'a>,
    partials: PartialWriter,
    partial_bytes: usize,
    cells: Vec<Cell>,
    scratch: Text,
    /// The number of keys seen.
    pub groups: u64,
    /// The number of partial results written.
    pub partials_written: u64,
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
            open: OpenGroup::new(plan, resources),
            output,
            partials: PartialWriter::new(plan),
            partial_bytes: resources.budget.buffer_size().min(PARTIAL_BYTES),
            cells: vec![Cell::Empty; plan.ops.len()],
            scratch: Text::default(),
            groups: 0,
            partials_written: 0,
        }
    }

    /// Creates a grouper that sends final rows to `rows`.
    pub fn of_rows(
        plan: &'a ReducePlan,
        rows: &'a dyn RowOutput,
        resources: &'a Resources,
    ) -> Grouper<'a> {
        Grouper::new(plan, GroupOutput::Rows(rows.row_sink()), resources)
    }

    /// Opens the group with this key, closing any other. If it is
    /// already open and has outgrown one partial result, writes that partial result.
    #[inline(always)]
    pub fn enter(&mut self, key: Padded<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let is_partial = matches!(self.output, GroupOutput::Partial);
        if !self.open.key.is(key) {
            self.close(out)?;
            self.open.key.open(key);
            self.groups += 1;
        } else if is_partial && self.open.group.bytes() > self.partial_bytes {
            self.write_partial(out, false)?;
        } else {
            return Ok(());
        }
        if self.plan.trace {
            trace::key(if is_partial { "combine" } else { "reduce" }, &key);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn add_items<'i>(&mut self, items: impl Iterator<Item = Item<'i>>) -> Result<()> {
        for item in items {
            match item.value {
                Value::Text(text) if item.state == TRACE => trace::values(text),
                value => self.open.group.states[item.state].add(value, item.count),
            }
        }
        self.spill_if_full()
    }

    #[inline]
    pub fn add_row(&mut self, text: &Text, batch: &Batch, row: usize) -> Result<()> {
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
    pub fn close(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        if !self.open.key.close() {
            return Ok(());
        }
        match self.output {
            GroupOutput::Rows(_) => self.write_row(out),
            GroupOutput::Partial => self.write_partial(out, true),
            GroupOutput::Merged(_) => self.write_items(out),
        }
    }

    /// Finishes the open group and passes its row on.
    #[inline]
    fn write_row(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        let GroupOutput::Rows(sink) = &mut self.output else { return Ok(()) };
        let OpenGroup { key, group } = &mut self.open;
        group.finish(&mut self.cells)?;
        let row = Row {
            key: (self.plan.key_fields() > 0).then(|| key.text().padded()),
            cells: &self.cells,
            decimals: self.plan.decimals,
            lists: Some(&*group),
        };
        if self.plan.trace {
            self.scratch.clear();
            row.write_cells(&mut self.scratch)?;
            trace::result(&self.scratch);
        }
        sink.push(&row, out)?;
        group.clear();
        out.flush_if_full()
    }

    /// Prints the open group as a partial result, and empties it. `is_last` is false if more
    /// partial results will follow for the same key.
    #[inline]
    fn write_partial(&mut self, out: &mut OutputBuffer<'_>, is_last: bool) -> Result<()> {
        let OpenGroup { key, group } = &mut self.open;
        if self.plan.key_fields() > 0 {
            out.text.extend_padded(key.text().padded());
            out.text.push(b'\t');
        }
        let values_start = out.text.len();
        self.partials.write(group, is_last, &mut out.text)?;
        if self.plan.trace {
            trace::result(&(*out.text)[values_start..]);
        }
        out.text.end_line();
        self.partials_written += 1;
        out.flush_if_full()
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

/// Ends the rows of a result, after all groups are closed. Returns the number of groups.
///
/// Without key fields there is always one group, so an empty input gets a row here, unless the plan
/// leaves that to another task.
pub fn finish_rows(
    groupers: &mut [&mut Grouper<'_>],
    rows: &dyn RowOutput,
    budget: &Budget,
) -> Result<u64> {
    let count = |groupers: &[&mut Grouper<'_>]| groupers.iter().map(|grouper| grouper.groups).sum();
    let plan = groupers[0].plan;
    if count(groupers) == 0 && plan.key_fields() == 0 && plan.writes_empty_group {
        let mut out = OutputBuffer::new(rows, budget);
        groupers[0].enter(Padded::EMPTY, &mut out)?;
        groupers[0].close(&mut out)?;
        out.flush()?;
    }
    for grouper in groupers.iter_mut() {
        if let GroupOutput::Rows(sink) = &mut grouper.output {
            sink.finish()?;
        }
    }
    Ok(count(groupers))
}
