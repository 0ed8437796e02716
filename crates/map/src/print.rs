//! Writes a mapper's records as lines.

use std::ops::Range;

use bstr::ByteSlice;
use mrtools_io::OutputBuffer;
use mrtools_record::{Header, Padded, RecordSink, Records, Result, Span, Text};

/// Number of rows printed at a time.
const ROWS_AT_ONCE: usize = 512;
/// If those rows exceed this many bytes, they are printed one by one instead.
const BYTES_AT_ONCE: usize = 256 << 10;

/// Prints records into an output buffer.
pub struct Printer<'p, 'a> {
    /// The buffer to write to.
    pub out: &'p mut OutputBuffer<'a>,
    /// The output's header, if a later stage would drop records that repeat it.
    pub header: Option<&'p Header>,
}

/// One field's span in every row, and the tab or newline to print after it.
type PrintedColumn<'a> = (&'a [Span], u8);

impl RecordSink for Printer<'_, '_> {
    fn commit(&mut self, text: &Text, records: &[Records]) -> Result<()> {
        let out = &mut *self.out;
        let header = self.header;
        let mut columns: Vec<PrintedColumn<'_>> = Vec::new();
        for records in records {
            match records {
                // A plan that emits whole lines emits nothing else. Only they can end in a CR.
                Records::Lines(lines) => {
                    return lines.iter().try_for_each(|&line| {
                        out.text.extend_from(text, line);
                        if header.is_some_and(|header| header.is_repeated_by(&text[line])) {
                            out.text.push(b'\t');
                        }
                        out.text.end_line();
                        out.flush_if_full()
                    });
                }
                Records::Columns(fields) => {
                    let ends = (1..=fields.len())
                        .map(|count| if count == fields.len() { b'\n' } else { b'\t' });
                    columns.extend(fields.iter().map(Vec::as_slice).zip(ends));
                }
            }
        }
        let count = records[0].len();
        (0..count).step_by(ROWS_AT_ONCE).try_for_each(|first| {
            print(text, &columns, first..count.min(first + ROWS_AT_ONCE), header, out)
        })
    }
}

fn print(
    text: &Text,
    columns: &[PrintedColumn<'_>],
    rows: Range<usize>,
    header: Option<&Header>,
    out: &mut OutputBuffer<'_>,
) -> Result<()> {
    let size_of = |(fields, _): &PrintedColumn<'_>| {
        fields[rows.clone()].iter().map(|field| field.len() + 1).sum::<usize>()
    };
    let size = columns.iter().map(size_of).sum();
    if size > BYTES_AT_ONCE && rows.len() > 1 {
        return rows
            .into_iter()
            .try_for_each(|row| print(text, columns, row..row + 1, header, out));
    }
    let room = out.text.spare(size);
    let padded = text.padded();
    let mut at = 0;
    if let [(keys, between), (values, end)] = *columns {
        for (&key, &value) in keys[rows.clone()].iter().zip(&values[rows]) {
            at = put(room, at, padded, key, between);
            at = put(room, at, padded, value, end);
        }
    } else {
        for row in rows {
            at = columns
                .iter()
                .fold(at, |at, &(fields, end)| put(room, at, padded, fields[row], end));
        }
    }
    out.text.advance(size);
    header.iter().for_each(|header| keep_from_header(header, &mut out.text, size));
    out.flush_if_full()
}

/// Appends an empty field to each row in the last `size` bytes that repeats the header. Otherwise
/// the next stage would drop the row as a second file's header, as in the output of `cat a b`.
fn keep_from_header(header: &Header, text: &mut Text, size: usize) {
    let start = text.len() - size;
    if (**text)[start..].lines().any(|row| header.is_repeated_by(row)) {
        let rows = (**text)[start..].to_vec();
        text.truncate(start);
        for row in rows.lines() {
            text.extend(row);
            text.extend(if header.is_repeated_by(row) { b"\t\n" } else { b"\n" });
        }
    }
}

/// Writes a field and the byte `end` at offset `at`, and returns the offset after them.
#[inline(always)]
fn put(room: &mut [u8], at: usize, padded: Padded<'_>, field: Span, end: u8) -> usize {
    // Most fields are short, so the wider copy is made only when it is needed.
    let to = &mut room[at..];
    let from = padded.slice(field.range());
    to[..16].copy_from_slice(&from.with_padding()[..16]);
    if field.len() > 16 {
        from.copy_to(to);
    }
    to[field.len()] = end;
    at + field.len() + 1
}
