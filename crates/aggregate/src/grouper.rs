//! Turns records that come in key order into one output row for each key.

use std::io::{Write, stderr};

use mrtools_io::{Part, Resources};
use mrtools_record::number::Decimal;
use mrtools_record::{Batch, Result, Span, Text, equal_padded, show};
use mrtools_sort::{Candidates, Consumer, Record};

use crate::group::Group;
use crate::item::{Items, TRACE, Value};
use crate::partial::PartialWriter;
use crate::plan::ReducePlan;

/// At this many bytes of values, a partial result is written and another begun for the same key.
const PARTIAL_BYTES: usize = 512 << 10;

/// What becomes of the groups.
pub enum Rows<'a> {
    /// Final rows, in key order.
    Final,
    /// Final rows, as candidates for the largest by the first op.
    Top(Candidates<'a>),
    /// Partial results.
    Partial,
}

/// The key whose records are arriving, and its state.
pub(crate) struct OpenGroup<'a> {
    is_open: bool,
    key: Text,
    group: Group<'a>,
}

impl<'a> OpenGroup<'a> {
    pub fn new(plan: &'a ReducePlan, resources: &'a Resources, memory: usize) -> OpenGroup<'a> {
        OpenGroup {
            is_open: false,
            key: Text::default(),
            group: Group::new(plan, resources, memory),
        }
    }

    pub fn key(&self) -> Option<&[u8]> {
        self.is_open.then_some(&self.key)
    }
}

/// One thread's part of the last step of a combine or reduce stage.
#[repr(align(128))]
pub struct Grouper<'a> {
    plan: &'a ReducePlan,
    pub(crate) open: OpenGroup<'a>,
    rows: Rows<'a>,
    partials: PartialWriter,
    partial_bytes: usize,
    results: Vec<Option<Decimal>>,
    candidate: Text,
    /// How many keys it has seen.
    pub groups: u64,
    /// How many rows or partial results it has written.
    pub written: u64,
}

impl<'a> Grouper<'a> {
    /// A grouper with no group open.
    pub fn new(plan: &'a ReducePlan, rows: Rows<'a>, resources: &'a Resources) -> Grouper<'a> {
        Grouper {
            plan,
            open: OpenGroup::new(plan, resources, resources.thread_share()),
            rows,
            partials: PartialWriter::new(plan),
            partial_bytes: resources.buffer_size().min(PARTIAL_BYTES),
            results: vec![None; plan.ops.len()],
            candidate: Text::default(),
            groups: 0,
            written: 0,
        }
    }

    /// Makes the key in the first `len` bytes of `padded` the open one, closing any other.
    #[inline]
    pub(crate) fn enter(&mut self, padded: &[u8], len: usize, part: &mut Part<'_>) -> Result<()> {
        let OpenGroup { is_open, key, .. } = &self.open;
        if !(*is_open && key.len() == len && equal_padded(key.padded(), padded, len)) {
            self.close(part)?;
            self.open.key.clear();
            self.open.key.extend_padded(padded, len);
            self.open.is_open = true;
            self.groups += 1;
            if self.plan.trace {
                self.trace_key();
            }
        } else if matches!(self.rows, Rows::Partial) && self.open.group.bytes() > self.partial_bytes
        {
            self.write_row(part)?;
            if self.plan.trace {
                self.trace_key();
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn add_items(&mut self, items: Items<'_>) -> Result<()> {
        for item in items {
            match item.value {
                Value::Text(text) if item.state == TRACE => trace_values(text),
                _ => self.open.group.add(item),
            }
        }
        self.spill_if_full()
    }

    #[inline]
    pub(crate) fn add_row(&mut self, text: &Text, batch: &Batch, row: usize) -> Result<()> {
        batch.values.get(row).inspect(|&&values| trace_values(&text[values]));
        self.open.group.add_row(batch, row);
        self.spill_if_full()
    }

    #[inline]
    fn spill_if_full(&mut self) -> Result<()> {
        if matches!(self.rows, Rows::Partial) { Ok(()) } else { self.open.group.spill_if_full() }
    }

    /// Writes the open group's row, if a group is open.
    #[inline]
    pub(crate) fn close(&mut self, part: &mut Part<'_>) -> Result<()> {
        if std::mem::take(&mut self.open.is_open) { self.write_row(part) } else { Ok(()) }
    }

    /// Writes the row of a group without records, as `-K 0` has for an empty input.
    pub fn write_empty_group(&mut self, part: &mut Part<'_>) -> Result<()> {
        self.enter(Text::default().padded(), 0, part)?;
        self.close(part)
    }

    /// Gives any candidates to their [`mrtools_sort::Top`].
    pub fn hand_in(&mut self) -> Result<()> {
        if let Rows::Top(candidates) = &mut self.rows { candidates.hand_in() } else { Ok(()) }
    }

    #[inline]
    fn write_row(&mut self, part: &mut Part<'_>) -> Result<()> {
        let OpenGroup { key, group, .. } = &mut self.open;
        if !matches!(self.rows, Rows::Partial) {
            group.finish(&mut self.results)?;
        }
        let out = if let Rows::Top(candidates) = &self.rows {
            write_rank(&self.results[0], key, &mut self.candidate);
            if !self.plan.trace && !candidates.admits(&self.candidate) {
                return Ok(());
            }
            &mut self.candidate
        } else {
            &mut part.text
        };
        let start = out.len();
        if self.plan.key_fields() > 0 {
            out.extend_padded(key.padded(), key.len());
            out.push(b'\t');
        }
        let values_start = out.len();
        if let Rows::Partial = self.rows {
            self.partials.write(group, out)?;
            out.push(b'\n');
        } else {
            for (index, result) in self.results.iter().enumerate() {
                result.iter().for_each(|number| number.write(out));
                out.push(if index + 1 == self.results.len() { b'\n' } else { b'\t' });
            }
        }
        if self.plan.trace {
            trace(format_args!(
                "-> {}\n",
                spaced(&out[Span::new(values_start, out.len() - 1)], " ")
            ));
        }
        if let Rows::Top(candidates) = &mut self.rows {
            return candidates.push(&self.candidate, start);
        }
        self.written += 1;
        part.flush_if_full()
    }

    #[cold]
    fn trace_key(&self) {
        let stage = if matches!(self.rows, Rows::Partial) { "combine" } else { "reduce" };
        trace(format_args!("{stage}\t{}\t", spaced(&self.open.key, ", ")));
    }
}

impl Consumer for Grouper<'_> {
    #[inline]
    fn take(&mut self, record: Record<'_>, part: &mut Part<'_>) -> Result<()> {
        self.enter(record.padded(), record.key_len(), part)?;
        self.add_items(Items::new(record.padded(), record.key_len()..record.len()))
    }

    fn end_range(&mut self, part: &mut Part<'_>) -> Result<()> {
        self.close(part)
    }
}

/// Replaces `rank` by a key that sorts the largest result first, then by key, and no result last.
fn write_rank(result: &Option<Decimal>, key: &Text, rank: &mut Text) {
    rank.clear();
    match result {
        Some(number) => number.write_ordered(rank),
        None => rank.push(0),
    }
    rank.invert_from(0);
    rank.extend_padded(key.padded(), key.len());
}

/// Prints the rows that were handed in as candidates.
#[derive(Default)]
pub struct RowPrinter {
    /// How many it has printed.
    pub written: u64,
}

impl Consumer for RowPrinter {
    fn take(&mut self, record: Record<'_>, part: &mut Part<'_>) -> Result<()> {
        self.written += 1;
        part.text
            .extend_padded(&record.padded()[record.key_len()..], record.len() - record.key_len());
        part.flush_if_full()
    }
}

fn spaced(fields: &[u8], separator: &str) -> String {
    itertools::join(fields.split(|&byte| byte == b'\t').map(show::visible), separator)
}

#[cold]
fn trace_values(values: &[u8]) {
    match spaced(values, ", ") {
        shown if shown.is_empty() || shown.contains(' ') => trace(format_args!("({shown}) ")),
        shown => trace(format_args!("{shown} ")),
    }
}

/// A trace that cannot be written is no reason to lose the result.
fn trace(text: std::fmt::Arguments<'_>) {
    _ = stderr().write_all(text.to_string().as_bytes());
}
