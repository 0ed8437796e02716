//! The task side: runs on the cluster as Hadoop Streaming's mapper or reducer.

use std::env::var_os;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use mrtools_io::threads::both;
use mrtools_io::{
    Destination, Input, Program, ResourcePlan, Resources, Sink, SpillDirectory, say, through_pipe,
};
use mrtools_job::shuffle::RecordKeying;
use mrtools_job::tasks::{Kind, split_variables};
use mrtools_job::{End, Flow, Grouping, InputScope, Job, JobContext, JobSetup, Report, Splitting};
use mrtools_record::counters::{CHECKS, FILE_INPUT, FRAMEWORK, JOB, LINES, VALUES};
use mrtools_record::{Context, Dialect, Error, Header, Result, Text, fail, show};
use parking_lot::Mutex;

use super::follow::FAILURE_SUFFIX;
use super::manifest::Manifest;
use super::plan::Plan;
use super::{counters, programs, wire};
use crate::places::{normalized, split_uri};

/// A task's default memory budget. It is small because the JVM takes most of the container.
const DEFAULT_BUDGET: usize = 128 << 20;

/// How often a task reports its status. Any line on stderr tells Hadoop that the task is alive.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Environment variables for which users' programs get Hadoop's values rather than ours.
const HADOOPS_OWN: [&str; 12] = [
    "mapreduce_job_id",
    "mapred_job_id",
    "mapreduce_task_id",
    "mapred_tip_id",
    "mapreduce_task_attempt_id",
    "mapred_task_id",
    "mapreduce_task_partition",
    "mapred_task_partition",
    "mapreduce_job_reduces",
    "mapred_reduce_tasks",
    "mapreduce_job_name",
    "mapred_job_name",
];

/// Parses an environment variable as a number. Returns 0 if it is unset or invalid.
fn number(variable: &str) -> u64 {
    var_os(variable).and_then(|value| value.to_str()?.parse().ok()).unwrap_or(0)
}

/// Returns the header of the job's first input, from the manifest.
fn header(job: &Job, manifest: &Manifest) -> Result<Option<Header>> {
    let Some((line, separator)) = &manifest.header else { return Ok(None) };
    let dialect = separator.map_or(job.reading.dialect.clone(), Dialect::Csv);
    Header::new(line, None, &dialect).map(Some).map_err(Error::new)
}

/// Runs one map or reduce task of `job`, which was built from the manifest's arguments.
pub fn run_task(job: &Job, manifest: &Manifest, kind: Kind, command: &str) -> Result<()> {
    let asked = &job.setup.resources;
    let resources = ResourcePlan {
        threads: asked.threads.or(Some(1)),
        memory: asked.memory.or(Some(DEFAULT_BUDGET)),
        spill_directory: None,
        ..*asked
    };
    let outcome =
        JobSetup { resources, ..JobSetup::new(Destination::Stdout) }.run(command, &[], |context| {
            let (running, ended) = channel::<()>();
            let beat = move || {
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    say(format!("reporter:status:{}\n", context.resources.meters.status.lock())
                        .as_bytes());
                }
            };
            let task =
                Task { plan: Plan::new(job)?, manifest, context, header: header(job, manifest)? };
            both(beat, || (task.run(kind), drop(running)).0)?.1.map(|()| Report::default())
        });
    outcome.map(drop).inspect_err(write_failure_file)
}

/// Writes `error` to a file next to the job's output, because Hadoop gives its client only a task's
/// exit status. Runs `FsShell` with the Java and class path that started the task.
fn write_failure_file(error: &Error) {
    let (Some(mut file), Some(_)) =
        (var_os("mapreduce_output_fileoutputformat_outputdir"), var_os("CLASSPATH"))
    else {
        return;
    };
    file.push(FAILURE_SUFFIX);
    let java =
        var_os("JAVA_HOME").map_or("java".into(), |home| Path::new(&home).join("bin/java").into());
    let words = ["-Xmx128m", "org.apache.hadoop.fs.FsShell", "-put", "-f", "-"].map(OsString::from);
    let program = Program::new([&[java], &words[..], &[file]].concat());
    let feed = |stdin: &dyn Sink| stdin.write(error.to_string().as_bytes());
    // If this fails, the error is still in the task's log.
    _ = program.run(
        &[],
        feed,
        &mut mrtools_io::Discard,
        &Resources::new(ResourcePlan::default()),
        None,
    );
}

/// One map or reduce task, running on the cluster.
struct Task<'a> {
    plan: Plan<'a>,
    manifest: &'a Manifest,
    context: &'a JobContext<'a>,
    header: Option<Header>,
}

impl Task<'_> {
    /// Runs the task and reports its counters to Hadoop.
    fn run(&self, kind: Kind) -> Result<()> {
        let mut flow =
            Flow { retries: 0, splitting: Splitting::PerInput, ..self.plan.flow.clone() };
        if let Some(map) = &mut flow.map {
            let (now, zone) = &self.manifest.clock;
            let clock = Timestamp::from_second(*now)
                .and_then(|now| Ok((now, DateTimeParser::new().parse_time_zone(zone)?)));
            (map.clock.now, map.clock.zone) = clock.map_err(Error::new)?;
        }
        let root = self
            .plan
            .has_programs()
            .then(|| SpillDirectory::new(self.context.resources))
            .transpose()?;
        if let Some(root) = &root {
            let (directory, absolute) = &self.manifest.programs;
            programs::unpack(&mut flow, &normalized(root.path()), directory, absolute)
                .context(|| "cannot unpack the programs")?;
        }
        let inherited = HADOOPS_OWN.iter().filter_map(|&name| Some((name.into(), var_os(name)?)));
        programs::programs(&mut flow)
            .for_each(|program| _ = program.variables.splice(..0, inherited.clone()));
        let mut report = if kind == Kind::Map { self.map(flow) } else { self.reduce(flow) }?;
        // The client fills in these groups itself, with more accurate values.
        report.counters.retain(|group, _| ![JOB, FILE_INPUT].contains(&group));
        for (group, name, count) in report.counters.iter() {
            match counters::encode(group, name) {
                Some(counter) => say(format!("reporter:counter:{counter},{count}\n").as_bytes()),
                None if group == CHECKS => {}
                None => fail!(
                    "the counter {} is too long: {}",
                    show::excerpt(name.as_bytes()),
                    counters::TOO_LONG
                ),
            }
        }
        Ok(())
    }

    /// Runs `job` on the lines that `pump` produces from stdin. Stdin is read to its end even if
    /// the job stops reading early.
    fn run_on_stdin(
        &self,
        job: &Job,
        pump: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        prepare: impl FnOnce(Input) -> Input,
        header: Option<&Header>,
        output: &dyn Sink,
    ) -> Result<Report> {
        let produce = |pipe: &dyn Sink, resources: &Resources| {
            pump(&|bytes: &[u8]| match pipe.write(bytes) {
                Err(Error::OutputClosed) if !resources.cancellation.is_cancelled() => Ok(()),
                other => other,
            })
        };
        let consume = |input, resources: &Resources| {
            job.run_on(
                &self.context.with(resources),
                &[prepare(input)],
                InputScope::Split,
                header,
                output,
            )
        };
        Ok(through_pipe(self.context.resources, "the task's input", produce, consume)?.1)
    }

    /// Writes final output lines for the part file. Fails on a CR, which Hadoop treats as a line
    /// end.
    fn print(&self, lines: &[u8]) -> Result<()> {
        if let Some(at) = lines.find_byte(b'\r') {
            let row = &lines[lines[..at].rfind_byte(b'\n').map_or(0, |newline| newline + 1)..];
            fail!(
                "the row {} holds a CR, which Hadoop would take for the end of a line",
                show::excerpt(row)
            );
        }
        self.context.output.write(lines)
    }

    /// Maps this task's split, and writes `rawbytes` records, or final lines in a map-only job.
    fn map(&self, mut flow: Flow) -> Result<Report> {
        let plan = &self.plan;
        let uri = var_os("mapreduce_map_input_file").unwrap_or_default();
        let path = split_uri(uri.as_bytes()).map_or(uri.as_bytes(), |(_, path)| path);
        let is_it = |(known, _): &(OsString, _)| {
            if known.as_bytes().starts_with(b"/") {
                known.as_bytes() == path
            } else {
                path.ends_with(known.as_bytes())
            }
        };
        let Some(rank) = self.manifest.inputs.iter().position(is_it) else {
            fail!("{} was not there when the job began", show::path(uri.as_ref()));
        };
        let name = &self.manifest.inputs[rank].1;
        let start = number("mapreduce_map_input_start");
        let variables = split_variables(name.clone(), start, number("mapreduce_map_input_length"));
        programs::programs(&mut flow)
            .for_each(|program| _ = program.variables.splice(..0, variables.clone()));

        let order = if let End::Print = flow.end { Grouping::by(0) } else { flow.grouping.clone() };
        let order = Grouping {
            sort_by: order.sort_by.iter().copied().filter(|_| flow.sorts_values()).collect(),
            ..order
        };
        let keying = RecordKeying::new(&order, plan.reducers.max(1));
        let keeps_order = flow.depends_on_order();
        let place = Mutex::new((0, Vec::new()));
        let send = |lines: &[u8]| {
            let (mut text, lines, has_control) = RecordKeying::index(lines);
            let mut out = Text::default();
            let (count, place) = &mut *place.lock();
            keying.for_each(
                &mut text,
                &lines,
                true,
                has_control,
                |text, partition, order, line| {
                    place.clear();
                    [rank as u64, start, *count]
                        .into_iter()
                        .filter(|_| keeps_order)
                        .for_each(|number| wire::write_number(number, place));
                    *count += 1;
                    wire::write(
                        &[&wire::token(partition, plan.reducers), &text[order], place],
                        &text[line],
                        &mut out,
                    );
                },
            );
            self.context.output.write(&out)
        };
        if number("mapreduce_task_partition") == 0 {
            // Send each reducer one empty record: Hadoop discards the output of a reducer that got
            // no records.
            let mut out = Text::default();
            (0..plan.reducers).for_each(|partition| {
                wire::write(&[&wire::token(partition, plan.reducers)], &[], &mut out)
            });
            self.context.output.write(&out)?;
        }

        flow.end = match flow.end {
            End::Reduce(spec, _) if plan.combines() => End::Combine(spec),
            _ => End::Print,
        };
        let job = Job {
            stages: flow.into(),
            writes_header: plan.job.writes_header && plan.reducers == 0,
            ..plan.job.clone()
        };
        let output: &dyn Sink =
            if plan.reducers == 0 { &|lines: &[u8]| self.print(lines) } else { &send };
        let named = |input| Input::renamed(input, name.into());
        self.run_on_stdin(
            &job,
            |pipe| wire::pump_lines(name.as_ref(), start == 0, pipe),
            named,
            self.header.as_ref(),
            output,
        )
        .map_err(|error| match start {
            0 => error,
            _ => Error::new(format_args!(
                "{error}\nThe lines are numbered from the split that starts at byte {start}."
            )),
        })
    }

    /// Runs the flow's last step on the records that Hadoop has sorted.
    fn reduce(&self, flow: Flow) -> Result<Report> {
        let plan = &self.plan;
        let header = flow
            .mapped_header(self.header.as_ref())?
            .or_else(|| flow.placeholder_header().filter(|_| self.plan.job.reading.has_header));
        // With `-K 0`, a reducer prints a row even if it got no records. Only the reducer that owns
        // the empty key may do so; the others print at most the header.
        let is_idle = matches!(flow.end, End::Reduce(..))
            && flow.grouping.key_fields == 0
            && mrtools_job::Partitioner::new(plan.reducers, 0, None).of_line(b"") as u64
                != number("mapreduce_task_partition");
        let lines_left =
            Mutex::new(if is_idle { usize::from(plan.job.writes_header) } else { usize::MAX });
        let output = |lines: &[u8]| match &mut *lines_left.lock() {
            0 => Ok(()),
            left if is_idle && !lines.is_empty() => self.print(lines).map(|()| *left -= 1),
            _ => self.print(lines),
        };
        let flow =
            Flow { is_sorted: true, ..Flow::new(flow.end, Grouping::by(flow.grouping.key_fields)) };
        let job = Job {
            stages: flow.into(),
            reading: plan.job.reading.for_own_records(),
            ..plan.job.clone()
        };

        let mut report = self.run_on_stdin(
            &job,
            wire::pump_records,
            |input| input.named_by(header.as_ref()),
            None,
            &output,
        )?;
        if plan.combines() {
            report.forget_partials();
        }
        let bad = report.counters.get(LINES, "Bad lines");
        report.counters.retain(|group, _| {
            group != LINES
                && !(is_idle && group == FRAMEWORK)
                && !(plan.combines() && group == CHECKS)
        });
        if bad > 0 {
            report.counters.add(VALUES, mrtools_job::BAD_RECORDS, bad);
        }
        Ok(report)
    }
}
