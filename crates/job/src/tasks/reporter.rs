//! Handles a program's output, and parses Hadoop Streaming's counter and status lines on its
//! standard error.

use std::collections::VecDeque;
use std::io::{IsTerminal, stderr};

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::{Listener, Program, Sink, say};
use mrtools_record::scan::count_lines;
use mrtools_record::stats::{NamedCounters, is_reserved_group};
use mrtools_record::{Error, Result, marks, show};

use parking_lot::Mutex;

/// Limits on the tail of a program's standard error that a failure message shows.
const TAIL_LINES: usize = 10;
const TAIL_LINE_BYTES: usize = 500;

/// The most characters that Hadoop keeps of a counter's group.
pub const LONGEST_GROUP: usize = 128;
/// The most characters that Hadoop keeps of a counter's name.
pub const LONGEST_NAME: usize = 64;

/// The rules for the counter, status and abort lines that programs print.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// The prefix of counter and status lines.
    pub prefix: String,
    /// How many different counters a task may have.
    pub most_counters: usize,
    /// Whether Hadoop's rules apply: long counter names are truncated, and an abort line is an
    /// ordinary record.
    pub is_hadoops: bool,
}

impl Default for Protocol {
    fn default() -> Protocol {
        Protocol { prefix: "reporter:".into(), most_counters: 1000, is_hadoops: false }
    }
}

/// Listens to a running program: forwards its output and messages, and applies its reports.
pub struct Reporter<'a> {
    program: &'a Program,
    output: &'a dyn Sink,
    protocol: &'a Protocol,
    counters: &'a Mutex<NamedCounters>,
    set_status: &'a (dyn Fn(String) + Sync),
    /// Number of lines written to `output`.
    pub lines: u64,
    tail: VecDeque<Vec<u8>>,
    /// Whether writing to `output` failed, in which case the error is not the program's.
    has_output_failed: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(
        program: &'a Program,
        output: &'a dyn Sink,
        protocol: &'a Protocol,
        counters: &'a Mutex<NamedCounters>,
        set_status: &'a (dyn Fn(String) + Sync),
    ) -> Self {
        Reporter {
            program,
            output,
            protocol,
            counters,
            set_status,
            lines: 0,
            tail: VecDeque::new(),
            has_output_failed: false,
        }
    }

    /// Appends the tail of the program's standard error to `error`, if the program itself failed.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::TaskFailed(cause) if !self.tail.is_empty() && !self.has_output_failed => {
                let tail = self.tail.iter().map(|line| for_terminal(line)).join("\n  ");
                Error::of_task(format_args!("{cause}\nThe end of its standard error:\n  {tail}"))
            }
            other => other,
        }
    }

    /// Applies the line if it is a counter or status report, and returns whether it was.
    fn report(&self, line: &[u8]) -> Result<bool> {
        let protocol = self.protocol;
        let Some(report) = line.strip_prefix(protocol.prefix.as_bytes()) else { return Ok(false) };
        if let Some(status) = report.strip_prefix(b"status:") {
            (self.set_status)(show::visible(status.trim_ascii()));
            return Ok(true);
        }
        let counter = report.strip_prefix(b"counter:").map(|text| show::as_utf8(text.trim_ascii()));
        let Some((group, name, amount)) = counter.as_deref().and_then(parse_counter) else {
            return Ok(false);
        };
        let reported = &mut self.counters.lock();
        let [group, name] = [(group, LONGEST_GROUP), (name, LONGEST_NAME)].map(|(text, most)| {
            let is_cut = protocol.is_hadoops && text.chars().count() > most;
            text.char_indices()
                .nth(most - 1)
                .filter(|_| is_cut)
                .map_or(text, |(end, _)| &text[..end])
        });
        reported.add(group, name, amount);
        if reported.count() > protocol.most_counters {
            let program = &self.program.name;
            let most = protocol.most_counters;
            return Err(Error::of_task(format_args!(
                "{program} has reported more than the limit of {most} counters"
            )));
        }
        Ok(true)
    }
}

/// Parses `group,name,amount`. Returns `None` if it is malformed or names a built-in group.
fn parse_counter(text: &str) -> Option<(&str, &str, i64)> {
    let (group, name, amount) = text.trim_end_matches(',').split(',').collect_tuple()?;
    Some((group, name, amount.parse().ok()?)).filter(|_| !is_reserved_group(group))
}

/// Makes a line safe to show on a terminal, keeping its tabs.
fn for_terminal(line: &[u8]) -> String {
    line.split(|&byte| byte == b'\t').map(show::visible).join("\t")
}

impl Listener for Reporter<'_> {
    fn output(&mut self, lines: &[u8]) -> Result<()> {
        let may_abort = !self.protocol.is_hadoops && lines.find_byte(marks::MARK).is_some();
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
            // Escape messages for a terminal, since they often quote the program's input.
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
