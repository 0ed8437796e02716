//! Prints the input's lines in order, bare or with something before each.

use mrtools_io::{Block, OrderedOutput, Sink};
use mrtools_record::stats::Stats;
use mrtools_record::{Header, Result};

use crate::driver::{Operator, drive};
use crate::lines::{check_columns, copy_block};
use crate::part_writer::OpenFrame;
use crate::partition::Partitioner;
use crate::stage::{Stage, StageContext};

/// Prints the lines.
pub struct CopyLines {
    /// Whether to print each line's offset before it.
    pub offsets: bool,
}

impl Stage for CopyLines {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let header = context.first_header()?;
        if !self.offsets {
            context.write_header(header)?;
            return print_lines(LinePrefix::None, context.output, context);
        }
        let header =
            header.map(|header| Header::of_names(vec![b"offset".into(), header.line.clone()]));
        context.write_header(header.as_ref())?;
        print_lines(LinePrefix::Offset, context.output, context)
    }
}

/// What is printed before each line.
#[derive(Clone, Copy)]
pub enum LinePrefix {
    None,
    /// Its offset in its file, and a tab.
    Offset,
    /// The start of a frame for its key's part.
    Frame(Partitioner),
}

/// Prints the input's lines to `output`, without any header.
pub fn print_lines(
    prefix: LinePrefix,
    output: &dyn Sink,
    context: &StageContext<'_, '_>,
) -> Result<Stats> {
    let ordered = OrderedOutput::new(output, context.resources);
    drive(&LineOperator { prefix, header: context.first_header()?, ordered, output }, context)
}

struct LineOperator<'a> {
    prefix: LinePrefix,
    header: Option<&'a Header>,
    ordered: OrderedOutput<'a>,
    output: &'a dyn Sink,
}

impl Operator for LineOperator<'_> {
    type Worker = ();

    fn worker(&self) {}

    fn consume(&self, (): &mut (), block: &mut Block<'_>) -> Result<()> {
        if let LinePrefix::None = self.prefix {
            return copy_block(block, self.header, &self.ordered, self.output);
        }
        check_columns(block, self.header)?;
        block.counts.used += block.lines.spans.len() as u64;
        self.ordered.write_chunk(block.number(), |out| {
            let text = &mut out.text;
            for (index, &line) in block.lines.spans.iter().enumerate() {
                let frame = if let LinePrefix::Frame(partitioner) = self.prefix {
                    Some(OpenFrame::new(partitioner.of_line(&block.text[line]), text))
                } else {
                    text.extend(itoa::Buffer::new().format(block.offset(index)).as_bytes());
                    text.push(b'\t');
                    None
                };
                text.extend_from(block.text, line);
                text.end_line();
                frame.inspect(|frame| frame.close(text));
            }
            Ok(())
        })
    }
}
