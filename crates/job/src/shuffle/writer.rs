//! Adds records to a shuffle, from a block of lines, from a mapper or from a task.

use mrtools_io::Block;
use mrtools_record::{Header, RecordSink, Records, Reject, Result, Text};
use mrtools_sort::{Loader, Record};

use super::keying::{RecordKeying, ShuffleBuffer};
use crate::lines::lines_for_program;

/// One thread's way into a shuffle.
#[repr(align(128))]
pub struct ShuffleWriter {
    pub(super) loader: Loader,
    /// The number of records added since the shuffle was last emptied.
    pub(super) records: u64,
    pub(super) buffer: ShuffleBuffer,
}

impl ShuffleWriter {
    /// Adds the bytes of a [`ShuffleBuffer`] after this writer's earlier records.
    pub fn add(&mut self, records: &[u8]) -> Result<()> {
        self.buffer.text.extend(records);
        self.load()
    }

    /// Adds the lines of a block, whose columns must agree with `header`.
    pub(crate) fn add_block(
        &mut self,
        block: &mut Block<'_>,
        header: Option<&Header>,
        keying: &RecordKeying,
    ) -> Result<()> {
        self.loader.set_order(block.number())?;
        let lines = lines_for_program(block, header)?;
        keying.key_lines(block.text, &lines, block.lines.has_control, &mut self.buffer);
        self.load()
    }

    /// Returns a sink for the records that a mapper makes of `block`.
    pub(crate) fn record_sink<'a>(
        &'a mut self,
        block: &Block<'_>,
        keying: &'a RecordKeying,
    ) -> Result<impl RecordSink + use<'a>> {
        self.loader.set_order(block.number())?;
        Ok(ShuffleSink { writer: self, keying })
    }

    /// Moves the buffered records into the sorter.
    pub(super) fn load(&mut self) -> Result<()> {
        let text = &self.buffer.text;
        let mut at = 0;
        while at < text.len() {
            let record;
            (record, at) = Record::read(text.padded(), at);
            self.loader.push(record)?;
            self.records += 1;
        }
        self.buffer.text.clear();
        Ok(())
    }
}

/// Adds a mapper's records to a shuffle.
struct ShuffleSink<'a> {
    writer: &'a mut ShuffleWriter,
    keying: &'a RecordKeying,
}

impl RecordSink for ShuffleSink<'_> {
    /// Rejects nothing. It encodes the records now, because `commit` cannot append to `text`.
    fn check(&mut self, text: &mut Text, records: &[Records]) -> Vec<Reject> {
        let by_emit = Vec::from_iter(records.iter().map(|records| records.lines(text)));
        let in_order =
            (0..records[0].len()).flat_map(|row| by_emit.iter().map(move |lines| lines[row]));
        let lines = Vec::from_iter(in_order.filter(|line| !line.is_empty()));
        self.writer.buffer.text.clear();
        self.keying.key_lines(text, &lines, text.has_nul(&lines), &mut self.writer.buffer);
        Vec::new()
    }

    fn commit(&mut self, _: &Text, _: &[Records]) -> Result<()> {
        self.writer.load()
    }
}
