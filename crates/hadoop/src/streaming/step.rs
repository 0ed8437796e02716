//! Resolves a job's mapper, combiner or reducer, and runs it within a task attempt.

use std::path::Path;
use std::time::Duration;

use mrtools_io::{Program, Resources, Sink, Timeout};
use mrtools_job::shuffle::Feed;
use mrtools_job::tasks::{Attempt, Variables};
use mrtools_record::scan::count_lines;
use mrtools_record::{Error, Result, Text, fail};
use parking_lot::Mutex;

use super::aggregate::{Aggregator, Role};
use super::command::split_words;
use super::conf::Conf;
use super::options::Options;
use super::selection::Selection;
use super::support::{short, unsupported};
use super::syntax::{Syntax, lines};
use crate::paths::on_path;

/// The size of Hadoop's buffer for a program's stdin. A broken pipe fails the task, unless it
/// happens in the last, partial buffer.
const HADOOPS_BUFFER: u64 = 128 << 10;

/// What a mapper, combiner or reducer does.
pub enum Action {
    Program { program: Program, may_stop_reading: bool },
    Identity,
    Select(Selection),
    Aggregate(Role),
}

/// A mapper, combiner or reducer, with the syntax of its input and output lines.
pub struct Step {
    pub action: Action,
    pub reads: Syntax,
    pub prints: Syntax,
}

impl Step {
    /// Resolves the step for `option`, which is `mapper`, `combiner` or `reducer`. Returns `None`
    /// if the job does not name one.
    pub fn named(option: &'static str, options: &Options, conf: &Conf) -> Result<Option<Step>> {
        let Some(text) = options.get(option).or(conf.get(&format!("mapred.{option}.class"))) else {
            return Ok(None);
        };
        let is_class = text
            .rsplit_once('.')
            .is_some_and(|(_, class)| class.len() > 1 && class.starts_with(char::is_uppercase))
            && text.chars().all(|c| c.is_alphanumeric() || "._$".contains(c));
        let aggregate = || {
            conf.number("aggregate.max.num.unique.values", 0)
                .map(|cap| Action::Aggregate(Role::Reducer { cap }))
        };
        let action = match (option, short(text)) {
            ("reducer", _) if text.eq_ignore_ascii_case("aggregate") => aggregate()?,
            _ if !is_class || Path::new(text).exists() || on_path(text).is_some() => {
                return Step::program(option, text, conf).map(Some);
            }
            ("mapper", "IdentityMapper") | ("combiner" | "reducer", "IdentityReducer") => {
                Action::Identity
            }
            ("mapper" | "reducer", "FieldSelectionMapReduce") => {
                Action::Select(Selection::new(conf, option == "mapper")?)
            }
            ("reducer", "ValueAggregatorReducer") => aggregate()?,
            ("combiner", "ValueAggregatorCombiner") => Action::Aggregate(Role::Combiner),
            _ => return unsupported(&format!("-{option}: the Java class"), text),
        };
        Ok(Some(Step::built_in(action)))
    }

    pub fn built_in(action: Action) -> Step {
        Step { action, reads: Syntax::Internal, prints: Syntax::Internal }
    }

    /// Builds a step that runs `command`, with its syntax and timeout from the job's properties.
    fn program(option: &str, command: &str, conf: &Conf) -> Result<Step> {
        let side = if option == "mapper" { "map" } else { "reduce" };
        let syntax = |direction| {
            let name = format!("stream.{side}.{direction}");
            let key_fields =
                conf.number(&format!("stream.num.{side}.output.key.fields"), 1)?.max(1) as usize;
            match conf.get(&name).map(str::to_lowercase).as_deref() {
                Some(form @ ("rawbytes" | "typedbytes")) => {
                    unsupported("the form of records", form)
                }
                Some("keyonlytext") => Ok(Syntax::KeyOnly),
                _ => Ok(Syntax::Text {
                    separator: conf.separator(&format!("{name}.field.separator")),
                    key_fields,
                }),
            }
        };
        let words = split_words(command);
        let timeout = conf.number("mapreduce.task.timeout", 600_000)?;
        if words.is_empty() {
            fail!("-{option} is empty");
        }
        let program = Program {
            timeout: (timeout > 0).then(|| Timeout::Idle(Duration::from_millis(timeout))),
            good_statuses: (1..=u8::MAX)
                .filter(|_| !conf.flag("stream.non.zero.exit.is.failure", true))
                .collect(),
            cr_ends_line: true,
            ..Program::new(words)
        };
        let may_stop_reading =
            option == "mapper" && conf.number("stream.minRecWrittenToEnableSkip_", 1)? == 0;
        Ok(Step {
            action: Action::Program { program, may_stop_reading },
            reads: syntax("input")?,
            prints: syntax("output")?,
        })
    }

    pub fn is_program(&self) -> bool {
        matches!(self.action, Action::Program { .. })
    }

    /// Runs the step on the lines from `feed`, which are in the `reads` syntax. Returns the number
    /// of lines that it printed.
    pub fn run(
        &self,
        attempt: &Attempt<'_>,
        variables: &Variables,
        feed: Feed<'_>,
        output: &dyn Sink,
    ) -> Result<u64> {
        let Action::Program { program, may_stop_reading } = &self.action else {
            return self.run_built_in(feed, output, attempt.resources);
        };
        let (fed, lines) = attempt.run_program(program, variables, feed, output, None)?;
        if !may_stop_reading && fed.taken < fed.offered / HADOOPS_BUFFER * HADOOPS_BUFFER {
            return Err(Error::of_task(format_args!(
                "{} ended without reading all its input (broken pipe)",
                program.name
            )));
        }
        Ok(lines)
    }

    /// Like [`Step::run`], but only for built-in steps. It does nothing for a program.
    pub fn run_built_in(
        &self,
        feed: Feed<'_>,
        output: &dyn Sink,
        resources: &Resources,
    ) -> Result<u64> {
        let printed = Mutex::new(0);
        let waiting = Mutex::new(Text::default());
        let print = |text: &[u8]| {
            *printed.lock() += count_lines(text);
            output.write(text)
        };
        let put = |write: &dyn Fn(&mut Text)| {
            let text = &mut *waiting.lock();
            write(text);
            if text.len() > HADOOPS_BUFFER as usize {
                print(text).map(|()| text.clear())
            } else {
                Ok(())
            }
        };
        match &self.action {
            Action::Program { .. } => {}
            Action::Identity => feed(&print)?,
            Action::Select(selection) => {
                for_each_record(feed, |key, value| put(&|out| selection.select(key, value, out)))?
            }
            Action::Aggregate(role) => {
                let mut aggregator = Aggregator::new(*role, resources);
                let emit = &mut |id: &[u8], value: &[u8]| {
                    put(&|out| Syntax::Internal.write(id, Some(value), out))
                };
                for_each_record(feed, |key, value| aggregator.add(key, value, emit))?;
                aggregator.close(emit)?;
            }
        }
        print(&waiting.lock())?;
        Ok(printed.into_inner())
    }
}

/// Calls `work` with the key and value of each line from `feed`, in [`Syntax::Internal`].
fn for_each_record(
    feed: Feed<'_>,
    work: impl FnMut(&[u8], &[u8]) -> Result<()> + Send,
) -> Result<()> {
    let work = Mutex::new(work);
    feed(&|records: &[u8]| {
        let mut work = work.lock();
        let mut pairs = lines(records).map(|line| Syntax::Internal.split(line));
        pairs.try_for_each(|(key, value)| work(key, value.unwrap_or_default()))
    })
}
