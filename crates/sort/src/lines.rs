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
    let bytes = &text.padded()[line.start as usize..];
    if key.start == line.start {
        return Record::new(bytes, key.len(), line.len()).store(out);
    }
    Record::store_after_key(out, &text.padded()[key.start as usize..], key.len(), |rest| {
        rest.push(LINE_FOLLOWS);
        rest.extend_padded(bytes, line.len());
    });
}

impl Loader {
    /// Adds a line with its key.
    #[inline]
    pub fn push_line(&mut self, text: &Text, key: Span, line: Span) -> Result<()> {
        self.stage(|staged| store_line(staged, text, key, line))
    }
}

impl Candidates<'_> {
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
        let padded = record.padded();
        let key_len = record.key_len();

        let has_own_key = key_len < record.len() && padded[key_len] == LINE_FOLLOWS;
        let start = if has_own_key { key_len + 1 } else { 0 };
        out.text.extend_padded(&padded[start..], record.len() - start);
        out.text.end_line();
        out.flush_if_full()
    }
}
