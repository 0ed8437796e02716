//! The split stage, where it deals lines into part files. Each part gets any header.

use bstr::ByteSlice;
use mrtools_io::{Discard, Ordered, Output, Sink, Spool};
use mrtools_record::{Layout, Result, Text};
use parking_lot::Mutex;

use crate::{Division, Run, check_columns, split};

pub fn divide(run: &Run<'_, '_>, division: Division) -> Result<()> {
    let header = run.header_text(run.reader.first_header()?);
    let lines_into =
        |output: &dyn Sink| split::lines(&Run { output, writes_header: false, ..*run }, false);
    let chunker = |total| {
        run.destination.write_part(0, &header)?;
        Ok(Chunker {
            output: run.destination,
            header: &header,
            division,
            total,
            progress: Mutex::default(),
        })
    };
    match division {
        Division::Lines(_) | Division::Bytes(_) => lines_into(&chunker(0)?),
        // The size of what a pipe or an archive holds is known only when all of it has been read.
        Division::Count(parts) => {
            let spool = Mutex::new(Spool::new(run.resources, run.resources.buffer_size()));
            lines_into(&spool)?;
            let spool = spool.into_inner();
            let chunker = chunker(spool.size())?;
            spool.replay(|lines| chunker.write(lines))?;
            (chunker.progress.into_inner().part + 1..parts)
                .try_for_each(|part| run.destination.write_part(part, &header))
        }
        Division::ByKey { parts, key_fields } => partition(run, &header, parts, key_fields),
    }
}

/// Takes whole lines, and starts a new part whenever one is full.
struct Chunker<'a> {
    output: &'a Output,
    header: &'a [u8],
    division: Division,
    /// The size of all lines, if the parts are counted.
    total: u64,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    part: usize,
    /// The lines or bytes in the part, whichever the division counts.
    in_part: u64,
    /// The bytes in all parts.
    written: u64,
}

impl Chunker<'_> {
    /// How many bytes of `lines` belong in the open part.
    fn fitting(&self, lines: &[u8], progress: &mut Progress) -> usize {
        let line_end_from = |at: usize| {
            lines[at..].find_byte(b'\n').map_or(lines.len(), |newline| at + newline + 1)
        };
        match self.division {
            Division::Lines(most) => {
                let ends = lines.find_iter(b"\n").take((most - progress.in_part) as usize);
                ends.inspect(|_| progress.in_part += 1).last().map_or(0, |newline| newline + 1)
            }
            Division::Bytes(most) => {
                let room = most
                    .saturating_sub(self.header.len() as u64 + progress.in_part)
                    .min(lines.len() as u64);
                let whole = lines[..room as usize].rfind_byte(b'\n').map(|newline| newline + 1);
                let len = whole
                    .unwrap_or_else(|| if progress.in_part == 0 { line_end_from(0) } else { 0 });
                progress.in_part += len as u64;
                len
            }
            // A line belongs to the part in whose share of the bytes it starts.
            Division::Count(parts) | Division::ByKey { parts, .. } => {
                let end = (u128::from(self.total) * (progress.part as u128 + 1))
                    .div_ceil(parts as u128) as u64;
                let room = end.saturating_sub(progress.written).min(lines.len() as u64) as usize;
                room.checked_sub(1).map_or(0, line_end_from)
            }
        }
    }
}

impl Sink for Chunker<'_> {
    fn write(&self, mut lines: &[u8]) -> Result<()> {
        let progress = &mut *self.progress.lock();
        while !lines.is_empty() {
            let fitting;
            (fitting, lines) = lines.split_at(self.fitting(lines, progress));
            progress.written += fitting.len() as u64;
            if fitting.is_empty() {
                (progress.part, progress.in_part) = (progress.part + 1, 0);
            }
            self.output.write_part(
                progress.part,
                if fitting.is_empty() { self.header } else { fitting },
            )?;
        }
        Ok(())
    }
}

/// Hadoop's `HashPartitioner` on a `Text`, whose bytes Java takes as signed.
#[inline]
fn hadoop_partition(key: &[u8], parts: usize) -> usize {
    let hash = key
        .iter()
        .fold(1_i32, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (hash & i32::MAX) as usize % parts
}

fn partition(run: &Run<'_, '_>, header: &Text, parts: usize, key_fields: usize) -> Result<()> {
    let (first_header, layout) =
        (run.reader.first_header()?, Layout { key_fields, ..Layout::default() });
    // A part's file is opened for each write, so lines are gathered first.
    let (gathered, most_bytes) = (
        Mutex::new((vec![header.clone(); parts], 0)),
        run.resources.sort_share().min(32 << 20) / 2,
    );
    let write_all = |texts: &mut Vec<Text>, even_empty: bool| {
        let mut texts =
            texts.iter_mut().enumerate().filter(|(_, text)| even_empty || !text.is_empty());
        texts.try_for_each(|(part, text)| run.destination.write_part(part, &std::mem::take(text)))
    };
    let turns = Ordered::new(&Discard, run.resources);
    run.reader.read_all(&mut run.workers(|| ()), |(), block| {
        check_columns(block, first_header)?;
        let lines = &block.lines.spans;
        let keys = layout.cut_lines(block.text, lines).keys.into_iter();
        let chosen: Vec<_> = keys.map(|key| hadoop_partition(&block.text[key], parts)).collect();
        block.counts.used += lines.len() as u64;
        let turn = turns.part(block.number());
        turn.wait_for_turn()?;
        let mut guard = gathered.lock();
        let (texts, bytes) = &mut *guard;
        for (&line, part) in lines.iter().zip(chosen) {
            texts[part].extend_from(block.text, line);
            texts[part].end_line();
        }
        *bytes += block.text.len();
        if *bytes > most_bytes {
            write_all(texts, false)?;
            *bytes = 0;
        }
        drop(guard);
        turn.finish()
    })?;
    write_all(&mut gathered.into_inner().0, true)
}
