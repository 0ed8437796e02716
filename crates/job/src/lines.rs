//! Helpers for the stages that pass whole lines on.

use mrtools_io::{Block, OrderedOutput, Sink};
use mrtools_record::{Header, Result, Span, Text, fail, marks};

/// Fails if the columns of the block's input are not in the same positions as in `first`. Stages
/// that pass whole lines on need this check.
pub fn check_columns(block: &Block<'_>, first: Option<&Header>) -> Result<()> {
    match block.input().header().zip(first).filter(|(header, first)| header.line != first.line) {
        Some((header, first)) => header
            .check_in_place(first, 1..=first.names.len())
            .or_else(|why| fail!("{}: {why}", block.input().name())),
        None => Ok(()),
    }
}

/// Returns the lines of a block to send to a program. Skips empty lines, and rejects partial
/// results as bad lines.
pub fn lines_for_program(block: &mut Block<'_>, first: Option<&Header>) -> Result<Vec<Span>> {
    check_columns(block, first)?;
    let mut lines = block.lines.spans.clone();
    if block.lines.has_control {
        for (index, line) in lines.iter_mut().enumerate() {
            if marks::is_partial(&block.text[*line]) {
                block.reject(index, marks::PARTIAL_AS_TEXT)?;
                *line = Span::ABSENT;
            }
        }
    }
    if block.lines.has_control || block.lines.empty > 0 {
        lines.retain(|line| !line.is_empty());
    }
    block.counts.blank += block.lines.empty as u64;
    block.counts.used += lines.len() as u64;
    Ok(lines)
}

/// Writes the given lines of a block with a single write.
pub fn write_lines(block: &Block<'_>, lines: &[Span], output: &dyn Sink) -> Result<()> {
    if let Some(all) = block.verbatim().filter(|_| lines.len() == block.lines.spans.len()) {
        return output.write(all);
    }
    let mut text = Text::default();
    for &line in lines {
        text.extend_from(block.text, line);
        text.end_line();
    }
    output.write(&text)
}

/// Prints all lines of a block as its chunk of `ordered`, which must write to `sink`.
pub fn copy_block(
    block: &mut Block<'_>,
    first: Option<&Header>,
    ordered: &OrderedOutput<'_>,
    sink: &dyn Sink,
) -> Result<()> {
    check_columns(block, first)?;
    block.counts.used += block.lines.spans.len() as u64;
    ordered.write_chunk(block.number(), |out| {
        if let Some(lines) = block.verbatim() {
            // Flushing waits for the earlier blocks, after which the lines need no copy.
            out.flush()?;
            return sink.write(lines);
        }
        for &line in &block.lines.spans {
            out.text.extend_from(block.text, line);
            out.text.end_line();
        }
        Ok(())
    })
}
