//! Lines as records: what `mr-sort` puts into the sorter, and how it prints them.

use std::ops::Range;

use mrtools_io::{Block, OutputBuffer};
use mrtools_record::{Result, Span, Text};

use crate::{Candidates, Consumer, Loader, Record, SortKeys};

/// Separates a key from its line when the key is not a prefix of the line. No line contains it.
const LINE_FOLLOWS: u8 = b'\n';

impl SortKeys {
    /// Calls `visit` for each batch of the block's lines, with the block, the lines' indexes, and
    /// their keys.
    pub fn for_each_batch(
        &self,
        block: &mut Block<'_>,
        is_delimited: bool,
        mut visit: impl FnMut(&mut Block<'_>, Range<usize>, &[Span]) -> Result<()>,
    ) -> Result<()> {
        let block_len = block.text.len();
        for batch in block.batches(16 << 10) {
            let keys = self.of_lines(
                block.text,
                &block.lines.spans[batch.clone()],
                is_delimited,
                block.lines.has_control,
            );
            visit(block, batch, &keys)?;
            block.text.truncate(block_len);
        }
        Ok(())
    }
}

/// Appends a line with its key, as a stored record.
#[inline]
pub(crate) fn store_line(out: &mut Text, text: &Text, key: Span, line: Span) {
    if key.start == line.start {
        return Record::new(text.slice(line), key.len()).store(out);
    }
    Record::store_after_key(out, text.slice(key), |payload| {
        payload.push(LINE_FOLLOWS);
        payload.extend_from(text, line);
    });
}

impl Loader {
    /// Adds a line with its key.
    #[inline]
    pub fn push_line(&mut self, text: &Text, key: Span, line: Span) -> Result<()> {
        self.stage(|staged| store_line(staged, text, key, line))
    }
}

impl Candidates<'_, '_> {
    /// Adds a line with its delimited key, unless it cannot be in the top N. `position` increases
    /// through the input and breaks ties.
    #[inline]
    pub fn offer_line(&mut self, text: &Text, key: Span, line: Span, position: u64) -> Result<()> {
        if !self.admits(&text[key]) {
            return Ok(());
        }
        self.push_with(key.len() + size_of::<u64>(), |record| {
            record.extend_from(text, key);
            record.extend(&position.to_be_bytes());
            record.push(LINE_FOLLOWS);
            record.extend_from(text, line);
        })
    }
}

/// Prints sorted lines.
pub struct LinePrinter;

impl Consumer for LinePrinter {
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let has_own_key = record.payload().first() == Some(&LINE_FOLLOWS);
        let line = if has_own_key { record.payload().skip(1) } else { record.bytes() };
        out.text.extend_padded(line);
        out.text.end_line();
        out.flush_if_full()
    }
}
