//! What an expression is evaluated against.

use std::ops::Range;

use mrtools_io::Block;
use mrtools_record::{Reject, Span};

use crate::pattern::Matcher;
use crate::source::Rows;
use crate::time::Clock;

/// The context in which expressions are evaluated for one batch of rows.
pub(crate) struct EvalContext<'s, 'b, 'p> {
    pub block: &'s mut Block<'b>,
    /// The range of the block's lines that this batch covers.
    pub batch: Range<usize>,
    pub rows: &'s Rows,
    pub clock: &'s Clock,
    pub matchers: &'s mut [Matcher<'p>],
    /// The lines found to be bad, by their index in the batch. Their values are missing.
    pub rejects: &'s mut Vec<Reject>,
}

impl EvalContext<'_, '_, '_> {
    pub(super) fn line_index(&self, row: u32) -> usize {
        self.batch.start + self.rows.lines[row as usize] as usize
    }

    pub(super) fn line(&self, row: u32) -> Span {
        self.block.lines.spans[self.line_index(row)]
    }

    #[cold]
    pub(super) fn reject(&mut self, row: u32, reason: String) {
        self.rejects.push(Reject { row: self.rows.lines[row as usize] as usize, reason });
    }
}
