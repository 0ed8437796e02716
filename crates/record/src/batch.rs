//! Records as columns: their keys, and the numbers that a reducer wants of them.

use std::ops::Range;

use crate::number::{Decimal, Short};
use crate::scan::Separator;
use crate::{Result, Span, Text, show};

/// A row that cannot be used, and why.
#[derive(Clone, Debug)]
pub struct Reject {
    /// Its index in the batch.
    pub row: usize,
    /// The cause, for the user.
    pub reason: String,
}

/// One record for each row of a batch.
pub enum Records {
    /// Each is a whole line, with tabs between its fields.
    Lines(Vec<Span>),
    /// Each has a field in every column. There is at least one column.
    Columns(Vec<Vec<Span>>),
}

impl Records {
    /// How many there are.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match self {
            Records::Lines(lines) => lines.len(),
            Records::Columns(columns) => columns[0].len(),
        }
    }
}

/// Takes a mapper's records, a batch at a time. A row has a record in each of `records`.
pub trait RecordSink {
    /// Looks at a batch, and returns the rows that it cannot use.
    fn check(&mut self, _text: &mut Text, _records: &[Records]) -> Vec<Reject> {
        Vec::new()
    }

    /// Takes the batch that has just passed [`RecordSink::check`].
    fn commit(&mut self, text: &Text, records: &[Records]) -> Result<()>;
}

/// Which fields of a record are wanted.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// How many fields make the key.
    pub key_fields: usize,
    /// The fields to read as numbers, counted from 1.
    pub number_fields: Vec<usize>,
    /// Whether all that follows the key is wanted as text.
    pub keeps_values: bool,
}

/// Some records, cut as a [`Layout`] says.
#[derive(Default)]
pub struct Batch {
    /// Each record's key: its key fields with the tabs between them.
    pub keys: Vec<Span>,
    /// A column for each of [`Layout::number_fields`].
    pub numbers: Vec<NumberColumn>,
    /// What follows each key, if [`Layout::keeps_values`].
    pub values: Vec<Span>,
    /// The records that have a non-number where a number is wanted.
    pub rejects: Vec<Reject>,
}

/// One field of some records, as numbers.
#[derive(Default)]
pub struct NumberColumn {
    /// A cell per row. One with a scale over [`Short::MAX_SCALE`] is a placeholder, and
    /// [`NumberColumn::get`] tells for what.
    pub cells: Vec<Short>,
    /// How many rows have no number.
    pub missing: usize,
    /// How many of those do not even have the field.
    pub absent: usize,
    long: Vec<Decimal>,
}

impl NumberColumn {
    const MISSING: u32 = 100;
    /// The cell's units are an index into `long`.
    const LONG: u32 = 101;

    /// The number in a row, or `None` if it is missing.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Decimal> {
        let cell = self.cells[row];
        match cell.scale {
            Self::MISSING => None,
            Self::LONG => Some(self.long[cell.units as usize].clone()),
            _ => Some(cell.into()),
        }
    }

    /// Whether a row has a number.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.cells[row].scale != Self::MISSING
    }

    fn parse(text: &Text, field: usize, spans: &[Span], rejects: &mut Vec<Reject>) -> NumberColumn {
        // A literal, such as the 1 of a word count, is one span in every row.
        if let [first, .., last] = spans
            && first == last
            && let Some(short) = Short::parse(text, *first)
            && spans.iter().fold(true, |same, span| same & (span == first))
        {
            return NumberColumn { cells: vec![short; spans.len()], ..NumberColumn::default() };
        }
        let mut column = NumberColumn::default();
        let mut cells = vec![Short { units: 0, scale: Self::MISSING }; spans.len()];
        for (row, (cell, &span)) in cells.iter_mut().zip(spans).enumerate() {
            match Short::parse(text, span) {
                Some(short) => *cell = short,
                None => {
                    if let Err(reason) = column.parse_unusual(text, field, span, cell) {
                        rejects.push(Reject { row, reason });
                    }
                }
            }
        }
        NumberColumn { cells, ..column }
    }

    #[cold]
    fn parse_unusual(
        &mut self,
        text: &Text,
        field: usize,
        span: Span,
        cell: &mut Short,
    ) -> Result<(), String> {
        let number = Decimal::parse_field(text, span)
            .map_err(|why| format!("field {field} is {}, {why}", show::excerpt(&text[span])))?;
        let Some(number) = number else {
            self.missing += 1;
            self.absent += usize::from(span == Span::ABSENT);
            return Ok(());
        };
        *cell = number.short().unwrap_or_else(|| {
            self.long.push(number);
            Short { units: self.long.len() as i64 - 1, scale: Self::LONG }
        });
        Ok(())
    }
}

impl Layout {
    /// Cuts records in either form.
    pub fn cut(&self, text: &mut Text, records: &Records) -> Batch {
        match records {
            Records::Lines(lines) => self.cut_lines(text, lines),
            Records::Columns(columns) => self.cut_columns(text, columns),
        }
    }

    /// Cuts tab-separated lines. The key of a line with too few fields is built at the end of
    /// `text`, padded with empty fields; any other key is the start of its line.
    pub fn cut_lines(&self, text: &mut Text, lines: &[Span]) -> Batch {
        let mut wanted = self.number_fields.clone();
        wanted.extend((self.key_fields > 0).then_some(self.key_fields));
        wanted.sort_unstable();
        wanted.dedup();
        let mut columns = Separator::TAB.columns(text, lines, &wanted);
        let place = |field| wanted.binary_search(&field).ok();
        let mut batch = self.read_values(text, |field| &columns[place(field).unwrap_or_default()]);
        batch.keys = match place(self.key_fields) {
            None => lines.iter().map(|line| line.part(0..0)).collect(),
            Some(at) => columns.swap_remove(at),
        };
        if self.key_fields > 1 {
            for (key, &line) in batch.keys.iter_mut().zip(lines) {
                if *key == Span::ABSENT {
                    *key = self.padded_key(text, line);
                } else {
                    key.start = line.start;
                }
            }
        }
        if self.keeps_values {
            let after_key = |(line, key): (&Span, &Span)| {
                line.part(line.len().min(key.len() + usize::from(self.key_fields > 0))..line.len())
            };
            batch.values = lines.iter().zip(&batch.keys).map(after_key).collect();
        }
        batch
    }

    fn cut_columns(&self, text: &mut Text, columns: &[Vec<Span>]) -> Batch {
        let rows = columns[0].len();
        let beyond = self.number_fields.iter().any(|&field| field > columns.len());
        let absent = vec![Span::ABSENT; if beyond { rows } else { 0 }];
        let mut batch = self.read_values(text, |field| columns.get(field - 1).unwrap_or(&absent));
        for (column, &field) in batch.numbers.iter_mut().zip(&self.number_fields) {
            // A value that the mapper lacked is still a field of the record, an empty one.
            column.absent = if field > columns.len() { rows } else { 0 };
        }
        batch.keys = match self.key_fields {
            0 => vec![Span::ABSENT; rows],
            1 => columns[0].clone(),
            _ => (0..rows).map(|row| joined(text, columns, 0..self.key_fields, row)).collect(),
        };
        if self.keeps_values {
            batch.values = (0..rows)
                .map(|row| joined(text, columns, self.key_fields..columns.len(), row))
                .collect();
        }
        batch
    }

    fn read_values<'a>(&self, text: &Text, column: impl Fn(usize) -> &'a Vec<Span>) -> Batch {
        let mut rejects = Vec::new();
        let fields = self.number_fields.iter();
        let numbers =
            fields.map(|&field| NumberColumn::parse(text, field, column(field), &mut rejects));
        Batch { numbers: numbers.collect(), rejects, ..Batch::default() }
    }

    fn padded_key(&self, text: &mut Text, line: Span) -> Span {
        let fields = 1 + memchr::memchr_iter(b'\t', &text[line]).count();
        text.build(|text| {
            text.extend_within(line);
            (fields..self.key_fields).for_each(|_| text.push(b'\t'));
        })
    }
}

/// Builds some of a row's fields, counted from 0, with tabs between them.
fn joined(text: &mut Text, columns: &[Vec<Span>], fields: Range<usize>, row: usize) -> Span {
    text.build(|text| {
        for field in fields.clone() {
            if field > fields.start {
                text.push(b'\t');
            }
            text.extend_within(columns.get(field).map_or(Span::ABSENT, |column| column[row]));
        }
    })
}
