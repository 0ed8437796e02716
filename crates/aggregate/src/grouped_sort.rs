//! `--sort-by`: aggregation in which the ops see each key's records in an order that the user
//! chose.
//!
//! Every record goes through the sorter. Its sort key is the group's key followed by the user's
//! keys. Its payload is the length of the group's key, that key, and the record's items.

use mrtools_io::{Block, OutputBuffer, Resources};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Batch, Padded, RecordSink, Records, Reject, Result, Span, Text};
use mrtools_sort::{Consumer, Loader, Record, SortKeys, Sorter};

use crate::boundary::BoundaryGroup;
use crate::grouper::Grouper;
use crate::item::{Item, Items, Value};
use crate::plan::ReducePlan;
use crate::records::{RecordCounts, RecordReader, RecordSlice};
use crate::row::RowOutput;

/// The state that the [`SortCollector`]s of an aggregation share.
pub struct GroupedSort<'a> {
    plan: &'a ReducePlan,
    order: &'a SortKeys,
    resources: &'a Resources,
    sorter: Sorter<'a>,
}

impl<'a> GroupedSort<'a> {
    /// Creates an aggregation that sorts by `order`, which must begin with the plan's key fields.
    pub fn new(plan: &'a ReducePlan, order: &'a SortKeys, resources: &'a Resources) -> Self {
        let sorter = Sorter::new(resources, resources.budget.sort_share()).metered();
        GroupedSort { plan, order, resources, sorter }
    }

    /// Returns a collector for one thread.
    pub fn collector(&self) -> SortCollector<'a> {
        SortCollector {
            plan: self.plan,
            order: self.order,
            reader: RecordReader::new(self.plan).without_partials(),
            loader: self.sorter.loader(),
            checked: Vec::new(),
            sort_keys: Vec::new(),
        }
    }

    /// Whether reading must pause for [`GroupedSort::spill`].
    pub fn is_full(&self) -> bool {
        self.sorter.is_full()
    }

    /// Frees memory by writing the records to disk.
    pub fn spill(&self, collectors: &mut [&mut SortCollector<'a>]) -> Result<()> {
        self.sorter.spill(&mut loaders(collectors))
    }

    /// Passes the final rows to `rows`, after the last record. Returns the number of groups.
    pub fn write_rows(
        &self,
        collectors: &mut [&mut SortCollector<'a>],
        rows: &dyn RowOutput,
    ) -> Result<u64> {
        let boundary = BoundaryGroup::new(self.plan, self.resources);
        let mut consumers = self.resources.per_thread(|| RangeGrouper {
            grouper: Grouper::of_rows(self.plan, rows, self.resources),
            boundary: &boundary,
            pending: Text::default(),
            most_pending: self.resources.budget.buffer_size(),
        });
        self.sorter.drain(&mut loaders(collectors), &mut consumers, rows)?;
        boundary.finish(
            &mut Vec::from_iter(consumers.iter_mut().map(|consumer| &mut consumer.grouper)),
            rows,
        )
    }

    /// Adds the count of its spills to `stats`.
    pub fn report(&self, stats: &mut Stats) {
        stats.add(Counter::SpilledRecords, self.sorter.spilled_records());
    }
}

fn loaders<'c>(collectors: &'c mut [&mut SortCollector<'_>]) -> Vec<&'c mut Loader> {
    collectors.iter_mut().map(|collector| &mut collector.loader).collect()
}

/// Parses one thread's records, and loads them into the sorter.
#[repr(align(128))]
pub struct SortCollector<'a> {
    plan: &'a ReducePlan,
    order: &'a SortKeys,
    reader: RecordReader<'a>,
    loader: Loader,
    /// The mapper's batches that have been checked and not yet committed.
    checked: Vec<Batch>,
    /// The sort keys of each of those batches.
    sort_keys: Vec<Vec<Span>>,
}

impl SortCollector<'_> {
    /// Prepares for `block`. Call it before a mapper adds that block's records.
    pub fn start(&mut self, block: &Block<'_>) -> Result<()> {
        self.loader.set_order(block.number())
    }

    /// Adds a block of raw records. A partial result is bad, since it has no fields to sort by.
    pub fn read(&mut self, block: &mut Block<'_>) -> Result<()> {
        self.start(block)?;
        for slice in self.reader.read_all(block)? {
            let RecordSlice::Raw(batch, indexes) = slice else { continue };
            let rows = 0..batch.keys.len();
            let lines = Vec::from_iter(rows.map(|row| block.lines.spans[indexes.of(row)]));
            let text_len = block.text.len();
            let sort_keys = self.order.of_lines(block.text, &lines, false, block.lines.has_control);
            for (row, sort_key) in sort_keys.into_iter().enumerate() {
                load(&mut self.loader, self.plan, block.text, sort_key, &batch, row)?;
            }
            block.text.truncate(text_len);
        }
        Ok(())
    }

    /// Returns the counts of the records read so far.
    pub fn counts(&self) -> &RecordCounts {
        &self.reader.counts
    }
}

impl RecordSink for SortCollector<'_> {
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        let (batches, rejects) = self.reader.cut(text, records);
        self.checked = batches;
        self.sort_keys.clear();
        for records in records {
            let lines = records.lines(text);
            self.sort_keys.push(self.order.of_lines(text, &lines, false, text.has_nul(&lines)));
        }
        rejects
    }

    fn commit(&mut self, text: &Text, _: &[Records]) -> Result<()> {
        self.reader.accept(&mut self.checked);
        for row in 0..self.checked[0].keys.len() {
            for (batch, sort_keys) in self.checked.iter().zip(&self.sort_keys) {
                load(&mut self.loader, self.plan, text, sort_keys[row], batch, row)?;
            }
        }
        Ok(())
    }
}

#[inline]
fn load(
    loader: &mut Loader,
    plan: &ReducePlan,
    text: &Text,
    sort_key: Span,
    batch: &Batch,
    row: usize,
) -> Result<()> {
    loader.build(text.slice(sort_key), |payload| {
        payload.build_with_length(|payload| payload.extend_from(text, batch.keys[row]));
        plan.write_items(text, batch, row, payload);
    })
}

/// Returns the group's key and the items in a payload that [`load`] wrote.
#[inline]
fn key_and_items(payload: Padded<'_>) -> (Padded<'_>, Padded<'_>) {
    let key = payload.after_length(0);
    (payload.slice(key.clone()), payload.skip(key.end))
}

/// One thread's consumer of sorted records. The sorter may cut its ranges within a group.
#[repr(align(128))]
struct RangeGrouper<'b, 'a> {
    grouper: Grouper<'a>,
    boundary: &'b BoundaryGroup<'a>,
    /// The payloads that are not yet grouped, each after its length.
    pending: Text,
    most_pending: usize,
}

impl Consumer for RangeGrouper<'_, '_> {
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.pending.build_with_length(|pending| pending.extend_padded(record.payload()));
        if self.pending.len() > self.most_pending { self.end_range(out) } else { Ok(()) }
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        let records = self.pending.padded().length_prefixed().map(key_and_items);
        let add = |grouper: &mut Grouper<'_>, (key, items), out: &mut OutputBuffer<'_>| {
            grouper.enter(key, out)?;
            grouper.add_items(Items::new(items).map(in_arrival_order))
        };
        self.boundary.group_chunk(&mut self.grouper, records, |(key, _)| key.bytes(), add, out)?;
        self.pending.clear();
        out.flush_if_full()
    }
}

/// Drops an item's position in the input. Among texts of equal position, `first` keeps the one that
/// arrives first and `last` the one that arrives last.
#[inline]
fn in_arrival_order(item: Item<'_>) -> Item<'_> {
    match item.value {
        Value::Positioned(_, text) => Item { value: Value::Positioned(0, text), ..item },
        _ => item,
    }
}
