//! The modes of the split stage that divide lines into parts, for files or for a program. Each part
//! starts with the header, if one is written.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::mpsc::sync_channel;

use bstr::ByteSlice;
use mrtools_io::threads::{both, first_cause};
use mrtools_io::{Program, Sink, Spool, SpoolStore};
use mrtools_record::{Error, Result};
use parking_lot::Mutex;

use crate::part_writer::{WritePart, distribute};
use crate::tasks::{Kind, Phase, Variables};
use crate::{Division, Partitioner, Report, StageContext, split};

/// Writes each part to its own file in the output directory.
pub fn into_files(stage: &StageContext<'_, '_>, division: Division) -> Result<()> {
    divide(
        stage,
        division,
        &|part, lines| stage.context.output.write_part(part, lines),
        &|_| Ok(()),
    )
}

/// A complete part: its number and its lines.
struct CompletedPart<'a>(usize, Spool<'a>);

impl Display for CompletedPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "part {}", self.0)
    }
}

/// Runs `program` on each part. Its output is printed in part order, or with an output directory,
/// goes to the part's file.
pub fn into_programs(
    stage: &StageContext<'_, '_>,
    division: Division,
    program: &Program,
    retries: u32,
    report: &mut Report,
) -> Result<()> {
    let resources = stage.resources;
    let files = stage.context.output.directory().map(|_| stage.context.output);
    let spool_store = SpoolStore::new(resources, resources.budget.memory / 8);
    let open = Mutex::new(BTreeMap::new());
    let (sender, filled) = sync_channel(0);
    let write = |part, lines: &[u8]| {
        open.lock().entry(part).or_insert_with(|| spool_store.spool()).push(lines)
    };
    let fill = || {
        let sender = sender;
        let close = |part| {
            let lines = open.lock().remove(&part).unwrap_or_else(|| spool_store.spool());
            sender.send(CompletedPart(part, lines)).or(Err(Error::Cancelled))
        };
        divide(stage, division, &write, &close).inspect_err(|_| resources.cancellation.cancel())
    };
    let deliver = |part, lines: &[u8]| {
        files.map_or_else(|| stage.output.write(lines), |files| files.write_part(part, lines))
    };
    let phase = Phase {
        retries,
        keeps_order: files.is_none(),
        ..Phase::new(Kind::Map, stage.context.job_status, resources)
    };
    let (distributed, counters) = both(fill, || {
        phase.run(filled.into_iter(), &deliver, |CompletedPart(part, lines), attempt| {
            deliver(*part, &[])?;
            let feed = |stdin: &dyn Sink| lines.replay(|lines| stdin.write(lines));
            attempt.run(program, &Variables::new(), feed, attempt.output, None).map(drop)
        })
    })?;
    report.counters.merge(&first_cause(distributed, counters)?.1);
    Ok(())
}

/// Divides the input into parts through `write`. Calls `close` for each complete part, in order.
fn divide(
    stage: &StageContext<'_, '_>,
    division: Division,
    write: WritePart<'_>,
    close: ClosePart<'_>,
) -> Result<()> {
    let header = stage.header_text(stage.first_header()?);
    let lines_into = |output: &dyn Sink| {
        split::lines(&StageContext { output, writes_header: false, ..*stage }, false)
    };
    let chunker =
        |limit| Chunker { write, close, header: &header, limit, progress: Mutex::default() };
    let chunk = |limit| {
        let chunker = chunker(limit);
        lines_into(&chunker).and_then(|()| chunker.finish(1))
    };
    match division {
        Division::Lines(most) => chunk(Limit::Lines(most)),
        Division::Bytes(most) => chunk(Limit::Bytes(most)),
        // Spool the input first: the size of a pipe or compressed file is known only at its end.
        Division::Count(parts) => {
            let spool =
                Mutex::new(Spool::new(stage.resources, stage.resources.budget.buffer_size()));
            lines_into(&spool)?;
            let spool = spool.into_inner();
            let chunker = chunker(Limit::Share { parts, total: spool.size() });
            spool.replay(|lines| chunker.write(lines))?;
            chunker.finish(parts)
        }
        Division::ByKey { parts, key_fields } => {
            distribute(
                Partitioner::new(parts, key_fields, None),
                &header,
                write,
                stage.resources,
                lines_into,
            )?;
            (0..parts).try_for_each(close)
        }
    }
}

/// A callback that receives the number of a part once it is complete.
type ClosePart<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

/// The limit at which a part is full.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Limit {
    Lines(u64),
    Bytes(u64),
    /// An equal share of `total` bytes for each of `parts` parts.
    Share {
        parts: usize,
        total: u64,
    },
}

/// A sink for whole lines that starts a new part whenever the current one is full.
struct Chunker<'a> {
    write: WritePart<'a>,
    close: ClosePart<'a>,
    header: &'a [u8],
    limit: Limit,
    progress: Mutex<PartCounts>,
}

/// A [`Chunker`]'s current part, and how much it has written.
#[derive(Default)]
struct PartCounts {
    part: usize,
    is_open: bool,
    /// The lines or bytes in the part, whichever the limit counts.
    in_part: u64,
    /// The bytes in all parts.
    written: u64,
}

impl Chunker<'_> {
    /// Returns how many bytes of `lines` fit in the current part, and updates `in_part`.
    fn fitting(&self, lines: &[u8], progress: &mut PartCounts) -> usize {
        let line_end_from = |at: usize| {
            lines[at..].find_byte(b'\n').map_or(lines.len(), |newline| at + newline + 1)
        };
        match self.limit {
            Limit::Lines(most) => {
                let ends = lines.find_iter(b"\n").take((most - progress.in_part) as usize);
                ends.inspect(|_| progress.in_part += 1).last().map_or(0, |newline| newline + 1)
            }
            Limit::Bytes(most) => {
                let room = most
                    .saturating_sub(self.header.len() as u64 + progress.in_part)
                    .min(lines.len() as u64);
                let whole = lines[..room as usize].rfind_byte(b'\n').map(|newline| newline + 1);
                let len = whole
                    .unwrap_or_else(|| if progress.in_part == 0 { line_end_from(0) } else { 0 });
                progress.in_part += len as u64;
                len
            }
            // A line goes to the part whose byte range contains its first byte.
            Limit::Share { parts, total } => {
                let end = (u128::from(total) * (progress.part as u128 + 1)).div_ceil(parts as u128)
                    as u64;
                let room = end.saturating_sub(progress.written).min(lines.len() as u64) as usize;
                room.checked_sub(1).map_or(0, line_end_from)
            }
        }
    }

    /// Writes `lines` to the current part, after the header if the part is new. Closes it if
    /// `is_last`.
    fn add(&self, lines: &[u8], is_last: bool, progress: &mut PartCounts) -> Result<()> {
        if !std::mem::replace(&mut progress.is_open, !is_last) {
            (self.write)(progress.part, self.header)?;
        }
        if !lines.is_empty() {
            (self.write)(progress.part, lines)?;
        }
        progress.written += lines.len() as u64;
        if is_last {
            (self.close)(progress.part)?;
            progress.part += 1;
            progress.in_part = 0;
        }
        Ok(())
    }

    /// Closes the open part, and makes empty ones until there are `least`.
    fn finish(&self, least: usize) -> Result<()> {
        let progress = &mut *self.progress.lock();
        while progress.is_open || progress.part < least {
            self.add(&[], true, progress)?;
        }
        Ok(())
    }
}

impl Sink for Chunker<'_> {
    fn write(&self, mut lines: &[u8]) -> Result<()> {
        let progress = &mut *self.progress.lock();
        while !lines.is_empty() {
            let fitting;
            (fitting, lines) = lines.split_at(self.fitting(lines, progress));
            let is_full = !lines.is_empty() || self.limit == Limit::Lines(progress.in_part);
            self.add(fitting, is_full, progress)?;
        }
        Ok(())
    }
}
