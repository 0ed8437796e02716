//! Header lines: parsing them, finding columns by name, and comparing them between files.

use bstr::ByteSlice;

use crate::scan::Separator;
use crate::scan::csv::CsvFields;
use crate::{Span, Text, show};

/// How a file's lines divide into columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Split at every separator.
    Separated(Separator),
    /// Split at this byte, except inside quotes.
    Csv(u8),
    /// Not split: the whole line is one field.
    Whole,
}

impl Dialect {
    /// Whether a line is blank. A line of only separators counts, since spreadsheets save empty
    /// rows that way.
    pub fn is_blank(&self, line: &[u8]) -> bool {
        match *self {
            Dialect::Csv(separator) => line
                .split(|&byte| byte == separator)
                .all(|field| matches!(field.trim_ascii(), b"" | b"\"\"")),
            Dialect::Separated(Separator::Byte(separator)) => {
                line.iter().all(|&byte| byte == separator || byte.is_ascii_whitespace())
            }
            _ => line.trim_ascii().is_empty(),
        }
    }

    fn split(&self, line: &[u8]) -> Vec<Vec<u8>> {
        let mut text = Text::from(line);
        let line = Span::new(0, line.len());
        let fields = match self {
            Dialect::Separated(separator) => separator.fields(&text, line).collect(),
            Dialect::Csv(separator) => CsvFields::new(*separator).split(&mut text, line).to_vec(),
            Dialect::Whole => vec![line],
        };
        fields.into_iter().map(|field| text[field].to_vec()).collect()
    }
}

/// A file's header.
#[derive(Clone, Debug)]
pub struct Header {
    /// The raw header line.
    pub line: Vec<u8>,
    /// Each column's name.
    pub names: Vec<Vec<u8>>,
    /// How `line` was split into `names`.
    pub dialect: Dialect,
    /// Whether it was read from a file, in which case it might really be a title line.
    is_read: bool,
}

const TITLE_REMEDY: &str = "if it is a title, pass over it with --skip 1";

/// Returns `name` trimmed and in lower case, for case-insensitive matching.
fn folded(name: &[u8]) -> Vec<u8> {
    let mut folded = Vec::new();
    for chunk in name.trim_ascii().utf8_chunks() {
        folded.extend(chunk.valid().to_lowercase().bytes().chain(chunk.invalid().iter().copied()));
    }
    folded
}

impl Header {
    /// Parses a header line. Fails, with the reason, if it names one column but `first_record` has
    /// several, which suggests a title line.
    pub fn new(
        line: &[u8],
        first_record: Option<&[u8]>,
        dialect: &Dialect,
    ) -> Result<Header, String> {
        let names = dialect.split(line);
        let header = Header { line: line.to_vec(), names, dialect: dialect.clone(), is_read: true };
        let shown = show::excerpt(line);
        let filled = |fields: &[Vec<u8>]| {
            fields.iter().filter(|field| !field.trim_ascii().is_empty()).count()
        };
        let record_width = first_record.map_or(0, |record| filled(&dialect.split(record)));
        // An empty name followed by one name is accepted: pandas writes that for an index and one
        // column.
        if record_width > 1 && header.names.get(1..).is_some_and(|later| filled(later) == 0) {
            return Err(format!(
                "the header {shown} names one column, but the next line has {record_width}; {TITLE_REMEDY}"
            ));
        }
        Ok(header)
    }

    /// Builds a tab-separated header from column names.
    pub fn of_names(names: Vec<Vec<u8>>) -> Header {
        let dialect = Dialect::Separated(Separator::TAB);
        Header { line: bstr::join("\t", &names), names, dialect, is_read: false }
    }

    /// Returns the number, counted from 1, of the column called `name`. An exact match is preferred
    /// to a case-insensitive one. Fails if no column or several columns match.
    pub fn position(&self, name: &[u8]) -> Result<usize, String> {
        let matching = |test: &dyn Fn(&[u8]) -> bool| -> Vec<usize> {
            (1..=self.names.len()).filter(|&number| test(&self.names[number - 1])).collect()
        };
        let exact = matching(&|known| known == name);
        let found =
            if exact.is_empty() { matching(&|known| folded(known) == folded(name)) } else { exact };
        let name = show::excerpt(name);
        let line = show::visible(&self.line[..self.line.len().min(400)]);
        match found[..] {
            [number] => Ok(number),
            [] if self.is_read => {
                Err(format!("no column is called {name} in the header '{line}'{}", self.hint()))
            }
            [] => Err(format!(
                "no field is called {name} in the mapper's records, which have '{line}'"
            )),
            _ => Err(format!(
                "{name} could be any of the columns {found:?} in the header '{line}'; use its number"
            )),
        }
    }

    /// Returns a hint at the likely cause, for the error about an unknown column name.
    fn hint(&self) -> String {
        let separator = self.line.find_byteset(b"\t;,|").filter(|_| self.names.len() == 1);
        match separator.map(|at| show::excerpt(&self.line[at..=at])) {
            Some(separator) => format!(
                "; it seems to be separated by {separator}, which mr-map --csv -d {separator} reads"
            ),
            None if self.names.iter().any(|name| name.starts_with(b"\"")) => {
                "; mr-map --csv reads quoted fields".into()
            }
            None => format!("; {TITLE_REMEDY}"),
        }
    }

    /// Checks that `columns` of the first file's header, `first`, are at the same positions in this
    /// one. Fails if one has moved or been replaced, since reading both files by position would
    /// then mix columns up.
    pub fn check_in_place(
        &self,
        first: &Header,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<(), String> {
        for (number, name) in
            columns.into_iter().filter_map(|number| Some((number, first.name(number)?)))
        {
            let ours = self.name(number);
            if ours.is_some_and(|ours| folded(ours) == folded(name)) {
                continue;
            }
            let shown = show::excerpt(name);
            let difference = match (ours, self.position(name)) {
                (_, Ok(moved)) => {
                    format!("{shown} is column {moved} here, and column {number} in the first file")
                }
                (Some(ours), _) => format!(
                    "column {number} is {} here, and {shown} in the first file",
                    show::excerpt(ours)
                ),
                (None, _) => continue,
            };
            return Err(format!("{difference}; pick columns by name, as with mr-map -H -e"));
        }
        Ok(())
    }

    /// Whether `line` repeats this header, as after `cat a b`, with the names in any case and
    /// order.
    #[inline]
    pub fn is_repeated_by(&self, line: &[u8]) -> bool {
        fn sorted_names(line: &[u8]) -> Vec<Vec<u8>> {
            let mut names = Vec::from_iter(
                line.split(|byte| b"\t,;| ".contains(byte)).map(<[u8]>::to_ascii_lowercase),
            );
            names.sort_unstable();
            names
        }
        // A cheap checksum rules out nearly all lines. It covers only letters and digits, since
        // separators must not affect it.
        let weight = |byte: u8| if byte.is_ascii_alphanumeric() { byte | 0x20 } else { 0 };
        let checksum =
            |line: &[u8]| line.iter().map(|&byte| usize::from(weight(byte))).sum::<usize>();
        line.len() == self.line.len()
            && checksum(line) == checksum(&self.line)
            && sorted_names(line) == sorted_names(&self.line)
    }

    /// Whether the header has several columns, or would if it were split at tabs, commas or
    /// semicolons.
    pub fn has_several_columns(&self) -> bool {
        self.names.len() > 1 || self.line.find_byteset(b"\t,;").is_some()
    }

    /// The name of a column, counted from 1.
    pub fn name(&self, number: usize) -> Option<&[u8]> {
        self.names.get(number.checked_sub(1)?).map(|name| name.as_bytes())
    }
}
