//! Sort keys as GNU sort defines them. Each line's keys are encoded once, into bytes that order as
//! the keys do.

mod definition;
mod numbers;
mod prefix;
mod version;

use itertools::Itertools;
use mrtools_record::scan::Separator;
use mrtools_record::{Layout, Span, Text};

use definition::Position;
pub use definition::{Collation, KeyDefinition, KeyOptions};

/// The keys that lines are sorted by, and the field separator.
#[derive(Clone, Debug)]
pub struct SortKeys {
    separator: Separator,
    keys: Vec<KeyDefinition>,
    /// The fields in which keys start or end, in order.
    fields: Vec<usize>,
    /// The number of key fields, if the first key is a record's key as [`Layout`] defines it. A
    /// line with fewer fields is then padded with empty ones.
    record_key: Option<usize>,
}

impl SortKeys {
    /// Sorts by `keys`. Keys without options of their own use `options`.
    pub fn defined(keys: &[KeyDefinition], options: KeyOptions, separator: u8) -> SortKeys {
        let keys = keys.iter().map(|key| key.or(options)).collect_vec();
        let positions = keys.iter().flat_map(|key| [Some(key.start), key.end]).flatten();
        let fields = positions.map(|position| position.field).sorted_unstable().dedup().collect();
        SortKeys { separator: Separator::Byte(separator), keys, fields, record_key: None }
    }

    /// Sorts by the first `count` fields as one key, or by the whole line if `count` is `None`.
    pub fn leading(count: Option<usize>, options: KeyOptions, separator: u8) -> SortKeys {
        let end = count.map(|field| Position { field: field.max(1), ..Position::FIRST });
        let key = KeyDefinition { start: Position::FIRST, end, options: KeyOptions::default() };
        let record_key =
            count.filter(|&count| count == 0 || (separator == b'\t' && !options.skips_blanks));
        SortKeys { record_key, ..SortKeys::defined(&[key], options, separator) }
    }

    /// Appends more keys, which break ties.
    pub fn then(self, more: &[KeyDefinition]) -> SortKeys {
        let keys = [&self.keys, more].concat();
        SortKeys {
            record_key: self.record_key,
            ..SortKeys::defined(&keys, KeyOptions::default(), b'\t')
        }
    }

    /// Returns each line's sort key, either as a part of the line or appended to `text`. If
    /// `is_delimited`, no key is a prefix of another, so more bytes may be appended to it.
    /// `has_nul` may be false only if no line contains a NUL.
    pub fn of_lines(
        &self,
        text: &mut Text,
        lines: &[Span],
        is_delimited: bool,
        has_nul: bool,
    ) -> Vec<Span> {
        let record_key =
            |key_fields| Layout { key_fields, ..Layout::default() }.cut_lines(text, lines).keys;
        let mut parts = Vec::from_iter(self.record_key.map(record_key));
        if parts.len() < self.keys.len() {
            let columns = self.separator.columns(text, lines, &self.fields);
            let column = |position: Position| {
                &columns[self.fields.partition_point(|&field| field < position.field)]
            };
            let part = |key: &KeyDefinition| {
                let starts = column(key.start);
                let ends = key.end.map(column);
                let cut = |(row, &line): (usize, &Span)| {
                    key.cut(text, line, starts[row], ends.map(|ends| ends[row]))
                };
                lines.iter().enumerate().map(cut).collect_vec()
            };
            parts.extend(self.keys[parts.len()..].iter().map(part));
        }

        if let [key] = self.keys[..]
            && key.options.is_plain()
            && !is_delimited
        {
            return parts.remove(0);
        }
        let mut encoded = Text::default();
        let mut encode = |row: usize| {
            encoded.build(|out| {
                for (key, part) in self.keys.iter().zip(&parts) {
                    write_key(key.options, text, part[row], has_nul, out);
                }
            })
        };
        let keys = (0..lines.len()).map(&mut encode).collect_vec();
        let all = text.build(|text| text.extend(&encoded));
        keys.into_iter().map(|key| all.part(key.range())).collect()
    }
}

/// Appends the order-preserving encoding of one key.
#[inline]
fn write_key(options: KeyOptions, text: &Text, key: Span, has_nul: bool, out: &mut Text) {
    let start = out.len();
    let folded = (options.folds_case && options.collation != Collation::Bytes)
        .then(|| text[key].to_ascii_uppercase());
    let bytes = folded.as_deref().unwrap_or(&text[key]);
    match options.collation {
        Collation::Bytes => {
            if has_nul {
                write_delimited(bytes, out);
            } else {
                out.extend_from(text, key);
                out.extend(DELIMITER);
            }
            if options.folds_case {
                (**out)[start..].make_ascii_uppercase();
            }
        }

        Collation::Numeric => numbers::write_numeric(bytes, out),
        Collation::General => numbers::write_general(bytes, out),
        Collation::Human => numbers::write_human(bytes, out),
        Collation::Version => version::write_version(bytes, out),
    }
    if options.is_reversed {
        out.invert_from(start);
    }
}

const DELIMITER: &[u8] = &[0, 0];

/// Appends `key` escaped and terminated, so that it sorts correctly whatever bytes follow it.
pub fn write_delimited(key: &[u8], out: &mut Text) {
    // NUL is escaped as `0 1`, so that the terminator `0 0` sorts before any longer key.
    for piece in key.split_inclusive(|&byte| byte == 0) {
        out.extend(piece);
        out.extend(if piece.ends_with(&[0]) { &[1] } else { &[] });
    }
    out.extend(DELIMITER);
}
