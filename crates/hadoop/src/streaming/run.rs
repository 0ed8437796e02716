//! Runs a streaming job's map and reduce tasks, and commits their output files.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use mrtools_io::{Discard, Output, SUCCESS, Sink, part_name};
use mrtools_job::JobContext;
use mrtools_job::shuffle::{Feed, Keying, Shuffle, ShuffleBuffer, combining};
use mrtools_job::tasks::{
    Attempt, Protocol, TaskKind, TaskRunner, Variables, split_variables, under_both_names,
};
use mrtools_record::scan::count_lines;
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Context, Error, Result, Text, show};
use parking_lot::Mutex;

use super::command::find_program;
use super::keying::StepConnector;
use super::reading::FileSplit;
use super::spec::{InputFormat, StreamingSpec};
use super::step::Action;
use super::syntax::{Syntax, lines};
use super::{environment, shipping};
use crate::paths::normalized;

const TEMPORARY: &str = "_temporary";

/// The state shared by all tasks of a streaming job.
struct Runner<'a> {
    spec: &'a StreamingSpec,
    /// The staging directory for the job's output.
    staged: PathBuf,
    /// The parent of the task attempts' directories. Its name is unique to this run, so that their
    /// files cannot end up in another run's output.
    attempts: PathBuf,
}

/// Runs the job on `splits`, writing its part files into the staged output directory.
pub fn run(
    spec: &mut StreamingSpec,
    splits: &[FileSplit],
    context: &JobContext<'_>,
) -> Result<Stats> {
    let shipped = shipping::prepare(&spec.shipped, context.resources)?;
    let directory = normalized(shipped.as_ref().map_or(Path::new("."), |shipped| shipped.path()));
    spec.conf.set("mapreduce.job.maps", splits.len());
    let temporary = &context.resources.spill_directory;
    let of_map = environment::variables(spec, TaskKind::Map, temporary)?;
    let of_reduce = environment::variables(spec, TaskKind::Reduce, temporary)?;
    let steps = [
        (Some(&mut spec.mapper), &of_map),
        (spec.combiner.as_mut(), &of_map),
        (spec.reducer.as_mut(), &of_reduce),
    ];
    for (step, variables) in
        steps.into_iter().filter_map(|(step, variables)| Some((step?, variables)))
    {
        if let Action::Program { program, .. } = &mut step.action {
            program.words[0] = find_program(Path::new(&program.words[0]), &directory);
            program.directory = Some(directory.clone());
            program.variables = variables.clone();
        }
    }
    let staged = normalized(context.output.directory().expect("the output is a directory"));
    let attempts = staged.join(TEMPORARY).join(context.status.id());
    let runner = Runner { spec, staged, attempts };
    // Remove the initial part file: the tasks decide which part files exist.
    fs::remove_file(runner.staged.join(part_name(0))).context(|| runner.cannot_write())?;
    // Create one level at a time, so as not to recreate a parent that was removed on a signal.
    fs::create_dir(runner.staged.join(TEMPORARY)).context(|| runner.cannot_write())?;
    fs::create_dir(&runner.attempts).context(|| runner.cannot_write())?;
    let mut stats = runner.run_tasks(splits, context)?;
    let files = splits.iter().unique_by(|split| Arc::as_ptr(&split.file));
    let unfinished = files.filter(|split| split.file.unfinished_bytes() > 0).count();
    stats.add_if_any(Counter::UnfinishedLines, unfinished as u64);
    fs::remove_dir_all(&runner.attempts).context(|| runner.cannot_write())?;
    _ = fs::remove_dir(runner.staged.join(TEMPORARY));
    if !spec.conf.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true) {
        fs::remove_file(runner.staged.join(SUCCESS)).context(|| runner.cannot_write())?;
    }
    Ok(stats)
}

impl Runner<'_> {
    fn cannot_write(&self) -> String {
        format!("cannot write {}", show::path(&self.spec.output))
    }

    /// Configures the map or reduce phase from the job's properties, with Hadoop's defaults.
    fn runner<'a>(
        &self,
        kind: TaskKind,
        tasks: usize,
        context: &JobContext<'a>,
    ) -> Result<TaskRunner<'a>> {
        let conf = &self.spec.conf;
        Ok(TaskRunner {
            retries: conf.number(&format!("mapreduce.{kind}.maxattempts"), 4)?.clamp(1, 1000)
                as u32
                - 1,
            tolerated: tasks
                * conf.number(&format!("mapreduce.{kind}.failures.maxpercent"), 0)?.min(100)
                    as usize
                / 100,
            protocol: Protocol {
                prefix: conf.get("stream.stderr.reporter.prefix").unwrap_or("reporter:").into(),
                most_counters: conf.number("mapreduce.job.counters.max", 120)? as usize,
                is_hadoops: true,
            },
            ..TaskRunner::new(kind, context.status, context.resources)
        })
    }

    fn run_tasks(&self, splits: &[FileSplit], context: &JobContext<'_>) -> Result<Stats> {
        let spec = self.spec;
        let meter = &context.resources.meters.map;
        meter.expect(splits.iter().map(|split| split.range.end - split.range.start).sum());
        let shuffle = Shuffle::new(spec.keys.partitions.max(1), context.resources);
        let writer = Mutex::new(shuffle.writer());
        let add_to_shuffle = |_, records: &[u8]| {
            let writer = &mut *writer.lock();
            writer.add(records)?;
            if shuffle.is_full() { shuffle.spill(&mut [writer]) } else { Ok(()) }
        };
        let map = self.runner(TaskKind::Map, splits.len(), context)?;
        let mut stats = map.run(splits.iter(), &add_to_shuffle, |split, attempt| {
            self.committing(attempt, |directory, variables| {
                self.map(split, attempt, directory, variables)
            })?;
            meter.advance(split.range.end - split.range.start);
            Ok(())
        })?;
        let Some(reducer) = &spec.reducer else { return Ok(stats) };
        let reduce = self.runner(TaskKind::Reduce, spec.keys.partitions, context)?;
        stats.merge(&shuffle.reduce(
            &mut [&mut writer.into_inner()],
            &reduce,
            None,
            &|_, _| Ok(()),
            |partition, feed, attempt| {
                self.committing(attempt, |directory, variables| {
                    let printed = self.write_part(attempt, directory, &reducer.prints, |part| {
                        if !partition.is_empty {
                            return reducer.run(attempt, &variables, feed, part);
                        }
                        // Hadoop runs the reducer on an empty partition too, but ignores its output
                        // and what it reports.
                        reducer.run(attempt, &variables, feed, &Discard)?;
                        attempt.forget_reported();
                        Ok(0)
                    })?;
                    attempt.count(Counter::ReduceOutputRecords, printed);
                    Ok(())
                })
            },
        )?);
        stats.list(&[Counter::CombineInputRecords, Counter::CombineOutputRecords]);
        Ok(stats)
    }

    /// Runs `work` with a directory private to the attempt, and on success moves the files in it
    /// into the staged output.
    fn committing(
        &self,
        attempt: &Attempt<'_>,
        work: impl FnOnce(&Path, Variables) -> Result<()>,
    ) -> Result<()> {
        let directory = self.attempts.join(attempt.name());
        fs::create_dir(&directory).context(|| self.cannot_write())?;
        work(
            &directory,
            under_both_names([(
                "mapreduce_task_output_dir",
                "mapred_work_output_dir",
                file_uri(&directory),
            )]),
        )?;
        merge_directory(&directory, &self.staged).context(|| self.cannot_write())
    }

    /// Writes the lines that `produce` prints in `syntax` to the task's part file, and returns how
    /// many there were.
    fn write_part(
        &self,
        attempt: &Attempt<'_>,
        directory: &Path,
        syntax: &Syntax,
        produce: impl FnOnce(&dyn Sink) -> Result<u64>,
    ) -> Result<u64> {
        let spec = self.spec;
        let path = directory
            .join(part_name(attempt.task) + spec.codec.map_or("", |(_, extension)| extension));
        let file = File::create(&path).context(|| self.cannot_write())?;
        let part =
            Output::of_file(file, show::path(&spec.output), spec.codec.map(|(codec, _)| codec))?;
        let printed = produce(&|printed: &[u8]| {
            let mut text = Text::default();
            lines(printed)
                .map(|line| syntax.split(line))
                .for_each(|(key, value)| spec.output_syntax.write(key, value, &mut text));
            part.write(&text)
        })?;
        attempt.count(Counter::BytesWritten, part.finish()?.written);
        if spec.is_lazy && printed == 0 {
            fs::remove_file(path).context(|| self.cannot_write())?;
        }
        Ok(printed)
    }

    /// Runs one map attempt, with any combiner. Its output goes to the shuffle, or to a part file
    /// in a map-only job.
    fn map(
        &self,
        split: &FileSplit,
        attempt: &Attempt<'_>,
        directory: &Path,
        variables: Variables,
    ) -> Result<()> {
        let spec = self.spec;
        let read = AtomicU64::new(0);
        let length = split.range.end - split.range.start;
        let variables =
            [variables, split_variables(file_uri(&split.path), split.range.start, length)].concat();
        let feed: Feed<'_> = &|stdin| self.feed_mapper(split, &read, stdin);
        let map = |output: &dyn Sink| spec.mapper.run(attempt, &variables, feed, output);
        let pass_on = |connector: &StepConnector<'_>, lines: &[u8]| {
            let mut keyed = ShuffleBuffer::new(spec.keys.partitions);
            connector.key(lines, &mut keyed)?;
            attempt.output.write(keyed.bytes())
        };
        let printed = match (&spec.reducer, &spec.mismatch) {
            (None, _) => self.write_part(attempt, directory, &spec.mapper.prints, map)?,
            (_, Some(mismatch)) => map(&|lines: &[u8]| {
                if lines.is_empty() { Ok(()) } else { Err(Error::new(mismatch)) }
            })?,
            (Some(reducer), _) => {
                let mapped = StepConnector::new(
                    &spec.keys,
                    &spec.mapper,
                    spec.combiner.as_ref().unwrap_or(reducer),
                    None,
                );
                let printed = match &spec.combiner {
                    None => map(&|lines: &[u8]| pass_on(&mapped, lines)),
                    Some(combiner) => {
                        let combine = |partition, feed: Feed<'_>| {
                            let combined =
                                StepConnector::new(&spec.keys, combiner, reducer, Some(partition));
                            combiner.run(attempt, &variables, feed, &|lines: &[u8]| {
                                pass_on(&combined, lines)
                            })
                        };
                        combining(attempt, &mapped, combine, map)
                    }
                };
                attempt.count(Counter::MapOutputBytes, mapped.bytes.into_inner());
                printed?
            }
        };
        attempt.count(Counter::MapInputRecords, read.load(Relaxed));
        attempt.count(Counter::MapOutputRecords, printed);
        attempt.count(Counter::BytesRead, length);
        Ok(())
    }

    /// Writes a split's records to `stdin` in the mapper's input syntax, and counts them in `read`.
    fn feed_mapper(&self, split: &FileSplit, read: &AtomicU64, stdin: &dyn Sink) -> Result<()> {
        let spec = self.spec;
        let mut text = Text::default();
        let gets_lines = spec.ignores_keys
            && spec.mapper.is_program()
            && !matches!(spec.format, InputFormat::KeyValue(_));
        split.for_each_chunk(&spec.delimiter, |offset, chunk| {
            if gets_lines && spec.delimiter.is_plain(offset, chunk) {
                read.fetch_add(count_lines(chunk), Relaxed);
                return stdin.write(chunk);
            }
            text.clear();
            for (offset, line) in spec.delimiter.records(offset, chunk) {
                let mut digits = itoa::Buffer::new();
                let (key, value) = match spec.format {
                    InputFormat::KeyValue(separator) => memchr::memchr(separator, line)
                        .map_or((line, &[][..]), |at| (&line[..at], &line[at + 1..])),
                    _ => (digits.format(offset).as_bytes(), line),
                };
                match (spec.ignores_keys, spec.mapper.is_program()) {
                    (true, true) => Syntax::KeyOnly.write(value, None, &mut text),
                    (ignores_keys, _) => spec.mapper.reads.write(
                        if ignores_keys { &[] } else { key },
                        Some(value),
                        &mut text,
                    ),
                }
                read.fetch_add(1, Relaxed);
            }
            stdin.write(&text)
        })
    }
}

fn file_uri(path: &Path) -> OsString {
    [OsStr::new("file:"), path.as_os_str()].into_iter().collect()
}

/// Moves the contents of `from` into `to`, merging with directories that other tasks have created,
/// and removes `from`.
fn merge_directory(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let place = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir(&place)
                .or_else(|error| if place.is_dir() { Ok(()) } else { Err(error) })?;
            merge_directory(&entry.path(), &place)?;
        } else {
            fs::rename(entry.path(), place)?;
        }
    }
    fs::remove_dir(from)
}
