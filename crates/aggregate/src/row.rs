//! Final rows, as typed values, and the interface of the steps that receive them.

use mrtools_io::{OutputBuffer, Sink};
use mrtools_record::number::Decimal;
use mrtools_record::stats::Stats;
use mrtools_record::{Padded, Result, Text};

/// An op's result.
#[derive(Clone, Default)]
pub enum Cell {
    /// There was no value to work with.
    #[default]
    Empty,
    /// A number, not yet rounded.
    Number(Decimal),
    /// One of the records' texts.
    Text(Vec<u8>),
    /// The texts of the state at this index. They are streamed, since they may not fit in memory.
    List(usize),
}

/// Where the texts of a [`Cell::List`] are kept.
pub(crate) trait ListSource {
    /// Writes the texts of the state at this index, separated by commas.
    fn write_list(&self, state: usize, out: &mut dyn RowBuffer) -> Result<()>;
}

/// A buffer that a row is printed into. It may be flushed in the middle of a long list.
pub trait RowBuffer {
    /// Returns the text to append to.
    fn text(&mut self) -> &mut Text;

    /// Passes the text on if it has outgrown its memory.
    fn flush_if_full(&mut self) -> Result<()>;
}

impl RowBuffer for Text {
    #[inline]
    fn text(&mut self) -> &mut Text {
        self
    }

    fn flush_if_full(&mut self) -> Result<()> {
        Ok(())
    }
}

impl RowBuffer for OutputBuffer<'_> {
    #[inline]
    fn text(&mut self) -> &mut Text {
        &mut self.text
    }

    fn flush_if_full(&mut self) -> Result<()> {
        OutputBuffer::flush_if_full(self)
    }
}

/// One key and its ops' results.
pub struct Row<'a> {
    /// The key fields, with tabs between them. `None` if all records make one group.
    pub key: Option<Padded<'a>>,
    /// One for each op.
    pub cells: &'a [Cell],
    /// The number of decimal places that numbers are printed with.
    pub(crate) decimals: Option<u32>,
    pub(crate) lists: Option<&'a dyn ListSource>,
}

impl<'a> Row<'a> {
    /// Returns the key with the tabs between its fields, which is empty if there is none.
    #[inline]
    pub fn key_bytes(&self) -> Padded<'a> {
        self.key.unwrap_or(Padded::EMPTY)
    }

    /// Returns each field of the key.
    pub fn key_fields(&self) -> impl Iterator<Item = &'a [u8]> {
        self.key.into_iter().flat_map(|key| key.bytes().split(|&byte| byte == b'\t'))
    }

    /// Prints one of the row's cells.
    #[inline]
    pub fn write_cell(&self, cell: &Cell, out: &mut impl RowBuffer) -> Result<()> {
        match (cell, self.decimals) {
            (Cell::Number(number), None) => number.write(out.text()),
            (Cell::Number(number), Some(places)) => number.rounded(places.into()).write(out.text()),
            (Cell::Text(text), _) => out.text().extend(text),
            (Cell::List(state), _) => {
                self.lists.expect("a stored row has texts for lists").write_list(*state, out)?
            }
            (Cell::Empty, _) => {}
        }
        Ok(())
    }

    /// Prints all cells, with tabs between them.
    #[inline]
    pub(crate) fn write_cells(&self, out: &mut impl RowBuffer) -> Result<()> {
        for (index, cell) in self.cells.iter().enumerate() {
            if index > 0 {
                out.text().push(b'\t');
            }
            self.write_cell(cell, out)?;
        }
        Ok(())
    }

    /// Prints the row as a tab-separated line.
    #[inline]
    pub fn write_line(&self, out: &mut impl RowBuffer) -> Result<()> {
        if let Some(key) = self.key {
            out.text().extend_padded(key);
            out.text().push(b'\t');
        }
        self.write_cells(out)?;
        out.text().end_line();
        Ok(())
    }

    /// Appends the row in a binary form that [`RowDecoder`] reads, for a step that holds rows back.
    /// Each value is a tag, a length and its bytes. A list becomes a text.
    pub fn encode(&self, out: &mut Text) -> Result<()> {
        if let Some(key) = self.key {
            out.push(KEY);
            out.build_with_length(|out| out.extend_padded(key));
        }
        for cell in self.cells {
            if let Cell::Number(number) = cell {
                out.push(NUMBER);
                out.build_with_length(|out| number.write(out));
            } else {
                out.push(if let Cell::Empty = cell { EMPTY } else { TEXT });
                out.build_with_length(|out| self.write_cell(cell, out))?;
            }
        }
        Ok(())
    }
}

// The tags of an encoded row's values.
const KEY: u8 = 0;
const EMPTY: u8 = 1;
const NUMBER: u8 = 2;
const TEXT: u8 = 3;

/// Reads the rows that [`Row::encode`] wrote.
pub struct RowDecoder {
    decimals: Option<u32>,
    cells: Vec<Cell>,
}

impl RowDecoder {
    /// Creates a decoder of rows whose numbers are printed with this many decimal places.
    pub fn new(decimals: Option<u32>) -> RowDecoder {
        RowDecoder { decimals, cells: Vec::new() }
    }

    /// Returns the row that all of `encoded` holds.
    pub fn decode<'a>(&'a mut self, encoded: Padded<'a>) -> Row<'a> {
        self.cells.clear();
        let mut key = None;
        let mut at = 0;
        while at < encoded.len() {
            let range = encoded.after_length(at + 1);
            let value = encoded.slice(range.clone());
            match encoded[at] {
                KEY => key = Some(value),
                EMPTY => self.cells.push(Cell::Empty),
                NUMBER => {
                    let number = Decimal::parse_own(&value).expect("`encode` wrote a number");
                    self.cells.push(Cell::Number(number));
                }
                _ => self.cells.push(Cell::Text(value.to_vec())),
            }
            at = range.end;
        }
        Row { key, cells: &self.cells, decimals: self.decimals, lists: None }
    }
}

/// A step that final rows go through, or the format that they end in.
///
/// Each thread passes the rows of a range of keys to its own [`RowSink`]. What those put into their
/// buffers comes back to this step's [`Sink::write`], in key order.
pub trait RowOutput: Sink {
    /// Returns the sink for one thread's rows.
    fn row_sink(&self) -> Box<dyn RowSink + '_>;

    /// Writes what was held back, once all row sinks are finished, and adds its counts to `stats`.
    fn finish(self: Box<Self>, _stats: &mut Stats) -> Result<()> {
        Ok(())
    }
}

/// One thread's part of a [`RowOutput`].
pub trait RowSink: Send {
    /// Takes the next row of a range of keys.
    fn push(&mut self, row: &Row<'_>, out: &mut OutputBuffer<'_>) -> Result<()>;

    /// Hands what it has gathered to its [`RowOutput`], after the last row.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
