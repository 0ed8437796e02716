//! Detects a CSV file's separator from its first lines.

use std::fmt::{self, Display};

use crate::show;

const CANDIDATES: [u8; 4] = *b",;\t|";

/// How often each candidate separator occurs outside quotes in a record.
type Counts = [usize; CANDIDATES.len()];

/// The error for a header that could be split by either of two separators.
pub struct Ambiguity {
    separators: [u8; 2],
    /// Whether the record after the header was available. If not, it may still resolve the
    /// ambiguity.
    pub has_seen_record: bool,
}

impl Display for Ambiguity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [one, other] = self.separators.map(|separator| show::excerpt(&[separator]));
        write!(
            f,
            "the header could be separated by {one} or by {other}; say which with -d {one} or -d {other}"
        )
    }
}

/// Returns the separator that an Excel line such as `sep=;` declares.
#[inline]
pub fn declared_separator(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(line);
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] if separator != b'"' => {
            Some(separator)
        }
        _ => None,
    }
}

/// Detects the separator of the header, which is the first non-blank record of `lines`. Returns
/// `None` if it has one column. Among several candidates, prefers the one that gives the next
/// record the same number of fields.
pub fn header_separator(mut lines: &[u8]) -> Result<Option<u8>, Ambiguity> {
    let Some(header) = next_filled_record(&mut lines) else { return Ok(None) };
    let record = next_filled_record(&mut lines);
    let mut found = Vec::from_iter((0..CANDIDATES.len()).filter(|&index| header[index] > 0));
    let fits = |index: &usize| record.is_some_and(|record| record[*index] == header[*index]);
    if found.iter().any(fits) {
        found.retain(fits);
    } else if let Some(record) = record.filter(|&record| record != Counts::default()) {
        // A candidate that occurs only in the header may just be punctuation in a title.
        found.retain(|&index| index == 0 || record[index] > 0);
    }
    // The comma is the default, so another candidate stays only if it gives at least as many
    // columns.
    if found.first() == Some(&0) {
        found.retain(|&index| header[index] >= header[0]);
    }
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(CANDIDATES[only])),
        [one, other, ..] => Err(Ambiguity {
            separators: [CANDIDATES[one], CANDIDATES[other]],
            has_seen_record: record.is_some(),
        }),
    }
}

/// Consumes `lines` through the first complete record that holds more than separators and blanks,
/// and returns that record's separator counts.
fn next_filled_record(lines: &mut &[u8]) -> Option<Counts> {
    let mut counts = Counts::default();
    let mut is_filled = false;
    let mut is_quoted = false;
    // A quote opens a field only at its start, or as the second of a doubled one.
    let mut may_open = true;
    while let Some(&byte) = lines.split_off_first() {
        let candidate = CANDIDATES.iter().position(|&candidate| candidate == byte);
        match (byte, candidate) {
            (b'"', _) if is_quoted || may_open => {
                is_quoted = !is_quoted;
                may_open = true;
                continue;
            }
            _ if is_quoted => is_filled = true,
            (b'\n', _) if is_filled => return Some(counts),
            (b'\n', _) => counts = Counts::default(),
            (_, Some(index)) => counts[index] += 1,
            _ => is_filled |= !byte.is_ascii_whitespace(),
        }
        may_open = byte == b'\n' || candidate.is_some();
    }
    None
}
