//! `--format`: converts the final rows from tab-separated records to the chosen format.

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

/// Returns the default name of a key field: `key`, or `key1`, `key2` and so on if there are
/// several.
pub fn unnamed_key(field: usize, key_fields: usize) -> Vec<u8> {
    if key_fields == 1 { "key".into() } else { format!("key{field}").into() }
}

impl ResultColumns {
    /// Names the key columns from `header`, and each op's column as the op was written.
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

    /// Calls `produce` with a sink for rows, and writes them to the stage's output in `format`.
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
            // Spool the rows, since column widths are known only after the last one.
            Format::Table | Format::Bars => {
                let rows =
                    Mutex::new(Spool::new(stage.resources, stage.resources.budget.buffer_size()));
                let produced = produce(&rows)?;
                table::write(self, &rows.into_inner(), format == Format::Bars, stage)?;
                Ok(produced)
            }
        }
    }
}

/// Splits a stream of chunks, which may end mid-row, into rows of fields.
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
