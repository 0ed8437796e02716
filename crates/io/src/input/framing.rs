//! Framing: where one record ends and the next begins.
//!
//! A stream asks its [`Framer`] where it may end a block. To add a kind of record, implement that,
//! return it from [`framer`], and say in [`ReadPlan::is_splittable`] whether it needs a stream.

use mrtools_record::scan::csv::FieldEnd;
use mrtools_record::{Context, Result, Text};

use super::context::ReadContext;
use super::decoded::DecodedInput;
use super::file::Input;
use super::plan::ReadPlan;
use super::position::BlockPosition;

/// A quoted CSV field is buffered beyond this length only once lookahead shows that it is closed.
const LONG_FIELD: usize = 256 << 10;

/// How far to look ahead for the end of such a field. In a pipe, it may never come.
const MAX_LOOKAHEAD: usize = 1 << 30;

/// A block that is still being read.
pub struct GrowingBlock<'b, 'a> {
    /// An LF, and then the bytes so far.
    pub text: &'b mut Text,
    /// The index in `text` after the last LF.
    pub lines_end: usize,
    /// Records which LFs lie inside a record.
    pub position: &'b mut BlockPosition<'a>,
}

/// The rule for where records end.
pub trait Framer: Send {
    /// Returns the index after the block's last whole record. It is called each time the block has
    /// grown. Once `source` has ended, all that it leaves in the text must be whole records.
    fn records_end(
        &self,
        block: &mut GrowingBlock<'_, '_>,
        source: &mut DecodedInput<'_>,
        context: &ReadContext<'_>,
    ) -> Result<usize>;

    /// If the last record is known to go on past an LF, names what keeps it open.
    fn open_delimiter(&self, _position: &BlockPosition<'_>) -> Option<&'static str> {
        None
    }
}

/// Returns the framer for an input whose preamble has been read.
pub fn framer(input: &Input, plan: &ReadPlan) -> Box<dyn Framer> {
    match input.csv_separator(plan) {
        Some(separator) => Box::new(CsvFramer { separator }),
        None => Box::new(LineFramer),
    }
}

/// Returns the message for a record that `delimiter` keeps open for too long.
pub fn unclosed(delimiter: &str, max_line: usize) -> String {
    format!("{delimiter} in this record is not closed within --max-line ({max_line} bytes)")
}

/// Every line is a record.
struct LineFramer;

impl Framer for LineFramer {
    fn records_end(
        &self,
        block: &mut GrowingBlock<'_, '_>,
        _: &mut DecodedInput<'_>,
        _: &ReadContext<'_>,
    ) -> Result<usize> {
        Ok(block.lines_end)
    }
}

/// A record ends at an LF that is not inside quotes.
struct CsvFramer {
    separator: u8,
}

const QUOTE: &str = "a quote";

impl Framer for CsvFramer {
    fn records_end(
        &self,
        block: &mut GrowingBlock<'_, '_>,
        source: &mut DecodedInput<'_>,
        context: &ReadContext<'_>,
    ) -> Result<usize> {
        let quotes = &mut block.position.quotes;
        quotes.scan(block.text, block.lines_end, self.separator);
        let is_long = block.text.len() - quotes.whole > LONG_FIELD;
        if !source.has_ended {
            if is_long && quotes.is_open() && quotes.whole == 1 {
                self.look_ahead(block, source, context)?;
            }
        } else if quotes.is_open() && !is_long && source.is_being_written() {
            // The quote is not malformed: the rest of its record has yet to be written.
            block.text.truncate(quotes.whole);
            context.count_unfinished_record();
        } else {
            quotes.finish(block.text, self.separator);
        }
        Ok(block.position.quotes.whole)
    }

    fn open_delimiter(&self, position: &BlockPosition<'_>) -> Option<&'static str> {
        position.quotes.is_open().then_some(QUOTE)
    }
}

impl CsvFramer {
    /// Looks ahead for the end of the open quoted field in the block's first record. If the field
    /// is not closed properly, the record ends with the field's first line.
    fn look_ahead(
        &self,
        block: &mut GrowingBlock<'_, '_>,
        source: &mut DecodedInput<'_>,
        context: &ReadContext<'_>,
    ) -> Result<()> {
        let quotes = &mut block.position.quotes;
        let Some(mut field) = quotes.unconfirmed_field(self.separator) else { return Ok(()) };
        let mut end = field.scan(quotes.unscanned(block.text));
        if end.is_none() {
            let found = source.reader.find_end(field, MAX_LOOKAHEAD, context.resources);
            end = found.context(|| source.cannot_read())?;
        }
        match end {
            Some(FieldEnd::Closed) => quotes.confirm_field(),
            Some(FieldEnd::Malformed) => quotes.give_up_and_rescan(block.text, self.separator),
            None => {
                return Err(block.position.error(
                    block.text,
                    1,
                    unclosed(QUOTE, context.plan.max_line),
                ));
            }
        }
        Ok(())
    }
}
