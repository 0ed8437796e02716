//! Partial results as text. Users keep these files, so every version stays readable; the format is
//! described in `docs/partial-results.md`.

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_record::marks::{PARTIAL, marked_field};
use mrtools_record::number::{Decimal, MAX_DIGITS};
use mrtools_record::{Result, Text, show};

use crate::group::Group;
use crate::item;
use crate::op::{Kind, Op, parse_ops};
use crate::plan::{ReducePlan, ReduceSpec, StateKind};

const VERSION: &str = "1";

/// Ends a partial result, so that one cut short cannot pass for a smaller number.
const END: &[u8] = b" ;";

/// A state with nothing in it.
const EMPTY: &[u8] = b"-";

/// Counts above this are damage. It leaves room to add them up.
const MAX_COUNT: u64 = 1 << 53;

/// What a partial result says that it holds.
pub struct Header {
    key_fields: usize,
    pub ops: Vec<Op>,
}

pub enum Unreadable {
    /// It is a bad line.
    Damaged,
    /// It is sound, but not for this command. Skipping it would falsify the result.
    Unsuitable(String),
}

impl Header {
    pub fn of_line(line: &[u8]) -> Option<Header> {
        Header::parse(marked_field(line)?).ok().map(|(header, _)| header)
    }

    /// The header of a marked field, and its length with the space after it.
    fn parse(field: &[u8]) -> Result<(Header, usize), Unreadable> {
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
        let parsed = words.collect_tuple().and_then(|(key_fields, ops, states)| {
            let (key_fields, ops) = (
                key_fields.to_str().ok()?.parse::<u16>().ok()?,
                parse_ops(ops.to_str().ok()?).ok()?,
            );
            Some((Header { key_fields: key_fields.into(), ops }, field.len() - states.len()))
        });
        parsed.ok_or(Unreadable::Damaged)
    }

    /// The index of the stored op that `asked` means. An op without a field means the only one of
    /// its name, or else the one about `usual_field`.
    pub fn find(&self, asked: &Op, usual_field: Option<usize>) -> Option<usize> {
        let namesakes =
            || self.ops.iter().enumerate().filter(|(_, stored)| stored.kind == asked.kind);
        let only = namesakes()
            .unique_by(|(_, stored)| stored.field)
            .exactly_one()
            .ok()
            .filter(|_| asked.field.is_none());
        only.or_else(|| namesakes().find(|(_, stored)| stored.field == usual_field))
            .map(|(index, _)| index)
    }
}

/// How the partial results with one header map onto a plan.
struct Translation {
    /// The header as it stands in them.
    text: Vec<u8>,
    key_fields: usize,
    /// For each stored state, its kind and the plan's states that it feeds.
    states: Vec<(StateKind, Vec<usize>)>,
}

impl Translation {
    fn new(field: &[u8], plan: &ReducePlan) -> Result<Translation, Unreadable> {
        let (header, len) = Header::parse(field)?;
        let unsuitable = |why: String| {
            let holds = format!("{} under -K {}", header.ops.iter().join(","), header.key_fields);
            Unreadable::Unsuitable(format!("the input holds partial results of {holds}, {why}"))
        };
        if header.key_fields < plan.key_fields() {
            return Err(unsuitable(format!(
                "which cannot be split by a longer key (-K {})",
                plan.key_fields()
            )));
        }
        let stored = ReducePlan::new(
            &ReduceSpec { ops: header.ops.clone(), key_fields: header.key_fields, trace: false },
            None,
        );
        let mut sources = vec![None; plan.states.len()];
        for op in &plan.ops {
            let found = header.find(&op.asked, op.labelled.field);
            let found = found
                .ok_or_else(|| unsuitable(format!("from which {} cannot be had", op.asked)))?;
            for (&ours, &theirs) in op.states.iter().zip(&stored.ops[found].states) {
                if *sources[ours].get_or_insert(theirs) != theirs {
                    return Err(unsuitable(format!(
                        "unlike its first line; name each op's field, as in {}",
                        header.ops[found]
                    )));
                }
            }
        }
        let fed_by = |theirs| sources.iter().positions(|&source| source == Some(theirs)).collect();
        let states = stored
            .states
            .iter()
            .enumerate()
            .map(|(theirs, state)| (state.kind, fed_by(theirs)))
            .collect();
        Ok(Translation { text: field[..len].to_vec(), key_fields: header.key_fields, states })
    }
}

/// Turns partial results into items.
pub struct PartialReader<'a> {
    plan: &'a ReducePlan,
    /// The few latest, since sorting several files' partial results interleaves their headers.
    translations: Vec<Translation>,
    items: Text,
}

impl<'a> PartialReader<'a> {
    pub fn new(plan: &'a ReducePlan) -> PartialReader<'a> {
        PartialReader { plan, translations: Vec::new(), items: Text::default() }
    }

    /// The length of the key at the start of `line`, and the items.
    pub fn read(&mut self, line: &[u8]) -> Result<(usize, &[u8]), Unreadable> {
        let field = marked_field(line).ok_or(Unreadable::Damaged)?;
        let known = self.translations.iter().position(|known| field.starts_with(&known.text));
        if known.is_none() {
            self.translations.truncate(15);
            self.translations.insert(0, Translation::new(field, self.plan)?);
        }
        let translation = &self.translations[known.unwrap_or(0)];
        let key_ends = || memchr::memchr_iter(b'\t', &line[..line.len() - field.len()]);
        let states = field[translation.text.len()..].strip_suffix(END);
        let mut states = states
            .filter(|_| key_ends().count() == translation.key_fields)
            .ok_or(Unreadable::Damaged)?
            .split_str(" ");
        self.items.clear();
        for (kind, targets) in &translation.states {
            let text = states.next().ok_or(Unreadable::Damaged)?;
            for &target in targets {
                read_state(text, *kind, target, &mut self.items).ok_or(Unreadable::Damaged)?;
            }
        }
        if states.next().is_some() {
            return Err(Unreadable::Damaged);
        }
        if self.plan.trace {
            item::write_text(&mut self.items, item::TRACE, &field[1..]);
        }
        Ok((key_ends().take(self.plan.key_fields()).last().unwrap_or(0), &self.items))
    }
}

fn read_count(text: &[u8]) -> Option<u64> {
    text.to_str().ok()?.parse().ok().filter(|&count| count <= MAX_COUNT)
}

fn read_state(text: &[u8], kind: StateKind, target: usize, items: &mut Text) -> Option<()> {
    let number = |text| Decimal::parse_result(text).ok();
    match kind {
        _ if text == EMPTY => {}
        StateKind::Records | StateKind::Numbers => {
            item::write_number(items, target, &read_count(text)?.into())
        }
        StateKind::Sum | StateKind::Min | StateKind::Max => {
            item::write_number(items, target, &number(text)?)
        }
        StateKind::Values => {
            for entry in text.split_str(",") {
                let (value, count) = entry.split_once_str("*").unwrap_or((entry, b"1"));
                item::write_count(items, read_count(count)?);
                item::write_number(items, target, &number(value)?);
            }
        }
    }
    Some(())
}

/// Writes groups as partial results.
pub struct PartialWriter {
    header: Vec<u8>,
    /// Whether the ops' results are their own partial results, in the fields that they came from.
    is_plain: bool,
}

impl PartialWriter {
    pub fn new(plan: &ReducePlan) -> PartialWriter {
        let ops = || plan.ops.iter().map(|op| &op.labelled);
        let header = format!("{VERSION} {} {}", plan.key_fields(), ops().join(","));
        let is_plain = ops().zip(plan.key_fields() + 1..).all(|(op, place)| {
            matches!(op.kind, Kind::Sum | Kind::Min | Kind::Max)
                && op.field == Some(place)
                && plan.reads_field(place)
        });
        PartialWriter { header: [PARTIAL, header.as_bytes()].concat(), is_plain }
    }

    /// Appends what follows the key and its tab, and empties `group`.
    pub fn write(&self, group: &mut Group<'_>, out: &mut Text) -> Result<()> {
        if self.is_plain && write_plain(group.scalars(), out) {
            group.clear();
            return Ok(());
        }
        out.extend(&self.header);
        for state in 0..group.scalars().len() {
            out.push(b' ');
            let start = out.len();
            group.drain_state(state, |number, count| {
                if out.len() > start {
                    out.push(b',');
                }
                number.write(out);
                if count != 1 {
                    out.push(b'*');
                    out.extend(itoa::Buffer::new().format(count).as_bytes());
                }
            })?;
            if out.len() == start {
                out.extend(EMPTY);
            }
        }
        out.extend(END);
        Ok(())
    }
}

/// Declines, and writes nothing, if a number has more digits than a raw record may.
fn write_plain(numbers: &[Option<Decimal>], out: &mut Text) -> bool {
    let start = out.len();
    for (index, number) in numbers.iter().enumerate() {
        if index > 0 {
            out.push(b'\t');
        }
        let written = out.build(|out| number.iter().for_each(|number| number.write(out)));
        if written.len() > MAX_DIGITS {
            out.truncate(start);
            return false;
        }
    }
    // Without a key, the record would be a blank line, which the next stage skips.
    if out.last().is_none_or(|&byte| byte == b'\n') {
        out.extend(EMPTY);
    }
    true
}
