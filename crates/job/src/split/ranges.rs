//! `mr-split --ranges`.

use mrtools_io::OutputBuffer;
use mrtools_record::Result;
use mrtools_record::stats::Stats;

use crate::stage::{Stage, StageContext};

/// Cuts the files into ranges of whole lines, and prints each one's path, start and length.
pub struct ListRanges {
    /// The approximate size of a range, in bytes.
    pub size: u64,
}

impl Stage for ListRanges {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let mut out = OutputBuffer::new(context.output, &context.resources.budget);
        for input in context.reader.inputs() {
            input.check_listable()?;
            input.for_each_range(self.size, context.reader.plan().max_line, |range| {
                out.text.extend(input.path.as_os_str().as_encoded_bytes());
                out.text
                    .extend(format!("\t{}\t{}\n", range.start, range.end - range.start).as_bytes());
                out.flush_if_full()
            })?;
        }
        out.flush()?;
        Ok(Stats::default())
    }
}
