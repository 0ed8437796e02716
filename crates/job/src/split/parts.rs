//! Divides lines into parts, for files or for a program. Each part starts with the header, if one
//! is written.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::mpsc::sync_channel;

use mrtools_io::threads::{both, first_cause};
use mrtools_io::{Program, Sink, Spool, SpoolStore};
use mrtools_record::stats::Stats;
use mrtools_record::{Error, Result};
use parking_lot::Mutex;

use super::chunker::{Chunker, ClosePart, PartLimit, WritePart};
use super::lines::{LinePrefix, print_lines};
use crate::part_writer::PartWriter;
use crate::partition::Partitioner;
use crate::stage::{Stage, StageContext};
use crate::tasks::{TaskKind, TaskRunner, Variables};

/// How lines are divided into parts.
#[derive(Clone, Copy, Debug)]
pub enum Division {
    /// This many lines per part.
    Lines(u64),
    /// At most this many bytes per part, unless a single line is longer.
    Bytes(u64),
    /// This many parts of about equal size.
    Count(usize),
    /// By Hadoop's hash of the key.
    ByKey {
        /// Number of parts.
        parts: usize,
        /// How many fields make the key.
        key_fields: usize,
    },
}

/// Writes each part to its own file in the output directory.
pub struct PartFiles(pub Division);

impl Stage for PartFiles {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let write = |part, lines: &[u8]| context.job.output.write_part(part, lines);
        divide(self.0, &write, &|_| Ok(()), context)
    }
}

/// Runs a program on each part. Its output is printed in part order, or with an output directory,
/// goes to the part's file.
pub struct PartPrograms {
    /// How the lines are divided.
    pub division: Division,
    /// The program that reads each part.
    pub program: Program,
    /// Number of retries after the program fails.
    pub retries: u32,
}

/// A part that is ready for the program.
struct CompletedPart<'a> {
    number: usize,
    lines: Spool<'a>,
}

impl Display for CompletedPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "part {}", self.number)
    }
}

impl Stage for PartPrograms {
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let resources = context.resources;
        let store = SpoolStore::new(resources, resources.budget.memory / 8);
        let open = Mutex::new(BTreeMap::new());
        let (sender, completed) = sync_channel(0);
        let write = |part, lines: &[u8]| {
            open.lock().entry(part).or_insert_with(|| store.spool()).push(lines)
        };
        let fill = || {
            // Moved here, so that the channel closes after the last part.
            let sender = sender;
            let close = |number| {
                let lines = open.lock().remove(&number).unwrap_or_else(|| store.spool());
                sender.send(CompletedPart { number, lines }).or(Err(Error::Cancelled))
            };
            divide(self.division, &write, &close, context)
                .inspect_err(|_| resources.cancellation.cancel())
        };

        let has_files = context.job.output.directory().is_some();
        let deliver = |part, lines: &[u8]| {
            if has_files {
                context.job.output.write_part(part, lines)
            } else {
                context.output.write(lines)
            }
        };
        let runner = TaskRunner {
            retries: self.retries,
            keeps_order: !has_files,
            ..TaskRunner::new(TaskKind::Map, context.job.status, resources)
        };
        let run_tasks = || {
            runner.run(completed.into_iter(), &deliver, |part, attempt| {
                deliver(part.number, &[])?;
                let feed = |stdin: &dyn Sink| part.lines.replay(|lines| stdin.write(lines));
                attempt
                    .run_program(&self.program, &Variables::new(), feed, attempt.output, None)
                    .map(drop)
            })
        };
        let (filled, of_tasks) = both(fill, run_tasks)?;
        Ok(first_cause(filled, of_tasks)?.1)
    }
}

/// Divides the input into parts through `write`. Calls `close` for each complete part, in order.
fn divide(
    division: Division,
    write: WritePart<'_>,
    close: ClosePart<'_>,
    context: &StageContext<'_, '_>,
) -> Result<Stats> {
    let resources = context.resources;
    let header = context.header_text(context.first_header()?);
    let chunk = |limit| {
        let chunker = Chunker::new(limit, &header, write, close);
        let stats = print_lines(LinePrefix::None, &chunker, context)?;
        chunker.finish(1)?;
        Ok(stats)
    };
    match division {
        Division::Lines(most) => chunk(PartLimit::Lines(most)),
        Division::Bytes(most) => chunk(PartLimit::Bytes(most)),
        // Spool the input first: the size of a pipe or compressed file is known only at its end.
        Division::Count(parts) => {
            let spool = Mutex::new(Spool::new(resources, resources.budget.buffer_size()));
            let stats = print_lines(LinePrefix::None, &spool, context)?;
            let spool = spool.into_inner();
            let limit = PartLimit::Share { parts, total: spool.size() };
            let chunker = Chunker::new(limit, &header, write, close);
            spool.replay(|lines| chunker.write(lines))?;
            chunker.finish(parts)?;
            Ok(stats)
        }
        Division::ByKey { parts, key_fields } => {
            let writer = PartWriter::open(parts, &header, write, resources)?;
            let prefix = LinePrefix::Frame(Partitioner::new(parts, key_fields, None));
            let stats = print_lines(prefix, &writer, context)?;
            writer.finish()?;
            (0..parts).try_for_each(close)?;
            Ok(stats)
        }
    }
}
