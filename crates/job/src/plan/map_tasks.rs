//! Runs one map task per split, as needed for a mapper program, a combiner program or the cache.

use mrtools_io::{Input, Order, Program, ReadPlan, Reader, Sink};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result};

use super::branch::Branch;
use super::map_phase::{MapPhase, MapSplit, Mappers, Splitting};
use crate::cache::Cache;
use crate::grouping::Grouping;
use crate::lines::{lines_for_program, write_lines};
use crate::operators::Print;
use crate::shuffle::{Feed, RecordKeying, combining};
use crate::stage::{InputScope, IntermediateStream, Stage, StageContext};
use crate::tasks::{Attempt, TaskKind, TaskRunner, Variables, split_variables};

/// The map tasks of a plan.
struct MapTasks<'a> {
    phase: &'a MapPhase,
    /// What each task does with the built-in mapper's records.
    branch: Branch,
    splits: Vec<MapSplit>,
    /// The header of the first input.
    header: Option<&'a Header>,
    /// Whether the tasks' output must keep the order of the splits.
    keeps_order: bool,
    /// Whether there is a single task that uses the stage's own reader, which may already have read
    /// the header from the pipe.
    uses_stage_reader: bool,
}

/// Runs the map tasks, and passes their output to `branch`.
pub fn run(phase: &MapPhase, branch: &Branch, context: &StageContext<'_, '_>) -> Result<Stats> {
    let reading = context.reader.plan();
    let uses_stage_reader = is_read_once(phase)
        && phase.mappers.program().is_some()
        && matches!(context.reader.inputs(), [only] if only.is_live());
    let inputs = task_inputs(phase, uses_stage_reader, context)?;
    let header = if uses_stage_reader || context.header.is_some() {
        context.first_header()?
    } else {
        let unmetered = ReadPlan { is_metered: false, ..reading.clone() };
        Reader::new(&inputs, &unmetered, Order::Kept, None, context.resources).first_header()?;
        inputs.iter().find_map(Input::header)
    };
    let (in_task, after_tasks) = divide(phase, branch);
    let tasks = MapTasks {
        phase,
        branch: in_task,
        splits: phase.splits(&inputs, reading)?,
        header,
        keeps_order: phase.cache.is_some() || branch.depends_on_order(),
        uses_stage_reader,
    };
    let output_header = phase.output_header(header);
    let Some(after_tasks) = after_tasks else {
        context.write_header(output_header.as_ref())?;
        return tasks.run(context);
    };
    let stream = IntermediateStream {
        name: if phase.combiner.is_some() {
            "the combiner's output"
        } else {
            "the mapper's output"
        },
        plan: if phase.has_programs() { reading.for_records() } else { reading.for_own_records() },
        header: output_header.as_ref(),
    };
    context.chain(stream, |context| tasks.run(context), |context| after_tasks.run(context))
}

/// Adds the lines that the context's reader has read, without headers, as the mapper's input.
pub fn count_input(context: &StageContext<'_, '_>, stats: &mut Stats) {
    let lines = context.reader.counts();
    stats.add(Counter::MapInputRecords, lines.read - lines.header);
}

/// Returns what each task does with its records, and what is left to do with those of all tasks.
fn divide(phase: &MapPhase, branch: &Branch) -> (Branch, Option<Branch>) {
    let print = Branch::Print(Print::default());
    match branch {
        Branch::Print(_) if phase.combiner.is_some() => (print, None),
        Branch::Print(_) => (branch.clone(), None),
        _ if phase.cache.is_some() => {
            let (in_task, after_tasks) = branch.cut_at_shuffle();
            (in_task, Some(after_tasks))
        }
        _ => (print, Some(branch.clone())),
    }
}

/// Whether each input is read by a single attempt at a single task.
fn is_read_once(phase: &MapPhase) -> bool {
    phase.retries == 0 && phase.splitting == Splitting::PerInput
}

/// Returns the stage's inputs, with pipes saved to disk if they must be read more than once.
fn task_inputs(
    phase: &MapPhase,
    uses_stage_reader: bool,
    context: &StageContext<'_, '_>,
) -> Result<Vec<Input>> {
    let listed = context.reader.inputs();
    let reading = context.reader.plan();
    let may_stay_live = uses_stage_reader || (is_read_once(phase) && !reading.has_header);
    let prepare = |input: &Input| {
        if may_stay_live && input.is_live() {
            Ok(input.clone())
        } else {
            input.rereadable(reading.max_line, context.resources)
        }
    };
    let inputs = listed.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    if listed.iter().any(Input::is_live) {
        context.resources.meters.expect_input(inputs.iter().map(Input::size));
    }
    Ok(inputs)
}

impl MapTasks<'_> {
    /// Runs all tasks, writing their records to the context's output.
    fn run(&self, context: &StageContext<'_, '_>) -> Result<Stats> {
        let context = &StageContext { header: self.header, ..*context };
        let cache = self.open_cache(context)?;
        let runner = TaskRunner {
            retries: self.phase.retries,
            keeps_order: self.keeps_order,
            busy_tasks: cache.as_ref().map_or(usize::MAX, Cache::misses),
            bad_file: context.bad_file,
            ..TaskRunner::new(TaskKind::Map, context.job.status, context.resources)
        };
        let deliver = |_, lines: &[u8]| context.output.write(lines);
        let outcome = runner.run(self.splits.iter(), &deliver, |MapSplit(input), attempt| {
            let context = StageContext {
                output: attempt.output,
                resources: attempt.resources,
                bad_file: attempt.bad_file,
                writes_header: false,
                scope: InputScope::Split,
                ..*context
            };
            let map = |context: &StageContext<'_, '_>| self.map_split(input, attempt, context);
            let stats = match (&cache, &self.phase.combiner) {
                (Some(cache), _) => cache.replay_or_map(attempt, &context, map),
                (None, Some(combiner)) => self.combine(combiner, input, attempt, |output| {
                    map(&StageContext { output, ..context })
                }),
                (None, None) => map(&context),
            }?;
            attempt.add_stats(&stats);
            Ok(())
        });
        if let Some(warning) = cache.and_then(Cache::close) {
            context.job.status.warn(warning);
        }
        let mut stats = outcome?;
        stats.list(&[Counter::MapInputRecords, Counter::MapOutputRecords]);
        Ok(stats)
    }

    fn open_cache(&self, context: &StageContext<'_, '_>) -> Result<Option<Cache<'_>>> {
        let (Some(spec), Mappers::BuiltIn(map)) = (&self.phase.cache, &self.phase.mappers) else {
            return Ok(None);
        };
        let inputs = self.splits.iter().map(|split| &split.0);
        Cache::open(spec, map, &self.branch, inputs, context).map(Some)
    }

    /// Passes what `map` writes through the combiner.
    fn combine(
        &self,
        combiner: &Program,
        input: &Input,
        attempt: &Attempt<'_>,
        map: impl FnOnce(&dyn Sink) -> Result<Stats>,
    ) -> Result<Stats> {
        let keying = RecordKeying::new(&Grouping::by(self.phase.key_fields), 1);
        let combine = |_, feed: Feed<'_>| {
            let (_, printed) =
                attempt.run_program(combiner, &variables(input), feed, attempt.output, None)?;
            Ok(printed)
        };
        combining(attempt, &keying, combine, map)
    }

    /// Reads one split through the mappers.
    fn map_split(
        &self,
        input: &Input,
        attempt: &Attempt<'_>,
        context: &StageContext<'_, '_>,
    ) -> Result<Stats> {
        if self.uses_stage_reader {
            return self.run_mappers(attempt, context);
        }
        let inputs = [input.alone()];
        // With its own `Resources`, the reader can be cancelled when a program exits early.
        let stoppable = self.phase.mappers.program().map(|_| context.resources.share(1.0, 1));
        let resources = stoppable.as_ref().unwrap_or(context.resources);
        let order = self.branch.input_order();
        let reader =
            Reader::new(&inputs, context.reader.plan(), order, context.bad_file, resources);
        let mut stats = self
            .run_mappers(attempt, &StageContext { reader: &reader, ..*context })
            .inspect_err(|_| context.resources.meters.map.retreat(reader.bytes_read()))?;
        reader.report(&mut stats);
        Ok(stats)
    }

    /// Runs the mappers on all of the context's input.
    fn run_mappers(&self, attempt: &Attempt<'_>, context: &StageContext<'_, '_>) -> Result<Stats> {
        let mut stats = match &self.phase.mappers {
            Mappers::BuiltIn(map) => self.branch.run_on(&**map, context)?,
            Mappers::Program(program) => {
                let mut stats = Stats::default();
                stats.add(Counter::MapOutputRecords, run_program(program, attempt, context)?);
                stats
            }
            Mappers::ProgramThenBuiltIn(program, map) => {
                let stream = IntermediateStream {
                    name: &format!("the mapper's output for {}", context.reader.inputs()[0].name()),
                    plan: context.reader.plan().for_records(),
                    header: context.header.filter(|_| map.spec().has_header),
                };
                context.chain(
                    stream,
                    |context| run_program(program, attempt, context).map(|_| Stats::default()),
                    |context| self.branch.run_on(&**map, context),
                )?
            }
        };
        count_input(context, &mut stats);
        Ok(stats)
    }
}

/// Returns the environment variables that describe a split to a program.
fn variables(input: &Input) -> Variables {
    let start = input.range.as_ref().map_or(0, |range| range.start);
    split_variables(input.path.clone().into(), start, input.size().unwrap_or(0))
}

/// Runs a mapper program on the context's input. Returns the number of lines that it printed.
fn run_program(
    program: &Program,
    attempt: &Attempt<'_>,
    context: &StageContext<'_, '_>,
) -> Result<u64> {
    let reader = context.reader;
    let input = &reader.inputs()[0];
    let feed = |stdin: &dyn Sink| {
        reader.read_all(&mut [()], |(), block| {
            let lines = lines_for_program(block, context.header)?;
            write_lines(block, &lines, stdin)
        })
    };
    // Stop reading a pipe once the program exits, since it may never end. A file is always read to
    // its end, so that its counts and errors are known.
    let live_reader = input.is_live().then_some(reader.resources());
    let (_, printed) =
        attempt.run_program(program, &variables(input), feed, context.output, live_reader)?;
    Ok(printed)
}
