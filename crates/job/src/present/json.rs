//! Rows as JSON Lines.

use mrtools_io::Sink;
use mrtools_record::{Result, show};
use parking_lot::Mutex;

use super::{ResultColumns, RowSplitter};

/// A sink that converts tab-separated rows to JSON objects, one per line.
pub struct JsonLines<'a> {
    /// For each column, the JSON text before its value, and whether the value is a number.
    members: Vec<(Vec<u8>, bool)>,
    key_fields: usize,
    rows: Mutex<RowSplitter>,
    output: &'a dyn Sink,
}

impl<'a> JsonLines<'a> {
    pub fn new(columns: &ResultColumns, output: &'a dyn Sink) -> JsonLines<'a> {
        let member = |(index, name): (usize, &Vec<u8>)| {
            let mut start = vec![if index == 0 { b'{' } else { b',' }];
            // A parser would keep only one of two members with the same name.
            let is_repeat = columns.header.names[..index].contains(name);
            let suffix = if is_repeat { format!("_{}", index + 1) } else { String::new() };
            write_string(&[name, suffix.as_bytes()].concat(), &mut start);
            start.push(b':');
            (start, columns.is_number[index])
        };
        let members = columns.header.names.iter().enumerate().map(member).collect();
        JsonLines { members, key_fields: columns.key_fields, rows: Mutex::default(), output }
    }
}

impl Sink for JsonLines<'_> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut out = Vec::new();
        self.rows.lock().feed(bytes, |fields| {
            for (index, ((start, is_number), field)) in self.members.iter().zip(fields).enumerate()
            {
                out.extend(start);
                match field {
                    [] if index >= self.key_fields => out.extend(b"null"),
                    _ if *is_number => out.extend(*field),
                    _ => write_string(field, &mut out),
                }
            }
            out.extend(b"}\n");
            Ok(())
        })?;
        self.output.write(&out)
    }
}

/// Writes `bytes` as a JSON string. JSON cannot hold invalid UTF-8, so such bytes are escaped, as
/// in `\xe9`, which keeps different keys distinct.
fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    serde_json::to_writer(out, &show::as_utf8(bytes)).expect("a string can be written to memory");
}
