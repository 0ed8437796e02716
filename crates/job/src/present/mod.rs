//! `--format`: shows final rows, which arrive as records, in another form.

mod json;
mod screen;
mod table;

use mrtools_aggregate::ReduceSpec;
use mrtools_io::{Sink, Spool};
use mrtools_record::{Header, Result};
use parking_lot::Mutex;

use crate::{Format, StageContext};
pub use screen::Screen;

/// The columns of the final rows.
pub struct ResultColumns {
    header: Header,
    key_fields: usize,
    is_number: Vec<bool>,
}

/// The name of a key field that no header names.
pub fn unnamed_key(field: usize, key_fields: usize) -> Vec<u8> {
    if key_fields == 1 { "key".into() } else { format!("key{field}").into() }
}

impl ResultColumns {
    /// A key field has its name from `header`, and an op's column is called as the op was written.
    pub fn new(spec: &ReduceSpec, header: Option<&Header>) -> ResultColumns {
        let key_name = |field| {
            header
                .and_then(|header| header.name(field))
                .map_or_else(|| unnamed_key(field, spec.key_fields), Vec::from)
        };
        let names =
            (1..=spec.key_fields).map(key_name).chain(spec.ops.iter().map(|op| op.name().into()));
        let is_number = std::iter::repeat_n(false, spec.key_fields)
            .chain(spec.ops.iter().map(|op| op.gives_number()));
        ResultColumns {
            header: Header::of_names(names.collect()),
            key_fields: spec.key_fields,
            is_number: is_number.collect(),
        }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Shows, on the run's output, the rows that `produce` writes to the sink that it is given.
    pub fn present<T>(
        &self,
        format: Format,
        stage: &StageContext<'_, '_>,
        produce: impl FnOnce(&dyn Sink) -> Result<T>,
    ) -> Result<T> {
        match format {
            Format::Tsv => {
                stage.write_header(Some(&self.header)).and_then(|()| produce(stage.output))
            }
            Format::Json => produce(&json::JsonLines::new(self, stage.output)),
            // No row can be aligned before the widest is known.
            Format::Table | Format::Bars => {
                let rows = Mutex::new(Spool::new(stage.resources, stage.resources.buffer_size()));
                let produced = produce(&rows)?;
                table::write(self, &rows.into_inner(), format == Format::Bars, stage)?;
                Ok(produced)
            }
        }
    }
}

/// Finds the rows in bytes that may be cut anywhere.
#[derive(Default)]
struct RowSplitter {
    unfinished: Vec<u8>,
}

impl RowSplitter {
    #[inline]
    fn feed(&mut self, bytes: &[u8], mut visit: impl FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
        let Some(last) = memchr::memrchr(b'\n', bytes) else {
            self.unfinished.extend(bytes);
            return Ok(());
        };
        self.unfinished.extend(&bytes[..=last]);
        let rows = &self.unfinished;
        let mut fields = Vec::new();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\t', b'\n', rows) {
            let field = &rows[std::mem::replace(&mut start, end + 1)..end];
            if rows[end] == b'\t' {
                fields.push(field);
            } else {
                fields.push(field.strip_suffix(b"\r").unwrap_or(field));
                visit(&fields)?;
                fields.clear();
            }
        }
        bytes[last + 1..].clone_into(&mut self.unfinished);
        Ok(())
    }
}
