//! Runs one map task per split, as needed for a mapper program, a combiner program or the cache.

use std::fmt::{self, Display};

use mrtools_io::{Input, Order, Program, ReadPlan, Reader, Sink};
use mrtools_record::counters::{FRAMEWORK, VALUES};
use mrtools_record::{Dialect, Header, Result};

use super::{End, Flow, Grouping, Splitting, map};
use crate::cache::{self, Cache};
use crate::shuffle::{Feed, RecordKeying, combining};
use crate::stage_context::{IntermediateStream, lines_for_program, write_lines};
use crate::tasks::{Attempt, Kind, Phase, Variables, split_variables};
use crate::{InputScope, Report, StageContext};

/// The input of a map task.
pub struct MapSplit(pub Input);

impl Display for MapSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name())?;
        self.0
            .range
            .as_ref()
            .map_or(Ok(()), |range| write!(f, ", bytes {} to {}", range.start, range.end))
    }
}

impl Flow {
    /// Cuts `inputs` into splits, one per map task.
    pub(crate) fn splits(&self, inputs: &[Input], reading: &ReadPlan) -> Result<Vec<MapSplit>> {
        let size = match self.splitting {
            // CSV is never cut: an LF may be inside quotes, which only a reader that starts at the
            // beginning can know.
            _ if matches!(reading.dialect, Dialect::Csv(_)) => u64::MAX,
            Splitting::PerInput if self.cache.is_some() => cache::SPLIT_SIZE,
            Splitting::PerInput => u64::MAX,
            Splitting::Size(size) => size,
            Splitting::Count(count) => {
                inputs.iter().filter_map(Input::size).sum::<u64>().div_ceil(count as u64).max(1)
            }
        };
        let cut = inputs
            .iter()
            .map(|input| input.cut(size, reading.max_line))
            .collect::<Result<Vec<_>>>()?;
        Ok(cut.into_iter().flatten().map(MapSplit).collect())
    }

    /// Returns the built-in steps that a task runs before any combiner program. With a cache, they
    /// include combining for a built-in reducer, unless values must be sorted.
    fn within_task(&self) -> Flow {
        let end = match &self.end {
            End::Reduce(spec, _) if self.cache.is_some() && !self.sorts_values() => {
                End::Combine(spec.clone())
            }
            _ => End::Print,
        };
        Flow { map: self.map.clone(), ..Flow::new(end, Grouping::by(self.grouping.key_fields)) }
    }
}

/// The map tasks of a flow, one per split.
struct MapTasks<'a> {
    flow: &'a Flow,
    splits: Vec<MapSplit>,
    /// The header of the first input.
    header: Option<&'a Header>,
    /// Whether there is a single task that uses the stage's own reader, which may already have read
    /// the header from the pipe.
    is_direct: bool,
}

/// Runs the map tasks, and pipes their output into the rest of the flow.
pub fn run(flow: &Flow, stage: &StageContext<'_, '_>, report: &mut Report) -> Result<()> {
    flow.check()?;
    let listed = stage.reader.inputs();
    let reading = stage.reader.plan();
    let is_read_once = flow.retries == 0 && flow.splitting == Splitting::PerInput;
    let is_direct =
        is_read_once && flow.mapper.is_some() && matches!(listed, [only] if only.is_live());
    let may_stay_live = is_direct || (is_read_once && !reading.has_header);
    let prepare = |input: &Input| {
        if may_stay_live && input.is_live() {
            Ok(input.clone())
        } else {
            input.rereadable(reading.max_line, stage.resources)
        }
    };
    let inputs = listed.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    if listed.iter().any(Input::is_live) {
        stage.resources.meters.expect_inputs(&inputs);
    }
    let header = if is_direct || stage.header.is_some() {
        stage.first_header()?
    } else {
        let unmetered = ReadPlan { is_metered: false, ..reading.clone() };
        Reader::new(&inputs, &unmetered, Order::Kept, None, stage.resources).first_header()?;
        inputs.iter().find_map(Input::header)
    };
    let tasks = MapTasks { flow, splits: flow.splits(&inputs, reading)?, header, is_direct };
    let mapped_header = flow.mapped_header(header)?;
    if let End::Print = flow.end {
        stage.write_header(mapped_header.as_ref())?;
        return tasks.run(stage, report);
    }

    let has_program = flow.mapper.is_some() || flow.combiner.is_some();
    let intermediate = IntermediateStream {
        name: if flow.combiner.is_some() { "the combiner's output" } else { "the mapper's output" },
        plan: if has_program { reading.for_records() } else { reading.for_own_records() },
        header: mapped_header.as_ref(),
    };
    let (mapped, mut reduced) = stage.chain(
        intermediate,
        |stage, report| tasks.run(stage, report),
        |stage, report| flow.after_map().run(stage, report),
    )?;
    if let End::Combine(_) = flow.within_task().end {
        reduced.forget_partials();
    }
    [mapped, reduced].into_iter().for_each(|part| report.merge(part));
    Ok(())
}

impl Report {
    /// Removes the counters in which a reducer has counted partial results. Call it when the map
    /// tasks have already counted the original records.
    pub fn forget_partials(&mut self) {
        let counted = [(FRAMEWORK, "Reduce input records"), (VALUES, "Missing values")];
        self.counters.retain(|group, name| !counted.contains(&(group, name)));
    }
}

impl MapTasks<'_> {
    /// Runs all tasks, writing their records to the stage's output.
    fn run(&self, stage: &StageContext<'_, '_>, report: &mut Report) -> Result<()> {
        let flow = self.flow;
        let stage = &StageContext { header: self.header, ..*stage };
        let within = flow.within_task();
        let inputs = Vec::from_iter(self.splits.iter().map(|split| &split.0));
        let cache = flow
            .cache
            .as_ref()
            .map(|spec| Cache::open(spec, &within, &inputs, stage))
            .transpose()?;
        let phase = Phase {
            retries: flow.retries,
            keeps_order: cache.is_some() || flow.depends_on_order(),
            busy_tasks: cache.as_ref().map_or(usize::MAX, Cache::misses),
            bad_file: stage.bad_file,
            ..Phase::new(Kind::Map, stage.context.job_status, stage.resources)
        };
        let counters = phase.run(
            self.splits.iter(),
            &|_, lines| stage.output.write(lines),
            |split, attempt| {
                let stage = StageContext {
                    output: attempt.output,
                    resources: attempt.resources,
                    bad_file: attempt.bad_file,
                    writes_header: false,
                    scope: InputScope::Split,
                    ..*stage
                };
                let map = |within: &Flow, input: &Input, stage: &StageContext<'_, '_>| {
                    self.map(within, input, attempt, stage)
                };
                let report = match (&cache, &flow.combiner) {
                    (Some(cache), _) => cache.replay_or_map(attempt, &stage, map),
                    (_, Some(combiner)) => self.combine(combiner, &split.0, attempt, |output| {
                        map(&within, &split.0, &StageContext { output, ..stage })
                    }),
                    _ => map(&within, &split.0, &stage),
                };
                report.map(|report| attempt.count_all(&report.counters))
            },
        );
        report.warnings.extend(cache.and_then(Cache::close));
        report.counters.list_step("Map");
        report.counters.merge(&counters?);
        Ok(())
    }

    /// Passes what `map` writes through the combiner.
    fn combine(
        &self,
        combiner: &Program,
        input: &Input,
        attempt: &Attempt<'_>,
        map: impl FnOnce(&dyn Sink) -> Result<Report>,
    ) -> Result<Report> {
        let keying = RecordKeying::new(&Grouping::by(self.flow.grouping.key_fields), 1);
        let combine = |_, feed: Feed<'_>| {
            attempt
                .run(combiner, &variables(input), feed, attempt.output, None)
                .map(|(_, printed)| printed)
        };
        combining(attempt, &keying, combine, map)
    }

    /// Maps one split, with the built-in steps of `within`.
    fn map(
        &self,
        within: &Flow,
        input: &Input,
        attempt: &Attempt<'_>,
        stage: &StageContext<'_, '_>,
    ) -> Result<Report> {
        let inputs = [input.alone()];
        let stoppable = stage.resources.share(1.0, 1);
        let reading = if self.flow.mapper.is_some() { &stoppable } else { stage.resources };
        let own =
            Reader::new(&inputs, stage.reader.plan(), within.order(), stage.bad_file, reading);
        let mut report = Report::default();
        let mut work = |stage: &StageContext<'_, '_>| match (&self.flow.mapper, &within.map) {
            (None, _) => within.run(stage, &mut report),
            (Some(program), None) => run_mapper(program, attempt, stage, &mut report),
            (Some(program), Some(spec)) => {
                let name = format!("the mapper's output for {}", input.name());
                let intermediate = IntermediateStream {
                    name: &name,
                    plan: stage.reader.plan().for_records(),
                    header: stage.header.filter(|_| spec.has_header),
                };
                let (mut first, mut second) = stage.chain(
                    intermediate,
                    |stage, report| run_mapper(program, attempt, stage, report),
                    |stage, report| map::map(stage, spec, report),
                )?;
                first.counters.retain(|_, name| name != "Map output records");
                second
                    .counters
                    .retain(|group, name| (group, name) != (FRAMEWORK, "Map input records"));
                [first, second].into_iter().for_each(|part| report.merge(part));
                Ok(())
            }
        };
        let done = if self.is_direct {
            work(stage)
        } else {
            work(&StageContext { reader: &own, ..*stage })
        };
        done.inspect_err(|_| stage.resources.meters.map.retreat(own.bytes_read()))?;
        own.report(&mut report.counters);
        Ok(report)
    }
}

/// Returns the environment variables that describe a split to a program.
fn variables(input: &Input) -> Variables {
    let start = input.range.as_ref().map_or(0, |range| range.start);
    split_variables(input.path.clone().into(), start, input.size().unwrap_or(0))
}

/// Runs the mapper program on the stage's input.
fn run_mapper(
    program: &Program,
    attempt: &Attempt<'_>,
    stage: &StageContext<'_, '_>,
    report: &mut Report,
) -> Result<()> {
    let reader = stage.reader;
    let input = &stage.reader.inputs()[0];
    let feed = |stdin: &dyn Sink| {
        reader.read_all(&mut [()], |(), block| {
            let lines = lines_for_program(block, stage.header)?;
            write_lines(block, &lines, stdin)
        })
    };
    // Stop reading a pipe once the program exits, since it may never end. A file is always read to
    // its end, so that its counts and errors are known.
    let endless = input.is_live().then_some(reader.resources());
    let (_, printed) = attempt.run(program, &variables(input), feed, stage.output, endless)?;
    map::report_input(stage, report);
    report.counters.add(FRAMEWORK, "Map output records", printed);
    Ok(())
}
