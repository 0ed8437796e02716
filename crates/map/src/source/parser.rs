//! The interface of a source's parser, and the rows that it fills.

use mrtools_io::Block;
use mrtools_record::{Reject, Result, Span};

/// The rows parsed from a batch of lines, stored by column.
#[derive(Default)]
pub(crate) struct Rows {
    /// Each row's line, as an index into the batch, in non-decreasing order.
    pub lines: Vec<u32>,
    /// A column for each field that the plan uses.
    pub fields: Vec<Vec<Span>>,
    /// `(row, count)` for each row that represents several records, sorted by row.
    pub repeats: Vec<(u32, usize)>,
    /// The lines that are not in the source's format. Their rows must be ignored.
    pub rejects: Vec<Reject>,
}

/// The byte range of a long line to parse next. Long lines are parsed in pieces because the rows
/// for all their words at once would take many times the line's size.
#[derive(Clone, Copy)]
pub(crate) struct LineChunk {
    pub start: usize,
    pub len: usize,
}

/// Per-thread parser that turns lines into [`Rows`].
pub(crate) trait SourceParser: Send {
    /// Prepares for a block's lines.
    fn start(&mut self, _block: &Block<'_>) -> Result<()> {
        Ok(())
    }

    /// Returns a name seen in the input that this field's name may be a misspelling of.
    fn similar_name(&self, _field: usize) -> Option<String> {
        None
    }

    /// Parses `lines`, or one `piece` of a single line, into the empty `rows`. Returns the offset
    /// of the next piece, if any.
    fn parse_lines(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        piece: Option<LineChunk>,
        rows: &mut Rows,
    ) -> Option<usize>;
}
