//! Rows in aligned columns, under their names or beside bars.

use bstr::ByteSlice;
use mrtools_io::Spool;
use mrtools_record::{Result, show};

use super::{ResultColumns, RowSplitter};
use crate::StageContext;

/// The maximum column width. A wider cell overflows, so that one long key does not widen every row.
const MAX_WIDTH: usize = 200;

const GAP: &str = "  ";
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// Writes `rows` as a table, in two passes: one measures the columns, and one prints them.
pub fn write(
    columns: &ResultColumns,
    rows: &Spool<'_>,
    has_bars: bool,
    stage: &StageContext<'_, '_>,
) -> Result<()> {
    let names: Vec<&[u8]> = columns.header.names.iter().map(Vec::as_slice).collect();
    let for_each_row = |visit: &mut dyn FnMut(&[&[u8]]) -> Result<()>| {
        if !has_bars {
            visit(&names)?;
        }
        let mut splitter = RowSplitter::default();
        rows.replay(|bytes| splitter.feed(bytes, &mut *visit))
    };
    let size_of = |fields: &[&[u8]]| {
        let size =
            fields[columns.key_fields].to_str().ok().and_then(|number| number.parse::<f64>().ok());
        size.filter(|size| size.is_finite()).unwrap_or(0.0)
    };
    let mut widths = vec![0; names.len()];
    let mut largest = 0.0_f64;
    for_each_row(&mut |fields| {
        for (widest, field) in widths.iter_mut().zip(fields) {
            *widest = show::width(&show::escaped(field)).clamp(*widest, MAX_WIDTH);
        }
        if has_bars {
            largest = largest.max(size_of(fields).abs());
        }
        Ok(())
    })?;

    let screen_width = stage.context.output.terminal_size().map_or(80, |(columns, _)| columns);
    let room =
        screen_width.saturating_sub(widths.iter().map(|width| width + GAP.len()).sum()).max(10);
    let mut out = String::new();
    for_each_row(&mut |fields| {
        // Padding is deferred until a cell follows it, so that no line ends in spaces.
        let mut owed = 0;
        let mut put = |cell: &str, before: usize, after: usize| {
            owed += before;
            if !cell.is_empty() {
                out.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                out += cell;
            }
            owed += after + GAP.len();
        };
        for ((field, width), &is_number) in fields.iter().zip(&widths).zip(&columns.is_number) {
            let cell = show::escaped(field);
            let padding = width.saturating_sub(show::width(&cell));
            if is_number { put(&cell, padding, 0) } else { put(&cell, 0, padding) }
        }
        if has_bars {
            put(&bar(size_of(fields) / largest * room as f64), 0, 0);
        }
        out.push('\n');
        if out.len() > stage.resources.budget.buffer_size() {
            stage.output.write(std::mem::take(&mut out).as_bytes())
        } else {
            Ok(())
        }
    })?;
    stage.output.write(out.as_bytes())
}

/// Returns a bar `columns` wide, shaded if that is negative. Rounds up, so only zero gives no bar.
fn bar(columns: f64) -> String {
    if columns < 0.0 {
        return "░".repeat((-columns).ceil() as usize);
    }
    let eighths = (columns * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
