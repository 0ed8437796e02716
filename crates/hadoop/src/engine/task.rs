//! The task side: runs on the cluster as Hadoop Streaming's mapper or reducer.

use std::env::var_os;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use bstr::ByteSlice;

use mrtools_io::threads::both;
use mrtools_io::{
    Destination, Input, Program, ResourcePlan, Resources, Sink, SpillDirectory, say, through_pipe,
};
use mrtools_job::shuffle::RecordKeying;
use mrtools_job::tasks::{TaskKind, Variables, split_variables};
use mrtools_job::{
    Branch, InputScope, Job, JobContext, JobSetup, Partitioner, Plan, PlanSpec, Presorted,
    Splitting, Stage,
};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Context, Error, Header, Result, fail, show};
use parking_lot::Mutex;

use super::follow::FAILURE_SUFFIX;
use super::manifest::{Manifest, ManifestInput};
use super::plan::ClusterPlan;
use super::shuffle_output::ShuffleOutput;
use super::{counters, programs, wire};
use crate::paths::{normalized, split_uri};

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

/// Runs one map or reduce task. `job` and `spec` were built from the manifest's arguments.
pub fn run_task(
    job: &Job,
    mut spec: PlanSpec,
    manifest: &Manifest,
    kind: TaskKind,
    command: &str,
) -> Result<()> {
    let asked = &job.setup.resources;
    let resources = ResourcePlan {
        threads: asked.threads.or(Some(1)),
        memory: asked.memory.or(Some(DEFAULT_BUDGET)),
        spill_directory: None,
        ..*asked
    };
    let setup = JobSetup { resources, ..JobSetup::new(Destination::Stdout) };
    let outcome = setup.run(command, &[], |context| {
        if let Some(clock) = &manifest.clock {
            clock.apply(&mut spec.map.clock)?;
        }
        // Hadoop does the splitting and the retries.
        let plan = Plan::compile(PlanSpec { retries: 0, splitting: Splitting::PerInput, ..spec })?;
        let header = manifest.header.as_ref().map(|header| header.parse(&job.reading.dialect));
        let task = Task {
            cluster: ClusterPlan::new(job, plan)?,
            manifest,
            context,
            header: header.transpose()?,
        };
        with_heartbeat(context.resources, || task.run(kind))?;
        Ok(Stats::default())
    });
    outcome.map(drop).inspect_err(write_failure_file)
}

/// Runs `work`, and meanwhile reports the task's status every [`HEARTBEAT`].
fn with_heartbeat(resources: &Resources, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let (running, ended) = channel::<()>();
    let beat = move || {
        while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            say(format!("reporter:status:{}\n", resources.meters.status.lock()).as_bytes());
        }
    };
    let run = || {
        let outcome = work();
        drop(running);
        outcome
    };
    both(beat, run)?.1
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
    cluster: ClusterPlan<'a>,
    manifest: &'a Manifest,
    context: &'a JobContext<'a>,
    header: Option<Header>,
}

impl Task<'_> {
    /// Runs the task and reports its counters to Hadoop.
    fn run(&self, kind: TaskKind) -> Result<()> {
        let mut plan = self.cluster.plan.clone();
        let root =
            plan.has_programs().then(|| SpillDirectory::new(self.context.resources)).transpose()?;
        if let Some(root) = &root {
            let Manifest { directory, shipped_paths, .. } = self.manifest;
            programs::unpack(
                &mut plan,
                &normalized(root.path()),
                directory.as_ref(),
                shipped_paths,
            )
            .context(|| "cannot unpack the programs")?;
        }
        let inherited = HADOOPS_OWN.iter().filter_map(|&name| Some((name.into(), var_os(name)?)));
        add_variables(&mut plan, &Vec::from_iter(inherited));
        let mut stats = if kind == TaskKind::Map { self.map(plan) } else { self.reduce(plan) }?;
        // The client fills in these counters itself, with more accurate values.
        stats.remove(&Counter::OF_TASKS);
        stats.remove(&[Counter::BytesRead]);
        say(counters::report_lines(&stats)?.as_bytes());
        Ok(())
    }

    /// Runs `stage` on the lines that `pump` produces from stdin. Stdin is read to its end even if
    /// the job stops reading early.
    fn run_on_stdin(
        &self,
        job: &Job,
        stage: &dyn Stage,
        pump: impl FnOnce(&dyn Sink) -> Result<()> + Send,
        prepare: impl FnOnce(Input) -> Input,
        header: Option<&Header>,
        output: &dyn Sink,
    ) -> Result<Stats> {
        let produce = |pipe: &dyn Sink, resources: &Resources| {
            pump(&|bytes: &[u8]| match pipe.write(bytes) {
                Err(Error::OutputClosed) if !resources.cancellation.is_cancelled() => Ok(()),
                other => other,
            })
        };
        let consume = |input, resources: &Resources| {
            job.run_on(
                stage,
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

    /// Returns the position of this task's file among the job's inputs.
    fn find_input(&self) -> Result<usize> {
        let uri = var_os("mapreduce_map_input_file").unwrap_or_default();
        let path = split_uri(uri.as_bytes()).map_or(uri.as_bytes(), |(_, path)| path);
        let is_same_file = |input: &ManifestInput| match input.path.as_bytes() {
            absolute @ [b'/', ..] => absolute == path,
            uploaded => path.ends_with(uploaded),
        };
        match self.manifest.inputs.iter().position(is_same_file) {
            Some(position) => Ok(position),
            None => fail!("{} was not there when the job began", show::path(uri.as_ref())),
        }
    }

    /// Maps this task's split, and writes `rawbytes` records, or final lines in a map-only job.
    fn map(&self, mut plan: Plan) -> Result<Stats> {
        let reducers = self.cluster.reducers;
        let input = self.find_input()?;
        let name = &self.manifest.inputs[input].name;
        let start = number("mapreduce_map_input_start");
        add_variables(
            &mut plan,
            &split_variables(name.clone(), start, number("mapreduce_map_input_length")),
        );

        let shuffle = ShuffleOutput {
            keying: RecordKeying::new(&plan.branch.grouping(), reducers.max(1)),
            reducers,
            split: plan.branch.depends_on_order().then_some([input as u64, start]),
            records: Mutex::new(0),
            output: self.context.output,
        };
        if number("mapreduce_task_partition") == 0 {
            shuffle.wake_all_reducers()?;
        }
        let output: &dyn Sink =
            if reducers == 0 { &|lines: &[u8]| self.print(lines) } else { &shuffle };

        (plan.branch, _) = plan.branch.cut_at_shuffle();
        let mut job = self.cluster.job.clone();
        job.writes_header &= reducers == 0;
        let pump = |pipe: &dyn Sink| wire::pump_lines(name.as_ref(), start == 0, pipe);
        let named = |input| Input::renamed(input, name.into());
        self.run_on_stdin(&job, &plan, pump, named, self.header.as_ref(), output).map_err(|error| {
            match start {
                0 => error,
                _ => Error::new(format_args!(
                    "{error}\nThe lines are numbered from the split that starts at byte {start}."
                )),
            }
        })
    }

    /// Runs the rest of the plan on the records that Hadoop has sorted.
    fn reduce(&self, plan: Plan) -> Result<Stats> {
        let (_, mut branch) = plan.branch.cut_at_shuffle();
        if let Branch::Aggregate(aggregate) = &mut branch {
            // With `-K 0` an empty input gives a row, but only from the reducer that owns that key.
            let owner = Partitioner::new(self.cluster.reducers, 0, None).of_line(b"");
            aggregate.spec.writes_empty_group = owner as u64 == number("mapreduce_task_partition");
        }
        let mut job = self.cluster.job.clone();
        let placeholder = branch.placeholder_header().filter(|_| job.reading.has_header);
        let header = plan.map.output_header(self.header.as_ref()).or(placeholder);
        job.reading = job.reading.for_own_records();

        let named = |input: Input| input.named_by(header.as_ref());
        let output = |lines: &[u8]| self.print(lines);
        let mut stats =
            self.run_on_stdin(&job, &Presorted(branch), wire::pump_records, named, None, &output)?;
        // Its lines are records from the map tasks, and not lines of the job's input.
        stats.add_if_any(Counter::BadRecords, stats.get(Counter::BadLines));
        stats.remove(&Counter::OF_LINES);
        Ok(stats)
    }
}

/// Sets variables for all of the plan's programs. The user's own `--env` wins over them.
fn add_variables(plan: &mut Plan, variables: &Variables) {
    for program in plan.programs_mut() {
        program.variables.splice(..0, variables.clone());
    }
}
