//! The last row step, which only watches: it counts the rows, and finds the report page's top keys.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_aggregate::{Cell, Row, RowOutput, RowSink};
use mrtools_io::{OutputBuffer, Sink};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::status::JobStatus;
use crate::top_keys::TopKeys;

/// Passes every row on to `next`.
pub struct RowStats<'a> {
    next: Box<dyn RowOutput + 'a>,
    status: &'a JobStatus,
    rows: AtomicU64,
    top_keys: Mutex<TopKeys>,
}

impl<'a> RowStats<'a> {
    pub fn new(next: Box<dyn RowOutput + 'a>, status: &'a JobStatus) -> RowStats<'a> {
        RowStats { next, status, rows: AtomicU64::new(0), top_keys: Mutex::default() }
    }
}

impl Sink for RowStats<'_> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.next.write(bytes)
    }
}

impl RowOutput for RowStats<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(RowStatsSink {
            step: self,
            next: self.next.row_sink(),
            rows: 0,
            top_keys: self.status.has_page().then(TopKeys::default),
            printed: Text::default(),
        })
    }

    fn finish(self: Box<Self>, stats: &mut Stats) -> Result<()> {
        stats.add(Counter::ReduceOutputRecords, self.rows.into_inner());
        self.status.note_top_keys(self.top_keys.into_inner());
        self.next.finish(stats)
    }
}

#[repr(align(128))]
struct RowStatsSink<'s, 'a> {
    step: &'s RowStats<'a>,
    next: Box<dyn RowSink + 's>,
    rows: u64,
    top_keys: Option<TopKeys>,
    printed: Text,
}

impl RowSink for RowStatsSink<'_, '_> {
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        self.rows += 1;
        if let Some(top_keys) = &mut self.top_keys
            && let first @ (Cell::Number(_) | Cell::Text(_)) = &row.cells[0]
        {
            self.printed.clear();
            row.write_cell(first, &mut self.printed)?;
            top_keys.offer(&row.key_bytes(), &self.printed);
        }
        self.next.push(row, out)
    }

    fn finish(&mut self) -> Result<()> {
        self.step.rows.fetch_add(self.rows, Relaxed);
        if let Some(top_keys) = self.top_keys.take() {
            self.step.top_keys.lock().merge(top_keys);
        }
        self.next.finish()
    }
}
