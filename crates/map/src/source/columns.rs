//! The parser for delimited text, including CSV.

use itertools::Itertools;
use mrtools_io::Block;
use mrtools_record::scan::csv::CsvFields;
use mrtools_record::scan::{Separator, quoted_columns};
use mrtools_record::{Dialect, Header, Reject, Result, Span, Text, fail, marks};

use super::field::Field;
use super::parser::{LineChunk, Rows, SourceParser};
use super::table_check;

/// Splits each line at a separator and extracts the requested columns.
pub struct Columns<'a> {
    separator: Separator,
    csv: Option<CsvFields>,
    /// The requested fields, which may be names.
    asked: &'a [Field],
    /// Index of the input that `fields` and `width` were resolved for.
    input: Option<usize>,
    /// The requested fields, with names resolved to column numbers.
    fields: Vec<Field>,
    /// How many columns a CSV record may have.
    width: Option<usize>,
}

impl<'a> Columns<'a> {
    pub fn new(dialect: &Dialect, asked: &'a [Field]) -> Columns<'a> {
        let (separator, csv) = match *dialect {
            Dialect::Separated(ref separator) => (separator.clone(), None),
            Dialect::Csv(separator) => {
                (Separator::Byte(separator), Some(CsvFields::new(separator)))
            }
            Dialect::Whole => unreachable!("such a source has no columns"),
        };
        Columns { separator, csv, asked, input: None, fields: asked.to_vec(), width: None }
    }

    /// Resolves field names to column numbers using an input's header.
    fn bind(&mut self, header: &Header) -> Result<(), String> {
        for (asked, field) in self.asked.iter().zip(&mut self.fields) {
            if let Some(name) = asked.name() {
                *field = Field::Numbered(header.position(name.as_bytes())?);
            }
        }
        self.width = self.csv.is_some().then_some(header.names.len());
        Ok(())
    }

    /// Strips the quotes from CSV fields, and re-parses with the full CSV parser the records that
    /// need more than that. `overflow` holds each record's field after the header's last column.
    fn unquote_csv(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        overflow: &[Span],
        rows: &mut Rows,
    ) {
        let Some(csv) = &mut self.csv else { return };
        let text = &*block.text;
        let quotes = block.quotes();
        let mut needs_parser: Vec<bool> =
            overflow.iter().map(|&field| field != Span::ABSENT).collect();
        needs_parser.resize(lines.len(), false);
        for (field, column) in self.fields.iter().zip(&mut rows.fields) {
            for ((span, needs_parser), &line) in column.iter_mut().zip(&mut needs_parser).zip(lines)
            {
                match (field, &text[*span]) {
                    (Field::Numbered(_), [b'"', inner @ .., b'"']) => {
                        *needs_parser |= inner
                            .iter()
                            .fold(false, |found, byte| found | matches!(byte, b'"' | b'\r'));
                        *span = span.part(1..span.len() - 1);
                    }
                    (Field::Numbered(_), _) => {}
                    _ => *needs_parser |= text[line].contains(&b'"'),
                }
            }
        }
        for unusual in
            [&quotes.malformed_fields, &quotes.literals].map(|positions| within(positions, lines))
        {
            unusual
                .iter()
                .for_each(|&at| needs_parser[lines.partition_point(|line| line.end <= at)] = true);
        }
        for (row, &line) in lines.iter().enumerate().filter(|&(row, _)| needs_parser[row]) {
            let found = csv.split(block.text, line);
            let filled =
                found.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
            if !within(&block.quotes().malformed_fields, &[line]).is_empty() {
                rows.rejects.push(Reject {
                    row,
                    reason: "a quote is not closed at the end of its field".into(),
                });
            } else if let Some(width) = self.width.filter(|&width| filled > width) {
                let reason = format!(
                    "it has {filled} fields and the header has {width}; a field that holds the separator needs quotes"
                );
                rows.rejects.push(Reject { row, reason });
            }
            for (field, column) in self.fields.iter().zip(&mut rows.fields) {
                column[row] = match *field {
                    Field::Numbered(number) => found.get(number - 1).copied().unwrap_or_default(),
                    Field::FromEnd(back) => {
                        found.iter().nth_back(back - 1).copied().unwrap_or_default()
                    }
                    _ => joined(block.text, found),
                };
            }
        }
    }
}

impl SourceParser for Columns<'_> {
    fn start(&mut self, block: &Block<'_>) -> Result<()> {
        let input = block.input();
        let may_be_table = input.preamble().is_some_and(|preamble| preamble.starts_with_tab);
        if self.input.replace(input.index) != Some(input.index) {
            if let Some(separator) =
                block.csv_separator.filter(|&byte| self.separator != Separator::Byte(byte))
            {
                self.separator = Separator::Byte(separator);
                self.csv = Some(CsvFields::new(separator));
            }
            if let Some(header) = input.header() {
                if may_be_table {
                    table_check::check_header(header, self.asked, &input.name())?;
                }
                self.bind(header).or_else(|why| fail!("{}: {why}", input.name()))?;
            }
        }
        if may_be_table { table_check::check_lines(block, &self.fields) } else { Ok(()) }
    }

    fn parse_lines(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        _: Option<LineChunk>,
        rows: &mut Rows,
    ) -> Option<usize> {
        rows.lines.extend(0..lines.len() as u32);
        let past_width = self.width.map(|width| width + 1);
        let numbers = self
            .fields
            .iter()
            .filter_map(Field::number)
            .chain(past_width)
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let found = match self.separator {
            Separator::Byte(separator) if self.csv.is_some() => {
                quoted_columns(block.text, lines, &numbers, separator)
            }
            _ => self.separator.columns(block.text, lines, &numbers),
        };
        let column_of = |number| &found[numbers.partition_point(|&other| other < number)][..];
        let is_plain =
            !block.lines.has_control && (!block.lines.has_tab || self.separator == Separator::TAB);
        for (field, column) in self.fields.iter().zip(&mut rows.fields) {
            let lines = lines.iter();
            let text = &mut *block.text;
            match *field {
                Field::Numbered(number) => column.extend(column_of(number)),
                Field::FromEnd(back) => column
                    .extend(lines.map(|&line| self.separator.field_from_end(text, line, back))),
                Field::All => column
                    .extend(lines.map(|&line| with_tabs(text, line, &self.separator, is_plain))),
                // A name is unresolved only if the input has no header, and then all its lines are
                // blank.
                _ => column.extend(lines.map(|_| Span::ABSENT)),
            }
        }
        self.unquote_csv(block, lines, past_width.map_or(&[], column_of), rows);
        None
    }
}

/// Returns the sorted `positions` that lie between the start and the end of `lines`.
fn within<'p>(positions: &'p [u32], lines: &[Span]) -> &'p [u32] {
    let first_from = |bound: u32| positions.partition_point(|&at| at < bound);
    &positions[first_from(lines[0].start)..first_from(lines[lines.len() - 1].end)]
}

/// Returns all fields of `line` as a tab-separated record. `is_plain` means that nothing in the
/// line needs escaping.
#[inline]
fn with_tabs(text: &mut Text, line: Span, separator: &Separator, is_plain: bool) -> Span {
    match separator {
        Separator::Byte(b'\t') if is_plain => line,
        &Separator::Byte(separator) if is_plain => {
            let copy = text.build(|text| text.extend_within(line));
            for byte in &mut (**text)[copy.range()] {
                *byte = if *byte == separator { b'\t' } else { *byte };
            }
            copy
        }
        _ => joined(text, &separator.fields(text, line).collect_vec()),
    }
}

/// Escapes `fields` and joins them with tabs at the end of `text`.
fn joined(text: &mut Text, fields: &[Span]) -> Span {
    text.build(|text| {
        for (index, &field) in fields.iter().enumerate() {
            if index > 0 {
                text.push(b'\t');
            }
            marks::append_escaped(text, field);
        }
    })
}
