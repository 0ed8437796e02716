//! Writes a mapper's records as lines.

use mrtools_io::Part;
use mrtools_record::{RecordSink, Records, Result, Text};

/// Prints records into a part of the output.
pub struct Printer<'p, 'a>(pub &'p mut Part<'a>);

impl RecordSink for Printer<'_, '_> {
    fn commit(&mut self, text: &Text, records: &[Records]) -> Result<()> {
        let part = &mut *self.0;
        for row in 0..records[0].len() {
            for record in records {
                match record {
                    Records::Lines(lines) => {
                        part.text.extend_from(text, lines[row]);
                        part.text.end_line();
                    }
                    Records::Columns(columns) => {
                        for (index, column) in columns.iter().enumerate() {
                            let field = column[row];
                            let room = part.text.spare(field.len() + 1);
                            Text::copy_padded(
                                room,
                                &text.padded()[field.start as usize..],
                                field.len(),
                            );
                            room[field.len()] =
                                if index + 1 == columns.len() { b'\n' } else { b'\t' };
                            part.text.advance(field.len() + 1);
                        }
                    }
                }
            }
            part.flush_if_full()?;
        }
        Ok(())
    }
}
