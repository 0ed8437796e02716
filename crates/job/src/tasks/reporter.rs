//! Hadoop Streaming's protocol on a program's standard error: counters, status, and the rest.

use std::collections::VecDeque;
use std::io::{IsTerminal, stderr};

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::{Listener, Program, Sink, say};
use mrtools_record::counters::is_built_in;
use mrtools_record::scan::count_lines;
use mrtools_record::{Error, Result, marks, show};

use super::Attempt;

/// How much of a program's standard error a failure shows.
const TAIL_LINES: usize = 10;
const TAIL_LINE_BYTES: usize = 500;

/// The most characters that Hadoop keeps of a counter's group.
pub const LONGEST_GROUP: usize = 128;
/// The most that it keeps of its name.
pub const LONGEST_NAME: usize = 64;

/// What programs may print.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// What starts a line about a counter or the status.
    pub prefix: String,
    /// How many different counters a task may have.
    pub most_counters: usize,
    /// Whether Hadoop's rules hold: long names of counters are cut, and an abort line is a record.
    pub is_hadoops: bool,
}

impl Default for Protocol {
    fn default() -> Protocol {
        Protocol { prefix: "reporter:".into(), most_counters: 1000, is_hadoops: false }
    }
}

pub struct Reporter<'a> {
    attempt: &'a Attempt<'a>,
    program: &'a Program,
    output: &'a dyn Sink,
    /// How many lines have gone there.
    pub lines: u64,
    tail: VecDeque<Vec<u8>>,
    /// Whether the failure, if there is one, is that of whatever took the output.
    has_output_failed: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(attempt: &'a Attempt<'a>, program: &'a Program, output: &'a dyn Sink) -> Self {
        Reporter {
            attempt,
            program,
            output,
            lines: 0,
            tail: VecDeque::new(),
            has_output_failed: false,
        }
    }

    /// Adds the end of the program's standard error to its own failure.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::TaskFailed(cause) if !self.tail.is_empty() && !self.has_output_failed => {
                let tail = self.tail.iter().map(|line| for_terminal(line)).join("\n  ");
                Error::of_task(format_args!("{cause}\nThe end of its standard error:\n  {tail}"))
            }
            other => other,
        }
    }

    /// Returns whether the line was a report.
    fn report(&self, line: &[u8]) -> Result<bool> {
        let attempt = self.attempt;
        let protocol = &self.attempt.phase.protocol;
        let Some(report) = line.strip_prefix(protocol.prefix.as_bytes()) else { return Ok(false) };
        if let Some(status) = report.strip_prefix(b"status:") {
            let status = show::visible(status.trim_ascii());
            attempt.entry.set_status(&status);
            *attempt.resources.meters.status.lock() = status;
            return Ok(true);
        }
        let counter = report.strip_prefix(b"counter:").map(|text| show::as_utf8(text.trim_ascii()));
        let Some((group, name, amount)) = counter.as_deref().and_then(parse_counter) else {
            return Ok(false);
        };
        let reported = &mut attempt.counters.lock()[1];
        let [group, name] = [(group, LONGEST_GROUP), (name, LONGEST_NAME)].map(|(text, most)| {
            let is_cut = protocol.is_hadoops && text.chars().count() > most;
            text.char_indices()
                .nth(most - 1)
                .filter(|_| is_cut)
                .map_or(text, |(end, _)| &text[..end])
        });
        reported.change(group, name, amount);
        if reported.len() > protocol.most_counters {
            let program = &self.program.name;
            let most = protocol.most_counters;
            return Err(Error::of_task(format_args!(
                "{program} has reported more than the limit of {most} counters"
            )));
        }
        Ok(true)
    }
}

fn parse_counter(text: &str) -> Option<(&str, &str, i64)> {
    let (group, name, amount) = text.trim_end_matches(',').split(',').collect_tuple()?;
    Some((group, name, amount.parse().ok()?)).filter(|_| !is_built_in(group))
}

fn for_terminal(line: &[u8]) -> String {
    line.split(|&byte| byte == b'\t').map(show::visible).join("\t")
}

impl Listener for Reporter<'_> {
    fn output(&mut self, lines: &[u8]) -> Result<()> {
        let may_abort =
            !self.attempt.phase.protocol.is_hadoops && lines.find_byte(marks::MARK).is_some();
        if let Some((_, cause)) = may_abort.then(|| lines.split_once_str(marks::ABORT)).flatten() {
            let program = &self.program.name;
            let cause = show::visible(cause.lines().next().unwrap_or_default());
            return Err(Error::of_task(format_args!("a command in {program} failed ({cause})")));
        }
        self.lines += count_lines(lines);
        self.output.write(lines).inspect_err(|_| self.has_output_failed = true)
    }

    fn messages(&mut self, lines: &[u8]) -> Result<()> {
        let mut passed = Vec::new();
        let is_terminal = stderr().is_terminal();
        for line in lines.lines() {
            if self.report(line)? {
                continue;
            }
            // A program's messages often quote its input.
            if is_terminal {
                passed.extend(for_terminal(line).bytes())
            } else {
                passed.extend(line)
            }
            passed.push(b'\n');
            if self.tail.len() == TAIL_LINES {
                self.tail.pop_front();
            }
            self.tail.push_back(line[..line.len().min(TAIL_LINE_BYTES)].into());
        }
        if !passed.is_empty() {
            say(&passed);
        }
        Ok(())
    }
}
