//! Runs a mapper, combiner or reducer within an attempt.

use mrtools_io::Sink;
use mrtools_job::shuffle::Feed;
use mrtools_job::tasks::{Attempt, Variables};
use mrtools_record::scan::count_lines;
use mrtools_record::{Error, Result, Text};
use parking_lot::Mutex;

use super::aggregate::Aggregator;
use super::spec::{Action, Step};
use super::syntax::{Syntax, lines};

/// Hadoop writes to a program in pieces of this size, and minds a broken pipe except in the last.
const HADOOPS_BUFFER: u64 = 128 << 10;

impl Step {
    /// Takes lines in the syntax that it reads, and returns how many it has printed.
    pub fn run(
        &self,
        attempt: &Attempt<'_>,
        variables: &Variables,
        feed: Feed<'_>,
        output: &dyn Sink,
    ) -> Result<u64> {
        let printed = Mutex::new(0);
        let print = |text: &[u8]| {
            *printed.lock() += count_lines(text);
            output.write(text)
        };
        match &self.action {
            Action::Program { program, may_stop_reading } => {
                let (fed, lines) = attempt.run(program, variables, feed, output, None)?;
                if !may_stop_reading && fed.taken < fed.offered / HADOOPS_BUFFER * HADOOPS_BUFFER {
                    return Err(Error::of_task(format_args!(
                        "{} ended without reading all its input (broken pipe)",
                        program.name
                    )));
                }
                return Ok(lines);
            }
            Action::Identity => feed(&print)?,
            Action::Select(selection) => for_each_record(feed, &print, |key, value, out| {
                selection.select(key, value, out);
                Ok(())
            })?,
            Action::Aggregate(role) => {
                let (mut aggregator, mut last) = (Aggregator::new(*role), Text::default());
                for_each_record(feed, &print, |key, value, out| aggregator.add(key, value, out))?;
                aggregator.close(&mut last);
                print(&last)?;
            }
        }
        Ok(printed.into_inner())
    }
}

fn for_each_record(
    feed: Feed<'_>,
    output: &dyn Sink,
    work: impl FnMut(&[u8], &[u8], &mut Text) -> Result<()> + Send,
) -> Result<()> {
    let state = Mutex::new((work, Text::default()));
    feed(&|records: &[u8]| {
        let (work, out) = &mut *state.lock();
        out.clear();
        for (key, value) in lines(records).map(|line| Syntax::Internal.split(line)) {
            work(key, value.unwrap_or_default(), out)?;
        }
        output.write(out)
    })
}
