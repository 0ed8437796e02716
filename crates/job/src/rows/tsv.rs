//! Rows as tab-separated lines.

use mrtools_aggregate::{Row, RowOutput, RowSink};
use mrtools_io::{OutputBuffer, Sink};
use mrtools_record::Result;

use super::columns::ResultColumns;
use crate::stage::StageContext;

/// The default format.
pub struct Tsv<'a> {
    output: &'a dyn Sink,
}

impl<'a> Tsv<'a> {
    /// Writes the header, if one is wanted.
    pub fn open(columns: &ResultColumns, context: &StageContext<'a, '_>) -> Result<Tsv<'a>> {
        context.write_header(Some(&columns.header))?;
        Ok(Tsv { output: context.output })
    }
}

impl Sink for Tsv<'_> {
    fn write(&self, lines: &[u8]) -> Result<()> {
        self.output.write(lines)
    }
}

impl RowOutput for Tsv<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(TsvSink)
    }
}

struct TsvSink;

impl RowSink for TsvSink {
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        row.write_line(out)
    }
}
