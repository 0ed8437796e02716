//! Batches of records in columnar form: their keys, and the fields that a reducer needs.

use std::ops::Range;

use bstr::ByteSlice;

use crate::number::{Decimal, NumberColumn};
use crate::scan::Separator;
use crate::{Reject, Result, Span, Text};

/// One record for each row of a batch.
pub enum Records {
    /// Each record is a whole line, with tabs between its fields.
    Lines(Vec<Span>),
    /// Each record has a field in every column. There is at least one column.
    Columns(Vec<Vec<Span>>),
}

impl Records {
    /// Returns the number of records.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match self {
            Records::Lines(lines) => lines.len(),
            Records::Columns(columns) => columns[0].len(),
        }
    }

    /// Returns an upper bound on the size of any one record, not counting separators between
    /// columns.
    pub fn longest(&self) -> usize {
        let longest = |spans: &Vec<Span>| spans.iter().map(|span| span.len()).max().unwrap_or(0);
        match self {
            Records::Lines(lines) => longest(lines),
            Records::Columns(columns) => columns.iter().map(longest).sum(),
        }
    }

    /// Returns each record as a tab-separated line. Columns are joined at the end of `text`.
    pub fn lines(&self, text: &mut Text) -> Vec<Span> {
        match self {
            Records::Lines(lines) => lines.clone(),
            Records::Columns(columns) => {
                (0..self.len()).map(|row| joined(text, columns, 0..columns.len(), row)).collect()
            }
        }
    }

    /// Returns the records at `indexes`, which may repeat.
    pub fn select(&self, indexes: &[usize]) -> Records {
        let select = |spans: &Vec<Span>| indexes.iter().map(|&index| spans[index]).collect();
        match self {
            Records::Lines(lines) => Records::Lines(select(lines)),
            Records::Columns(columns) => Records::Columns(columns.iter().map(select).collect()),
        }
    }
}

/// Receives a mapper's records, a batch at a time. Each row has one record in each element of
/// `records`.
pub trait RecordSink {
    /// Validates a batch, and returns the rows that the sink cannot use.
    fn check(&mut self, _text: &mut Text, _records: &[Records]) -> Vec<Reject> {
        Vec::new()
    }

    /// Takes the batch that has just passed [`RecordSink::check`].
    fn commit(&mut self, text: &Text, records: &[Records]) -> Result<()>;
}

/// Which fields to extract from a record, and as what type.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Number of leading fields that form the key.
    pub key_fields: usize,
    /// The fields to read as numbers, counted from 1.
    pub number_fields: Vec<usize>,
    /// The fields to read as text, counted from 1.
    pub text_fields: Vec<usize>,
    /// Whether to keep everything after the key, in [`Batch::values`].
    pub keeps_values: bool,
}

/// A batch of records, split into the columns that a [`Layout`] asks for.
#[derive(Default)]
pub struct Batch {
    /// Each record's key: its key fields with the tabs between them.
    pub keys: Vec<Span>,
    /// A column for each of [`Layout::number_fields`].
    pub numbers: Vec<NumberColumn>,
    /// A column for each of [`Layout::text_fields`].
    pub texts: Vec<TextColumn>,
    /// What follows each key, if [`Layout::keeps_values`].
    pub values: Vec<Span>,
    /// The records that have a non-number where a number is wanted.
    pub rejects: Vec<Reject>,
    /// The first record's position in the input, and the increment from one record to the next.
    pub positions: (u64, u64),
}

impl Batch {
    /// Returns a row's position, a number that increases through the input.
    #[inline]
    pub fn position(&self, row: usize) -> u64 {
        self.positions.0 + row as u64 * self.positions.1
    }

    /// Returns, for each column (number columns first), how many records have no value and how many
    /// lack the field altogether.
    pub fn gaps(&self) -> impl Iterator<Item = (usize, usize)> {
        let empty =
            |column: &TextColumn| column.spans.iter().filter(|span| span.is_empty()).count();
        let numbers = self.numbers.iter().map(|column| (column.missing, column.absent));
        numbers.chain(self.texts.iter().map(move |column| (empty(column), column.absent)))
    }
}

/// One field of a batch, as text.
pub struct TextColumn {
    /// A span per row.
    pub spans: Vec<Span>,
    /// How many records lack the field.
    absent: usize,
}

impl Layout {
    /// Splits records, given as lines or as columns, into a [`Batch`].
    pub fn cut(&self, text: &mut Text, records: &Records) -> Batch {
        match records {
            Records::Lines(lines) => self.cut_lines(text, lines),
            Records::Columns(columns) => self.cut_columns(text, columns),
        }
    }

    /// Splits tab-separated lines into a [`Batch`]. A key is normally a prefix of its line. If the
    /// line has too few fields, the key is padded with empty ones and appended to `text`.
    pub fn cut_lines(&self, text: &mut Text, lines: &[Span]) -> Batch {
        let mut wanted = [&self.number_fields[..], &self.text_fields].concat();
        wanted.extend((self.key_fields > 0).then_some(self.key_fields));
        wanted.sort_unstable();
        wanted.dedup();
        let mut columns = Separator::TAB.columns(text, lines, &wanted);
        let place = |field| wanted.binary_search(&field).ok();
        let mut batch = self.read_values(text, |field| &columns[place(field).unwrap_or_default()]);
        if batch.numbers.iter().any(|column| column.absent > 0) {
            let spaced =
                lines.iter().enumerate().filter(|(_, line)| has_space_for_tab(&text[**line]));
            batch
                .rejects
                .extend(spaced.map(|(row, _)| Reject { row, reason: SPACE_FOR_TAB.into() }));
        }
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
        let fields = || self.number_fields.iter().chain(&self.text_fields);
        let absent =
            vec![Span::ABSENT; if fields().any(|&field| field > columns.len()) { rows } else { 0 }];
        let mut batch = self.read_values(text, |field| columns.get(field - 1).unwrap_or(&absent));
        let counts = batch.numbers.iter_mut().map(|column| &mut column.absent);
        for (absent, &field) in
            counts.chain(batch.texts.iter_mut().map(|column| &mut column.absent)).zip(fields())
        {
            // A value that the mapper did not find counts as an empty field, not an absent one.
            *absent = if field > columns.len() { rows } else { 0 };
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
        let texts = self.text_fields.iter().map(|&field| column(field)).map(|spans| TextColumn {
            spans: spans.clone(),
            absent: spans.iter().filter(|&&span| span == Span::ABSENT).count(),
        });
        Batch { numbers: numbers.collect(), texts: texts.collect(), rejects, ..Batch::default() }
    }

    fn padded_key(&self, text: &mut Text, line: Span) -> Span {
        let fields = 1 + memchr::memchr_iter(b'\t', &text[line]).count();
        text.build(|text| {
            text.extend_within(line);
            (fields..self.key_fields).for_each(|_| text.push(b'\t'));
        })
    }
}

const SPACE_FOR_TAB: &str = "a space stands before its number, but fields are separated by tabs \
    (pick them out first, as with mr-map -e '$1, $2')";

/// Whether a line has no tab and ends in a space and a number. That number would be mistaken for
/// part of the key.
fn has_space_for_tab(line: &[u8]) -> bool {
    let last_word = line.trim_ascii().rsplit_once_str(" ").map(|(_, word)| word);
    last_word.is_some_and(|word| Decimal::parse(word).is_ok()) && !line.contains(&b'\t')
}

/// Appends a row's `fields` (counted from 0) to `text`, joined by tabs, and returns their span.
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
