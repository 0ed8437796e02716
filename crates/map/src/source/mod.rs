//! Sources: the input formats, each of which parses lines into rows of fields.

mod access_log;
mod columns;
mod field;
mod json;
mod line_format;
mod logfmt;
mod matches;
mod parser;
mod similar;
mod syslog;
mod table_check;

use mrtools_record::scan::{Separator, is_whitespace};
use mrtools_record::{Dialect, Header, Result};

use crate::pattern::Pattern;
use crate::time::Clock;
pub(crate) use field::{Field, PathStep};
use line_format::EachLine;
pub(crate) use parser::{LineChunk, Rows, SourceParser};

/// The source that the user chose.
#[derive(Clone, Debug)]
pub enum SourceSpec {
    /// A row for each line, with its fields between separators.
    Separated(Separator),
    /// A row for each CSV record, with this separator.
    Csv(u8),
    /// A row for each word.
    Words,
    /// A row for each match of this regex.
    Regex(Vec<u8>),
    /// A row for each line of a format that names its fields.
    Log(LogFormat),
}

/// The formats that name their own fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    /// JSON Lines.
    Json,
    /// `key=value` pairs.
    Logfmt,
    /// A web server's common or combined log.
    AccessLog,
    /// Syslog: RFC 3164, RFC 5424, or with an ISO timestamp.
    Syslog,
}

impl SourceSpec {
    /// Returns the dialect that the reader uses to split a header and find the ends of records.
    pub fn dialect(&self) -> Dialect {
        match self {
            SourceSpec::Separated(separator) => Dialect::Separated(separator.clone()),
            SourceSpec::Csv(separator) => Dialect::Csv(*separator),
            _ => Dialect::Whole,
        }
    }
}

/// The compiled form of a [`SourceSpec`], shared by all threads.
pub(crate) enum Source {
    /// Separated or CSV.
    Columns {
        dialect: Dialect,
        has_header: bool,
    },
    Words,
    Regex(Box<Pattern>),
    Log(LogFormat),
}

impl LogFormat {
    /// Returns the format's field names, or `None` if they vary from line to line.
    pub(crate) fn names(self) -> Option<&'static [&'static str]> {
        match self {
            LogFormat::AccessLog => Some(&access_log::NAMES),
            LogFormat::Syslog => Some(&syslog::NAMES),
            LogFormat::Json | LogFormat::Logfmt => None,
        }
    }
}

impl Source {
    /// Whether a line can give several rows.
    pub fn has_many_rows(&self) -> bool {
        matches!(self, Source::Words | Source::Regex(_))
    }

    /// Whether a line that is neither blank nor bad can give no row.
    pub fn may_find_no_row(&self) -> bool {
        matches!(self, Source::Regex(_) | Source::Log(LogFormat::Syslog))
    }

    /// Whether every field is an unmodified slice of its line, as `rest()` requires.
    pub fn has_fields_in_place(&self) -> bool {
        !matches!(self, Source::Log(_) | Source::Columns { dialect: Dialect::Csv(_), .. })
    }

    /// Returns the bytes, besides whitespace, that a blank line can start with. `csv_separator` is
    /// a parameter because each CSV input has its own.
    pub fn blank_starts(&self, csv_separator: Option<u8>) -> [u8; 2] {
        match (self, csv_separator) {
            (_, Some(separator)) => [separator, b'"'],
            (
                Source::Columns { dialect: Dialect::Separated(Separator::Byte(separator)), .. },
                _,
            ) => [*separator; 2],
            _ => [b' '; 2],
        }
    }

    /// Whether this source treats `line` as blank.
    pub fn is_blank(&self, line: &[u8], csv_separator: Option<u8>) -> bool {
        match self {
            _ if let Some(separator) = csv_separator => Dialect::Csv(separator).is_blank(line),
            Source::Columns { dialect: Dialect::Separated(Separator::Blanks), .. } => {
                line.iter().all(|byte| matches!(byte, b' ' | b'\t'))
            }
            Source::Columns { dialect, has_header: true } => dialect.is_blank(line),
            Source::Words | Source::Log(_) => line.iter().all(|&byte| is_whitespace(byte)),
            _ => line.is_empty(),
        }
    }

    /// Whether a tab in a line can end up inside a field.
    pub fn passes_tabs(&self) -> bool {
        !matches!(
            self,
            Source::Words
                | Source::Columns {
                    dialect: Dialect::Separated(Separator::Blanks | Separator::Byte(b'\t')),
                    ..
                }
        )
    }

    /// Whether the field names come from the data rather than from a fixed list.
    pub fn has_dynamic_fields(&self) -> bool {
        matches!(self, Source::Log(format) if format.names().is_none())
    }

    /// Whether the source decodes escapes, so that a field can hold bytes that its line does not.
    pub fn decodes_escapes(&self) -> bool {
        matches!(self, Source::Log(LogFormat::Json | LogFormat::Logfmt))
    }

    /// Converts `field` to the form that a [`SourceParser`] takes, or returns a message saying why
    /// this source has no such field.
    pub fn resolve(&self, field: Field) -> Result<Field, String> {
        match (self, &field) {
            (Source::Columns { has_header: false, .. }, Field::Named(..)) => {
                Err("without a header (-H), fields have numbers, not names: $1, $2, $-1".into())
            }
            (Source::Columns { .. }, _) => Ok(field),
            (Source::Words, _) => field
                .among(1, |_| None)
                .ok_or("with --words the only fields are $1, the word, and $0, its line".into()),
            (Source::Regex(pattern), Field::Numbered(1) | Field::FromEnd(1))
                if pattern.groups() == 0 =>
            {
                Ok(Field::Numbered(0))
            }
            (Source::Regex(pattern), _) => field
                .among(pattern.groups(), |name| pattern.group_named(name))
                .ok_or("the regex has no such group".into()),
            (Source::Log(format), _) => match format.names() {
                None => field
                    .name()
                    .is_some()
                    .then_some(field)
                    .ok_or("these fields have names, not numbers".into()),
                Some(names) => {
                    let named = |name: &str| {
                        Some(1 + names.iter().position(|known| known.eq_ignore_ascii_case(name))?)
                    };
                    field
                        .among(names.len(), named)
                        .ok_or(format!("the fields are ${}", names.join(", $")))
                }
            },
        }
    }

    /// Whether a resolved field is the log's `$time`, whose unparsed form is [`Field::Stamp`].
    pub fn is_time(&self, field: &Field) -> bool {
        matches!(self, Source::Log(format) if format.names().is_some())
            && self.name_of(field, None).is_some_and(|name| name == b"time")
    }

    /// Returns the name of a resolved field for the output header, if it has one.
    pub fn name_of(&self, field: &Field, header: Option<&Header>) -> Option<Vec<u8>> {
        let name = match (self, field) {
            (Source::Columns { .. }, Field::Numbered(number)) => header?.name(*number)?,
            (Source::Columns { .. }, Field::FromEnd(back)) => {
                header?.names.iter().nth_back(back - 1)?
            }
            (Source::Words, _) => b"word",
            (Source::Regex(_), Field::Numbered(0)) => b"match",
            (Source::Regex(pattern), _) => pattern.group_name(field.number()?)?.as_bytes(),
            (Source::Log(format), Field::Numbered(number)) => {
                format.names()?[number - 1].as_bytes()
            }
            _ => field.name()?.as_bytes(),
        };
        Some(name.to_vec())
    }

    /// Creates one thread's parser, which extracts `fields`.
    pub fn parser<'a>(
        &'a self,
        fields: &'a [Field],
        clock: &'a Clock,
    ) -> Box<dyn SourceParser + 'a> {
        match self {
            Source::Columns { dialect, .. } => Box::new(columns::Columns::new(dialect, fields)),
            Source::Words => Box::new(matches::WordParser::default()),
            Source::Regex(pattern) => Box::new(matches::MatchParser::new(pattern, fields)),
            Source::Log(LogFormat::Json) => Box::new(EachLine(json::Json::new(fields))),
            Source::Log(LogFormat::Logfmt) => Box::new(EachLine(logfmt::Logfmt::new(fields))),
            Source::Log(LogFormat::AccessLog) => {
                Box::new(EachLine(access_log::AccessLog::new(fields, clock)))
            }
            Source::Log(LogFormat::Syslog) => Box::new(EachLine(syslog::Syslog { fields, clock })),
        }
    }
}
