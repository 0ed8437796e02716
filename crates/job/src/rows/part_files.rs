//! Rows as tab-separated lines in several part files, by the hash of their key.

use mrtools_aggregate::{Row, RowBuffer, RowOutput, RowSink};
use mrtools_io::{Output, OutputBuffer, Sink};
use mrtools_record::stats::Stats;
use mrtools_record::{Result, Text};

use super::columns::ResultColumns;
use crate::part_writer::{OpenFrame, PartWriter};
use crate::partition::Partitioner;
use crate::stage::StageContext;
use crate::status::JobStatus;

/// The format of `-R` with `--output-dir`.
pub struct PartitionedRows<'a> {
    partitioner: Partitioner,
    writer: PartWriter<'a>,
    status: &'a JobStatus,
}

impl<'a> PartitionedRows<'a> {
    /// Creates the part files, each with the header if one is wanted.
    pub fn open(
        columns: &ResultColumns,
        partitioner: Partitioner,
        files: &'a Output,
        context: &StageContext<'a, '_>,
    ) -> Result<Self> {
        let header = context.header_text(Some(&columns.header));
        let write = |part, lines: &[u8]| files.write_part(part, lines);
        let writer = PartWriter::open(partitioner.count, &header, write, context.resources)?;
        Ok(PartitionedRows { partitioner, writer, status: context.job.status })
    }
}

impl Sink for PartitionedRows<'_> {
    fn write(&self, frames: &[u8]) -> Result<()> {
        self.writer.write(frames)
    }
}

impl RowOutput for PartitionedRows<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(PartitionSink(self.partitioner))
    }

    fn finish(self: Box<Self>, _: &mut Stats) -> Result<()> {
        self.status.note_partitions(self.writer.finish()?.into_iter());
        Ok(())
    }
}

struct PartitionSink(Partitioner);

impl RowSink for PartitionSink {
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let part = self.0.of_line(&row.key_bytes());
        let mut framed = FramedRow { part, frame: OpenFrame::new(part, &mut out.text), out };
        row.write_line(&mut framed)?;
        framed.frame.close(&mut framed.out.text);
        Ok(())
    }
}

/// The buffer for one row. A row with a list that outgrows it goes into several frames.
struct FramedRow<'b, 'a> {
    part: usize,
    frame: OpenFrame,
    out: &'b mut OutputBuffer<'a>,
}

impl RowBuffer for FramedRow<'_, '_> {
    fn text(&mut self) -> &mut Text {
        &mut self.out.text
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.out.is_full() {
            self.frame.close(&mut self.out.text);
            self.out.flush()?;
            self.frame = OpenFrame::new(self.part, &mut self.out.text);
        }
        Ok(())
    }
}
