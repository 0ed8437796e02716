//! Lines as records: what `mr-sort` puts into the sorter, and how it prints them.

use mrtools_io::{Block, Part};
use mrtools_record::{Layout, Result};

use crate::{Consumer, Loader, Record};

/// Stands between a key that was built and its line. A key that is the start of its line is
/// followed by a tab or by nothing.
const LINE_FOLLOWS: u8 = b'\n';

/// Adds every line of `block`, keyed by its first `key_fields` fields.
pub fn load_lines(block: &mut Block<'_>, key_fields: usize, loader: &mut Loader<'_>) -> Result<()> {
    let layout = Layout { key_fields, ..Layout::default() };
    let block_len = block.text.len();
    loader.set_order(block.number())?;
    for batch in block.batches(16 << 10) {
        let lines = &block.lines.spans[batch];
        let keys = layout.cut_lines(block.text, lines).keys;
        let padded = block.text.padded();
        for (key, line) in keys.into_iter().zip(lines) {
            let bytes = &padded[line.start as usize..];
            if key.start == line.start {
                loader.push(Record::new(bytes, key.len(), line.len()))?;
            } else {
                loader.build(&padded[key.start as usize..], key.len(), |rest| {
                    rest.push(LINE_FOLLOWS);
                    rest.extend_padded(bytes, line.len());
                })?;
            }
        }
        block.text.truncate(block_len);
    }
    block.counts.used += block.lines.spans.len() as u64;
    Ok(())
}

/// Prints the lines that [`load_lines`] added.
#[derive(Clone, Default)]
pub struct LinePrinter;

impl Consumer for LinePrinter {
    #[inline]
    fn take(&mut self, record: Record<'_>, part: &mut Part<'_>) -> Result<()> {
        let (padded, key_len) = (record.padded(), record.key_len());
        let has_built_key = key_len < record.len() && padded[key_len] == LINE_FOLLOWS;
        let start = if has_built_key { key_len + 1 } else { 0 };
        part.text.extend_padded(&padded[start..], record.len() - start);
        part.text.end_line();
        part.flush_if_full()
    }
}
