//! Rows in aligned columns, under their names or beside bars.

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_aggregate::{Row, RowOutput, RowSink};
use mrtools_io::{OutputBuffer, Resources, Sink, Spool};
use mrtools_record::stats::Stats;
use mrtools_record::{Padded, Result, Text, show};
use parking_lot::Mutex;

use super::columns::ResultColumns;
use crate::stage::StageContext;

/// The maximum column width. A wider cell overflows, so that one long key does not widen every row.
const MAX_WIDTH: usize = 200;

const GAP: &str = "  ";
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// The formats `table` and `bars`. The rows are held back, since the widths of the columns are
/// known only after the last one.
pub struct AlignedTable<'a> {
    columns: &'a ResultColumns,
    has_bars: bool,
    /// The printed cells of all rows, each after its length.
    cells: Mutex<Spool<'a>>,
    extents: Mutex<Extents>,
    screen_width: usize,
    output: &'a dyn Sink,
    resources: &'a Resources,
}

/// The sizes that decide a table's layout.
#[derive(Clone)]
struct Extents {
    widths: Vec<usize>,
    /// The magnitude that the longest bar stands for.
    largest: f64,
}

impl Extents {
    fn widen(&mut self, column: usize, width: usize) {
        self.widths[column] = width.clamp(self.widths[column], MAX_WIDTH);
    }
}

impl<'a> AlignedTable<'a> {
    /// Returns a table with the columns' names above it.
    pub fn with_names(
        columns: &'a ResultColumns,
        context: &StageContext<'a, '_>,
    ) -> AlignedTable<'a> {
        let mut table =
            AlignedTable { has_bars: false, ..AlignedTable::with_bars(columns, context) };
        for (column, name) in columns.header.names.iter().enumerate() {
            table.extents.get_mut().widen(column, width_of(name));
        }
        table
    }

    /// Returns a table with a bar for each row's first result.
    pub fn with_bars(
        columns: &'a ResultColumns,
        context: &StageContext<'a, '_>,
    ) -> AlignedTable<'a> {
        let resources = context.resources;
        AlignedTable {
            columns,
            has_bars: true,
            cells: Mutex::new(Spool::new(resources, resources.budget.buffer_size())),
            extents: Mutex::new(Extents { widths: vec![0; columns.is_number.len()], largest: 0.0 }),
            screen_width: context.job.output.terminal_size().map_or(80, |(columns, _)| columns),
            output: context.output,
            resources,
        }
    }

    fn write_row(&self, fields: &[&[u8]], extents: &Extents, out: &mut Text) {
        // Padding is deferred until a cell follows it, so that no line ends in spaces.
        let mut pending_spaces = 0;
        let mut put = |cell: &str, before: usize, after: usize| {
            pending_spaces += before;
            if !cell.is_empty() {
                (0..std::mem::take(&mut pending_spaces)).for_each(|_| out.push(b' '));
                out.extend(cell.as_bytes());
            }
            pending_spaces += after + GAP.len();
        };
        for ((field, width), &is_number) in
            fields.iter().zip(&extents.widths).zip(&self.columns.is_number)
        {
            let cell = show::escaped(field);
            let padding = width.saturating_sub(show::width(&cell));
            if is_number { put(&cell, padding, 0) } else { put(&cell, 0, padding) }
        }
        if self.has_bars {
            let used = extents.widths.iter().map(|width| width + GAP.len()).sum();
            let room = self.screen_width.saturating_sub(used).max(10);
            let value = bar_value(fields[self.columns.key_fields]);
            put(&bar(value / extents.largest * room as f64), 0, 0);
        }
        out.push(b'\n');
    }
}

impl Sink for AlignedTable<'_> {
    fn write(&self, rows: &[u8]) -> Result<()> {
        self.cells.write(rows)
    }
}

impl RowOutput for AlignedTable<'_> {
    fn row_sink(&self) -> Box<dyn RowSink + '_> {
        Box::new(TableSink { table: self, extents: self.extents.lock().clone() })
    }

    fn finish(self: Box<Self>, _: &mut Stats) -> Result<()> {
        let extents = self.extents.lock();
        let names = &self.columns.header.names;
        let mut out = OutputBuffer::new(self.output, &self.resources.budget);
        if !self.has_bars {
            self.write_row(&names.iter().map(Vec::as_slice).collect_vec(), &extents, &mut out.text);
        }
        self.cells.lock().replay(|rows| {
            let rows = Text::from(rows);
            let cells = rows.padded().length_prefixed().map(Padded::bytes).collect_vec();
            cells.chunks(names.len()).try_for_each(|fields| {
                self.write_row(fields, &extents, &mut out.text);
                out.flush_if_full()
            })
        })?;
        out.flush()
    }
}

/// Prints and measures one thread's cells.
struct TableSink<'t, 'a> {
    table: &'t AlignedTable<'a>,
    extents: Extents,
}

impl RowSink for TableSink<'_, '_> {
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let start = out.text.len();
        for field in row.key_fields() {
            out.text.build_with_length(|text| text.extend(field));
        }
        for cell in row.cells {
            out.text.build_with_length(|text| row.write_cell(cell, text))?;
        }
        for (column, field) in out.text.padded().skip(start).length_prefixed().enumerate() {
            self.extents.widen(column, width_of(&field));
            if self.table.has_bars && column == self.table.columns.key_fields {
                self.extents.largest = self.extents.largest.max(bar_value(&field).abs());
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let mut all = self.table.extents.lock();
        all.largest = all.largest.max(self.extents.largest);
        self.extents
            .widths
            .iter()
            .enumerate()
            .for_each(|(column, &width)| all.widen(column, width));
        Ok(())
    }
}

fn width_of(field: &[u8]) -> usize {
    show::width(&show::escaped(field))
}

/// Returns the number that a cell shows, or 0. The text of `first` or `last` may be one too.
fn bar_value(cell: &[u8]) -> f64 {
    let number = cell.to_str().ok().and_then(|number| number.parse::<f64>().ok());
    number.filter(|number| number.is_finite()).unwrap_or(0.0)
}

/// Returns a bar `columns` wide, shaded if that is negative. Rounds up, so only zero gives no bar.
fn bar(columns: f64) -> String {
    if columns < 0.0 {
        return "░".repeat((-columns).ceil() as usize);
    }
    let eighths = (columns * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
