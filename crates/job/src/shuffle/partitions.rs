//! The sorted output of a shuffle, divided among the programs that read it.

use std::fmt::{self, Display};

use bstr::ByteSlice;
use mrtools_io::{Sink, Spool};
use mrtools_record::Result;

use crate::partition::Partitioner;

/// A callback that writes whole lines to a sink.
pub type Feed<'a> = &'a (dyn Fn(&dyn Sink) -> Result<()> + Sync);

/// The sorted lines of one partition.
pub struct Partition<'a> {
    /// The partition's number.
    pub index: usize,
    /// Whether it has no line.
    pub is_empty: bool,
    /// Its size in bytes. That is unknown if its lines come straight from the sorter.
    pub(super) size: Option<u64>,
    /// Writes its lines.
    pub feed: Feed<'a>,
}

impl Display for Partition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partition {}", self.index)
    }
}

/// Cuts the sorted lines into ranges of about equal size, and returns their end offsets. Lines with
/// the same partition fields stay in the same range.
pub fn cut_into_ranges(sorted: &Spool<'_>, ranges: Partitioner) -> Result<Vec<u64>> {
    let next_boundary = |mut at: u64| {
        let mut is_first = true;
        let mut open = None::<Vec<u8>>;
        for piece in sorted.read(at..sorted.size()) {
            for line in piece?.lines_with_terminator() {
                let fields = ranges.hashed_fields(line.lines().next().unwrap_or_default()).0;
                let fields = fields.trim_end_with(|character| character == '\t');
                // Skip the first line, since `at` may be in the middle of it.
                if !std::mem::take(&mut is_first)
                    && open.get_or_insert_with(|| fields.into()) != fields
                {
                    return Ok(at);
                }
                at += line.len() as u64;
            }
        }
        Ok(at)
    };
    let mut end = 0;
    let mut end_of = |range: u128| {
        let wanted = (u128::from(sorted.size()) * range / ranges.count as u128) as u64;
        end = if wanted > end { next_boundary(wanted)? } else { end };
        Ok(end)
    };
    (1..=ranges.count as u128).map(&mut end_of).collect()
}
