//! Sequential reading, for pipes, small files, CSV and anything that must be decoded.

use std::sync::Arc;
use std::time::Duration;

use memchr::memrchr;
use mrtools_record::scan::count_lines;
use mrtools_record::{Result, Text};

use super::context::ReadContext;
use super::decoded::DecodedInput;
use super::file::{Input, Opened};
use super::framing::{Framer, GrowingBlock, framer, unclosed};
use super::head::Head;
use super::plan::LINE_MARGIN;
use super::position::{BlockPosition, LinesBefore};
use super::preamble::Preamble;
use crate::cancellation::POLL_INTERVAL;

/// An input that is decoded and split into blocks sequentially, by one thread at a time.
pub struct Stream<'a> {
    source: DecodedInput<'a>,
    framer: Box<dyn Framer>,
    /// The longest run of NULs that may be skipped.
    max_nuls: u64,
    /// NULs skipped before the first block.
    skipped_nuls: u64,
    /// The start of a record whose end has not been read.
    unfinished: Vec<u8>,
    offset: u64,
    lines: u64,
}

impl<'a> Stream<'a> {
    pub fn new(
        input: &'a Input,
        opened: Opened,
        context: Arc<ReadContext<'a>>,
    ) -> Result<Stream<'a>> {
        let plan = context.plan;
        let max_nuls = if plan.is_verbatim { 0 } else { opened.max_nuls() };
        let mut source = DecodedInput::new(input, opened, context);
        let head = if plan.is_verbatim { Head::default() } else { source.add_decoders()? };
        let skipped_nuls = head.skipped_nuls;
        let start = Preamble::read(input, plan, head, |text, most| {
            if !source.has_ended {
                source.append(text, most)?;
            }
            Ok(!source.has_ended)
        })?;
        let unfinished = (*start)[1..].to_vec();
        Ok(Stream {
            source,
            framer: framer(input, plan),
            max_nuls,
            skipped_nuls,
            unfinished,
            offset: 0,
            lines: 0,
        })
    }

    pub fn input(&self) -> &'a Input {
        self.source.input
    }

    /// Whether all its records have been handed out.
    pub fn is_done(&self) -> bool {
        self.source.has_ended && self.unfinished.is_empty()
    }

    /// Reads a block of whole records. It is a short one if the input stalls.
    pub fn read(
        &mut self,
        number: u64,
        text: &mut Text,
        context: &ReadContext<'_>,
    ) -> Result<BlockPosition<'a>> {
        let lines_before = LinesBefore::Counted(self.lines);
        let mut position = BlockPosition::new(self.input(), number, 1, self.offset, lines_before);
        position.hole.len = std::mem::take(&mut self.skipped_nuls);
        text.clear();
        text.push(b'\n');
        text.extend(&self.unfinished);

        let end =
            self.fill(GrowingBlock { text, lines_end: 1, position: &mut position }, context)?;
        self.unfinished = (**text)[end..].to_vec();
        text.truncate(end);
        self.offset += end as u64 - 1 + position.hole.len;
        self.lines += count_lines(text) - 1;
        Ok(position)
    }

    /// Reads until `block` can be handed out. Returns the index after its last whole record.
    fn fill(
        &mut self,
        mut block: GrowingBlock<'_, '_>,
        context: &ReadContext<'_>,
    ) -> Result<usize> {
        let plan = context.plan;
        let block_size = context.resources.budget.block_size;
        let source = &mut self.source;
        let mut searched = 1;
        loop {
            if source.has_ended {
                block.position.end_last_line(block.text, plan.max_line)?;
            }
            if let Some(at) = (**block.text).get(searched..).and_then(|new| memrchr(b'\n', new)) {
                block.lines_end = searched + at + 1;
            }
            let end = self.framer.records_end(&mut block, source, context)?;
            let has_record = end > 1;
            let open_delimiter = self.framer.open_delimiter(block.position);
            if !has_record && block.position.hole.len < self.max_nuls && open_delimiter.is_none() {
                block.position.shorten_hole(block.text, 1);
            }
            searched = block.text.len();
            // The last line may be too long only because of leading NULs. That is decided when it
            // starts a block of its own.
            let is_too_long = searched - end > plan.max_line + LINE_MARGIN;
            let is_full = searched > block_size || is_too_long;
            if source.has_ended || (has_record && (is_full || source.stalls(Duration::ZERO))) {
                return Ok(end);
            }
            if is_too_long {
                if let Some(delimiter) = open_delimiter {
                    return Err(block.position.error(
                        block.text,
                        end,
                        unclosed(delimiter, plan.max_line),
                    ));
                }
                block.position.is_cut_short = true;
                source.has_ended = true;
                continue;
            }
            // For `--every`, return an empty block when the input stalls. Not for decoded input,
            // whose decoder may hold lines that `poll` cannot see.
            if plan.ticks && !source.is_decoded && source.stalls(POLL_INTERVAL) {
                return Ok(end);
            }
            // Reads start small, to avoid zeroing a whole block for a small file.
            let room = if searched > block_size { block_size } else { block_size + 1 - searched };
            let room = room.min(block.text.capacity().max(32 << 10));
            source.append(block.text, room)?;
        }
    }
}
