//! `--top`: the row step that keeps the rows with the largest first result.

use mrtools_aggregate::{Cell, Row, RowDecoder, RowOutput, RowSink};
use mrtools_io::{OutputBuffer, Resources, Sink};
use mrtools_record::number::Decimal;
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Result, Text};
use mrtools_sort::{Candidates, Consumer, Record, Top};

/// Holds back the best rows, which may come in any order, and passes them to `next` at the end.
pub struct TopRows<'a> {
    top: Top<'a>,
    next: Box<dyn RowOutput + 'a>,
    decimals: Option<u32>,
}

impl<'a> TopRows<'a> {
    pub fn new(
        limit: usize,
        next: Box<dyn RowOutput + 'a>,
        decimals: Option<u32>,
        resources: &'a Resources,
    ) -> TopRows<'a> {
        TopRows { top: Top::new(limit, resources), next, decimals }
    }
}

/// The row sinks put nothing into their buffers, so nothing arrives here.
impl Sink for TopRows<'_> {
    fn write(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

impl RowOutput for TopRows<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(TopSink {
            candidates: self.top.candidates(),
            largest_rejected: None,
            record: Text::default(),
        })
    }

    fn finish(self: Box<Self>, stats: &mut Stats) -> Result<()> {
        let mut forwarder =
            RowForwarder { decoder: RowDecoder::new(self.decimals), next: self.next.row_sink() };
        stats.add(Counter::SpilledRecords, self.top.drain(&mut forwarder, &*self.next)?);
        forwarder.next.finish()?;
        drop(forwarder);
        self.next.finish(stats)
    }
}

/// Keeps those of one thread's rows that may be among the best.
struct TopSink<'s, 'a> {
    candidates: Candidates<'s, 'a>,
    /// A smaller first result can be dropped without building its rank.
    largest_rejected: Option<Decimal>,
    record: Text,
}

impl RowSink for TopSink<'_, '_> {
    fn push(&mut self, row: &Row<'_>, _: &mut OutputBuffer<'_>) -> Result<()> {
        let number = if let Cell::Number(number) = &row.cells[0] { Some(number) } else { None };
        if number.is_some() && number < self.largest_rejected.as_ref() {
            return Ok(());
        }
        self.record.clear();
        write_rank(row, &mut self.record);
        if !self.candidates.admits(&self.record) {
            if number.is_some() {
                self.largest_rejected = number.cloned();
            }
            return Ok(());
        }
        let rank_len = self.record.len();
        row.encode(&mut self.record)?;
        self.candidates.push_with(rank_len, |stored| stored.extend(&self.record))
    }

    fn finish(&mut self) -> Result<()> {
        self.candidates.submit()
    }
}

/// Fills the empty `rank` with a sort key that orders by descending first result, and then by key.
/// Results that are not numbers come last.
fn write_rank(row: &Row<'_>, rank: &mut Text) {
    match &row.cells[0] {
        Cell::Number(number) => number.write_ordered(rank),
        Cell::Text(text) if let Ok(number) = Decimal::parse(text) => number.write_ordered(rank),
        _ => rank.push(0),
    }
    rank.invert_from(0);
    rank.extend_padded(row.key_bytes());
}

/// Passes the best rows to the next step, in the order of their rank.
struct RowForwarder<'a> {
    decoder: RowDecoder,
    next: Box<dyn RowSink + 'a>,
}

impl Consumer for RowForwarder<'_> {
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.next.push(&self.decoder.decode(record.payload()), out)?;
        out.flush_if_full()
    }
}
