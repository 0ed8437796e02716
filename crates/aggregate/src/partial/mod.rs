//! The text format of partial results. Users keep these files, so every version must stay readable.
//! The format is described in `docs/partial-results.md`, and `tests/golden` holds a file of each
//! version.

mod read;
mod write;

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_record::marks::{PARTIAL, marked_field};
use mrtools_record::show;

use crate::interning::index_in;
use crate::op::{Label, Op, OpField, OpKind, parse_ops};
use crate::state::StateKind;
pub use read::PartialReader;
pub use write::PartialWriter;

const VERSION: &str = "1";

/// Ends a partial result, so that a truncated one is not misread as a smaller number.
const END: &[u8] = b" ;";

/// The text of an empty state.
const EMPTY: &[u8] = b"-";

/// The letter for each rank of a HyperLogLog register, starting at rank 1.
const RANKS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxy";

/// Why a partial result cannot be read.
pub enum Unreadable {
    /// It is malformed, and is treated as a bad line.
    Damaged,
    /// This command cannot use it, for the given reason. Fatal, since skipping it would give a
    /// wrong result.
    Unsuitable(String),
}

/// The header of a partial result: its number of key fields and its ops.
pub struct PartialHeader {
    pub key_fields: usize,
    pub ops: Vec<Label>,
}

impl PartialHeader {
    /// Returns the header of `line`, if it is a partial result with a readable header.
    pub fn of_line(line: &[u8]) -> Option<PartialHeader> {
        PartialHeader::parse(marked_field(line)?).ok().map(|(stored, _)| stored)
    }

    /// Parses the header of a marked field. Also returns its length, including the space after it.
    fn parse(field: &[u8]) -> Result<(PartialHeader, usize), Unreadable> {
        let mut words = field.strip_prefix(PARTIAL).ok_or(Unreadable::Damaged)?.splitn_str(4, " ");
        let version =
            words.next().filter(|version| version.first().is_some_and(u8::is_ascii_digit));
        let version = version.ok_or(Unreadable::Damaged)?;
        if version != VERSION.as_bytes() {
            return Err(Unreadable::Unsuitable(format!(
                "this partial result has format version {}, and this mrtools reads version {VERSION}; upgrade mrtools",
                show::excerpt(version)
            )));
        }
        let label = |op: Op| match (op.kind, op.field) {
            (OpKind::Count, _) => Some(Label { kind: OpKind::Count, field: None }),
            (kind, Some(OpField::Numbered(field))) => Some(Label { kind, field: Some(field) }),
            _ => None,
        };
        let parsed = words.collect_tuple().and_then(|(key_fields, ops, states)| {
            let key_fields = key_fields.to_str().ok()?.parse::<u16>().ok()?.into();
            let ops = parse_ops(ops.to_str().ok()?)
                .ok()?
                .into_iter()
                .map(label)
                .collect::<Option<_>>()?;
            Some((PartialHeader { key_fields, ops }, field.len() - states.len()))
        });
        parsed.ok_or(Unreadable::Damaged)
    }

    /// Returns the index of the stored op that matches `asked`, which reads `field` in raw records.
    /// If `asked` was given without a field and only one field is stored for that kind of op, it
    /// matches that one.
    pub fn find(&self, asked: &Op, field: Option<usize>) -> Option<usize> {
        let namesakes =
            || self.ops.iter().enumerate().filter(|(_, stored)| stored.kind == asked.kind);
        let only = namesakes()
            .unique_by(|(_, stored)| stored.field)
            .exactly_one()
            .ok()
            .filter(|_| asked.field.is_none());
        only.or_else(|| namesakes().find(|(_, stored)| stored.field == field))
            .map(|(index, _)| index)
    }

    /// Returns the stored states in order, and for each op the indexes of its states.
    fn states(&self) -> (Vec<StateKind>, Vec<Vec<usize>>) {
        let mut states = Vec::new();
        let mut of_op = |op: &Label| {
            StateKind::needed_by(&op.kind)
                .iter()
                .map(|&kind| index_in(&mut states, (kind, op.field)))
                .collect()
        };
        let of_ops = self.ops.iter().map(&mut of_op).collect();
        (states.into_iter().map(|(kind, _)| kind).collect(), of_ops)
    }
}
