//! The modes of the split stage that print lines or file ranges. See `parts` for the others.

use mrtools_io::OrderedOutput;
use mrtools_record::{Header, Result, Text};

use crate::{StageContext, check_columns};

/// Prints the input's lines in order, each preceded by its offset if `offsets` is set.
pub fn lines(stage: &StageContext<'_, '_>, offsets: bool) -> Result<()> {
    let header = stage.first_header()?;
    let with_offset = header
        .filter(|_| offsets)
        .map(|header| Header::of_names(vec![b"offset".into(), header.line.clone()]));
    stage.write_header(with_offset.as_ref().or(header))?;
    let output = OrderedOutput::new(stage.output, stage.resources);
    stage.reader.read_all(&mut stage.workers(|| ()), |(), block| {
        check_columns(block, header)?;
        block.counts.used += block.lines.spans.len() as u64;
        output.write_chunk(block.number(), |out| {
            if let Some(lines) = block.verbatim().filter(|_| !offsets) {
                // Flushing waits for the earlier blocks, after which the lines need no copy.
                out.flush()?;
                return stage.output.write(lines);
            }
            for (index, &line) in block.lines.spans.iter().enumerate() {
                if offsets {
                    out.text.extend(itoa::Buffer::new().format(block.offset(index)).as_bytes());
                    out.text.push(b'\t');
                }
                out.text.extend_from(block.text, line);
                out.text.end_line();
            }
            Ok(())
        })
    })
}

/// Cuts the files into ranges of about `size` bytes, and prints each one's path, start and length.
pub fn ranges(stage: &StageContext<'_, '_>, size: u64) -> Result<()> {
    let mut text = Text::default();
    for input in stage.reader.inputs() {
        input.check_listable()?;
        input.for_each_range(size, stage.reader.plan().max_line, |range| {
            text.extend(input.path.as_os_str().as_encoded_bytes());
            text.extend(format!("\t{}\t{}\n", range.start, range.end - range.start).as_bytes());
            if text.len() > stage.resources.budget.buffer_size() {
                stage.output.write(&std::mem::take(&mut text))
            } else {
                Ok(())
            }
        })?;
    }
    stage.output.write(&text)
}
