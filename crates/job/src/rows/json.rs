//! Rows as JSON Lines.

use mrtools_aggregate::{Row, RowOutput, RowSink};
use mrtools_io::{OutputBuffer, Sink};
use mrtools_record::{Result, Text, show};

use super::columns::ResultColumns;

/// The format with one JSON object on each line.
pub struct JsonLines<'a> {
    columns: &'a ResultColumns,
    /// For each column, the JSON text before its value.
    prefixes: Vec<Vec<u8>>,
    output: &'a dyn Sink,
}

impl<'a> JsonLines<'a> {
    pub fn new(columns: &'a ResultColumns, output: &'a dyn Sink) -> JsonLines<'a> {
        let names = &columns.header.names;
        let prefix = |(index, name): (usize, &Vec<u8>)| {
            let mut prefix = vec![if index == 0 { b'{' } else { b',' }];
            // A parser would keep only one of two members with the same name.
            let is_repeat = names[..index].contains(name);
            let suffix = if is_repeat { format!("_{}", index + 1) } else { String::new() };
            write_string(&[name, suffix.as_bytes()].concat(), &mut prefix);
            prefix.push(b':');
            prefix
        };
        JsonLines { columns, prefixes: names.iter().enumerate().map(prefix).collect(), output }
    }
}

impl Sink for JsonLines<'_> {
    fn write(&self, lines: &[u8]) -> Result<()> {
        self.output.write(lines)
    }
}

impl RowOutput for JsonLines<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(JsonSink { format: self, cell: Text::default(), line: Vec::new() })
    }
}

struct JsonSink<'a> {
    format: &'a JsonLines<'a>,
    cell: Text,
    line: Vec<u8>,
}

impl RowSink for JsonSink<'_> {
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let JsonLines { columns, prefixes, .. } = self.format;
        self.line.clear();
        for (prefix, field) in prefixes.iter().zip(row.key_fields()) {
            self.line.extend(prefix);
            write_string(field, &mut self.line);
        }
        for (column, cell) in (columns.key_fields..).zip(row.cells) {
            self.line.extend(&prefixes[column]);
            self.cell.clear();
            row.write_cell(cell, &mut self.cell)?;
            match &*self.cell {
                [] => self.line.extend(b"null"),
                number if columns.is_number[column] => self.line.extend(number),
                text => write_string(text, &mut self.line),
            }
        }
        self.line.extend(b"}\n");
        out.text.extend(&self.line);
        Ok(())
    }
}

/// Writes `bytes` as a JSON string. JSON cannot hold invalid UTF-8, so such bytes are escaped, as
/// in `\xe9`, which keeps different keys distinct.
fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    serde_json::to_writer(out, &show::as_utf8(bytes)).expect("a string can be written to memory");
}
