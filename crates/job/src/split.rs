//! The split stage, where it prints: lines, or ranges of files.

use mrtools_io::Ordered;
use mrtools_record::{Header, Result, Text};

use crate::{Run, check_columns};

pub fn lines(run: &Run<'_, '_>, offsets: bool) -> Result<()> {
    let header = run.first_header()?;
    let with_offset = header
        .filter(|_| offsets)
        .map(|header| Header::of_names(vec![b"offset".into(), header.line.clone()]));
    run.write_header(with_offset.as_ref().or(header))?;
    let output = Ordered::new(run.output, run.resources);
    run.reader.read_all(&mut run.workers(|| ()), |(), block| {
        check_columns(block, header)?;
        let mut part = output.part(block.number());
        match block.verbatim().filter(|_| !offsets) {
            Some(lines) => part.wait_for_turn().and_then(|()| run.output.write(lines))?,
            None => {
                for (index, &line) in block.lines.spans.iter().enumerate() {
                    if offsets {
                        part.text
                            .extend(itoa::Buffer::new().format(block.offset(index)).as_bytes());
                        part.text.push(b'\t');
                    }
                    part.text.extend_from(block.text, line);
                    part.text.end_line();
                }
            }
        }
        block.counts.used += block.lines.spans.len() as u64;
        part.finish()
    })
}

pub fn ranges(run: &Run<'_, '_>, size: u64) -> Result<()> {
    let mut text = Text::default();
    for input in run.reader.inputs() {
        input.check_listable()?;
        input.for_each_range(size, run.reader.plan().max_line, |range| {
            text.extend(input.path.as_os_str().as_encoded_bytes());
            text.extend(format!("\t{}\t{}\n", range.start, range.end - range.start).as_bytes());
            if text.len() > run.resources.buffer_size() {
                run.output.write(&std::mem::take(&mut text))
            } else {
                Ok(())
            }
        })?;
    }
    run.output.write(&text)
}
