//! `--trace`: prints each input line with its offset and the records it emitted.

use std::io::{BufWriter, Write, stderr};
use std::ops::Range;

use itertools::Itertools;
use mrtools_io::Block;
use mrtools_record::{Records, Text, show};

use crate::outcome::LineOutcome;

/// Prints the trace of a batch to standard error. `lines` gives, for each row of `records`, its
/// line's index in the batch.
pub fn show(
    block: &Block<'_>,
    batch: Range<usize>,
    outcomes: &[LineOutcome],
    lines: impl Iterator<Item = usize>,
    records: &[Records],
) {
    // Write errors are ignored, so that a failed trace does not fail the job.
    let mut out = BufWriter::new(stderr().lock());
    let mut rows = lines.enumerate().peekable();
    for (within, index) in batch.enumerate() {
        let offset = block.offset(index);
        if offset == 0 {
            _ = writeln!(out, "input\t{}", block.input().name());
        }
        let own_rows = rows.peeking_take_while(|&(_, line)| line == within);
        let emitted =
            own_rows.flat_map(|(row, _)| records.iter().map(move |records| (records, row)));
        let emitted = emitted.map(|(records, row)| describe(block.text, records, row)).join(" ");
        let outcome = match outcomes[within] {
            LineOutcome::Blank => "blank",
            LineOutcome::Bad => "bad",
            _ if emitted.is_empty() => "filtered",
            _ => &emitted,
        };
        _ = writeln!(
            out,
            "map\t{offset}\t{} -> {outcome}",
            show::visible(&block.text[block.lines.spans[index]])
        );
    }
}

fn describe(text: &Text, records: &Records, row: usize) -> String {
    let fields = match records {
        Records::Lines(lines) => text[lines[row]].split(|&byte| byte == b'\t').collect_vec(),
        Records::Columns(columns) => columns.iter().map(|column| &text[column[row]]).collect(),
    };
    format!("({})", fields.into_iter().map(show::visible).join(", "))
}
