//! Sources: how a line is cut into rows of fields.

use itertools::Itertools;
use mrtools_record::scan::{Separator, Words, is_whitespace};
use mrtools_record::{Span, Text, marks};

use crate::pattern::{Matcher, Pattern};

/// The source that the user chose.
#[derive(Clone, Debug)]
pub enum SourceSpec {
    /// A row for each line, with its fields between separators.
    Separated(Separator),
    /// A row for each word.
    Words,
    /// A row for each match of this regex.
    Regex(Vec<u8>),
}

pub(crate) enum Source {
    Separated(Separator),
    Words,
    Regex(Box<Pattern>),
}

/// How an expression names a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// Counted from 1. Of a regex without groups, 0 is the match.
    Numbered(usize),
    /// Counted from the end, from 1.
    FromEnd(usize),
    Named(String),
}

impl Source {
    /// Whether a line can give several rows.
    pub fn has_many_rows(&self) -> bool {
        matches!(self, Source::Words | Source::Regex(_))
    }

    /// Whether a line has nothing on it for this source.
    #[inline]
    pub fn is_blank(&self, line: &[u8]) -> bool {
        match self {
            Source::Separated(Separator::Blanks) => {
                line.iter().all(|byte| matches!(byte, b' ' | b'\t'))
            }
            Source::Words => line.iter().all(|&byte| is_whitespace(byte)),
            _ => line.is_empty(),
        }
    }

    /// Whether a field can hold a tab.
    pub fn passes_tabs(&self) -> bool {
        !matches!(
            self,
            Source::Words | Source::Separated(Separator::Blanks | Separator::Byte(b'\t'))
        )
    }

    /// The field in the form that [`Cutter`] takes, or why this source cannot have it.
    pub fn resolve(&self, field: Field) -> Result<Field, String> {
        match (self, field) {
            (Source::Separated(_), Field::Named(_)) => {
                Err("these fields have numbers, not names: $1, $2, $-1".into())
            }
            (Source::Separated(_), field) => Ok(field),
            (Source::Words, Field::Numbered(1) | Field::FromEnd(1)) => Ok(Field::Numbered(1)),
            (Source::Words, _) => {
                Err("with --words the only fields are $1, the word, and $0, its line".into())
            }
            (Source::Regex(pattern), field) => {
                let groups = pattern.groups();
                let group = match field {
                    Field::Numbered(1) | Field::FromEnd(1) if groups == 0 => Some(0),
                    Field::Numbered(number) => (number <= groups).then_some(number),
                    Field::FromEnd(back) => (back <= groups).then(|| groups + 1 - back),
                    Field::Named(name) => pattern.group_named(&name),
                };
                group.map(Field::Numbered).ok_or_else(|| "the regex has no such group".into())
            }
        }
    }
}

/// What a source made of some lines.
#[derive(Default)]
pub(crate) struct Rows {
    /// Each row's line, as an index into the batch. They never fall.
    pub lines: Vec<u32>,
    /// A column for each field that the plan uses.
    pub fields: Vec<Vec<Span>>,
}

/// A source with one thread's working memory.
pub(crate) struct Cutter<'a> {
    fields: &'a [Field],
    tool: Tool<'a>,
}

enum Tool<'a> {
    /// With the numbers of the fields that count from the front, sorted.
    Separated(&'a Separator, Vec<usize>),
    Words(Words),
    Regex(Box<Matcher<'a>>),
}

/// The part of a long line that is to be cut next. A line is cut in pieces, because the rows of
/// all its words at once would take many times its size.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub start: usize,
    pub len: usize,
}

impl<'a> Cutter<'a> {
    pub fn new(source: &'a Source, fields: &'a [Field]) -> Cutter<'a> {
        let tool = match source {
            Source::Separated(separator) => Tool::Separated(
                separator,
                fields.iter().filter_map(Field::number).sorted().collect(),
            ),
            Source::Words => Tool::Words(Words::default()),
            Source::Regex(pattern) => Tool::Regex(Box::new(Matcher::new(pattern))),
        };
        Cutter { fields, tool }
    }

    /// Cuts `lines`, or a piece of the only line. Returns where the next piece starts, if any.
    pub fn cut(
        &mut self,
        text: &Text,
        lines: &[Span],
        piece: Option<Piece>,
        rows: &mut Rows,
    ) -> Option<usize> {
        rows.fields.resize_with(self.fields.len(), Vec::new);
        rows.fields.iter_mut().for_each(Vec::clear);
        match &mut self.tool {
            Tool::Separated(separator, numbers) => {
                rows.lines.clear();
                rows.lines.extend(0..lines.len() as u32);
                let mut numbered = separator.columns(text, lines, numbers);
                for (field, column) in self.fields.iter().zip(&mut rows.fields) {
                    match *field {
                        Field::FromEnd(back) => {
                            column.extend(
                                lines
                                    .iter()
                                    .map(|&line| separator.field_from_end(text, line, back)),
                            );
                        }
                        _ => {
                            *column = std::mem::take(
                                &mut numbered
                                    [numbers.partition_point(|&n| Some(n) < field.number())],
                            )
                        }
                    }
                }
                None
            }
            Tool::Words(words) => {
                let stretch = piece.map(|piece| whole_words(text, lines[0], piece));
                let found = words.find(
                    text,
                    stretch.as_ref().map_or(lines, std::slice::from_ref),
                    &mut rows.lines,
                );
                rows.fields.iter_mut().for_each(|column| column.extend_from_slice(found));
                stretch
                    .filter(|stretch| stretch.end < lines[0].end)
                    .map(|stretch| (stretch.end - lines[0].start) as usize)
            }
            Tool::Regex(matcher) => {
                rows.lines.clear();
                let piece = piece.unwrap_or(Piece { start: 0, len: usize::MAX });
                for index in matcher.sieve.candidates(text, lines) {
                    let (line, mut at) = (lines[index as usize], piece.start);
                    while let Some(found) = matcher.find(&text[line], at) {
                        at = found.end + usize::from(found.is_empty());
                        if !found.is_empty() {
                            rows.lines.push(index);
                            for (field, column) in self.fields.iter().zip(&mut rows.fields) {
                                let group = field.number().and_then(|number| matcher.group(number));
                                column.push(group.map_or(Span::ABSENT, |group| line.part(group)));
                            }
                        }
                        if at - piece.start >= piece.len {
                            return Some(at);
                        }
                    }
                }
                None
            }
        }
    }
}

impl Field {
    fn number(&self) -> Option<usize> {
        match self {
            Field::Numbered(number) => Some(*number),
            _ => None,
        }
    }
}

/// A piece of `line`, lengthened to the end of its last word.
fn whole_words(text: &Text, line: Span, piece: Piece) -> Span {
    let cut = line.len().min(piece.start + piece.len);
    let overhang = text[line][cut..].iter().take_while(|&&byte| !is_whitespace(byte)).count();
    line.part(piece.start..cut + overhang)
}

/// All the fields of `line` as a record. `is_plain` says that it holds no special byte.
pub(crate) fn with_tabs(
    text: &mut Text,
    line: Span,
    separator: &Separator,
    is_plain: bool,
) -> Span {
    match separator {
        Separator::Byte(b'\t') if is_plain => line,
        &Separator::Byte(separator) if is_plain => {
            let copy = text.build(|text| text.extend_within(line));
            for byte in &mut (**text)[copy.range()] {
                *byte = if *byte == separator { b'\t' } else { *byte };
            }
            copy
        }
        _ => {
            let fields = separator.fields(text, line).collect_vec();
            let record = text.build(|text| {
                for field in fields {
                    marks::append_escaped(text, field);
                    text.push(b'\t');
                }
            });
            record.part(0..record.len() - 1)
        }
    }
}
