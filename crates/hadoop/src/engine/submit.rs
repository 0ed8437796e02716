//! Submits a job to the cluster, waits for it, and moves its result to the destination.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use mrtools_io::process::OnSignal;
use mrtools_io::{Destination, Resources, Sink, SpillDirectory};
use mrtools_job::tasks::TaskKind;
use mrtools_job::{
    Job, JobContext, JobSetup, Plan, Report, count_unfinished_lines, describe_output, describe_plan,
};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Context, Result, fail, show};

use super::client::{Client, file_uri, literal};
use super::cluster_cleanup::ClusterCleanup;
use super::follow::follow;
use super::inputs::{Inputs, UPLOADED};
use super::manifest::{Manifest, ManifestClock, ManifestHeader, ManifestInput};
use super::plan::ClusterPlan;
use super::programs::Bundle;
use super::results;
use super::submission::{Submission, TASK_FLAG};
use crate::paths::is_remote;

/// The name of this binary in a task's working directory.
const BINARY: &str = "mr-run.task";

/// Returns the job's temporary directory on the cluster. If the output is remote, this is next to
/// it, so that the result can be renamed into place on the same file system.
fn directory_for(cluster: &ClusterPlan<'_>, id: &str) -> PathBuf {
    let name = format!("_mrtools-{id}");
    cluster.remote_output.map_or(name.clone().into(), |output| output.with_file_name(name))
}

/// Builds the arguments for Hadoop Streaming.
fn arguments(
    cluster: &ClusterPlan<'_>,
    submission: &Submission,
    files: &[OsString],
    inputs: Vec<OsString>,
    total: u64,
    output: &Path,
) -> Vec<OsString> {
    let name =
        format!("mapreduce.job.name={}", cluster.job.setup.name.as_deref().unwrap_or("mr-run"));
    let properties = [name]
        .into_iter()
        .chain(cluster.properties(total))
        .map(OsString::from)
        .chain(submission.properties.clone());
    let mut options = properties.map(|property| ("-D", property)).collect_vec();
    options.push(("-files", files.join(OsStr::new(","))));
    options.extend(inputs.into_iter().map(|input| ("-input", input)));
    options.extend([
        ("-output", output.into()),
        ("-mapper", format!("./{BINARY} {TASK_FLAG} map").into()),
    ]);
    if cluster.reducers > 0 {
        options.push(("-reducer", format!("./{BINARY} {TASK_FLAG} reduce").into()));
        options.push(("-partitioner", "org.apache.hadoop.mapred.lib.BinaryPartitioner".into()));
    }
    options.into_iter().flat_map(|(option, value)| [option.into(), value]).collect()
}

/// Describes what [`run`] would do, without calling any Hadoop command.
pub fn describe(job: &Job, plan: Plan, submission: &Submission) -> Result<String> {
    let cluster = ClusterPlan::new(job, plan)?;
    let client = Client::find();
    let directory = directory_for(&cluster, "ID");
    let bundle = Bundle::new(&cluster.plan, &submission.shipped)?;
    let (remote, local): (Vec<_>, Vec<_>) =
        job.inputs.iter().cloned().partition(|path| is_remote(path));
    let mut text = String::new();
    let mut inputs = remote.iter().map(OsString::from).collect_vec();
    if !local.is_empty() || remote.is_empty() {
        let resources = Resources::new(job.setup.resources.clone());
        text += &mrtools_io::list_inputs(&local, &job.exclusions, &[], &resources)?
            .iter()
            .map(|input| format!("upload: {}\n", input.name()))
            .join("");
        inputs.push(directory.join(UPLOADED).into());
    }
    text += &bundle
        .files
        .iter()
        .chain(&bundle.binaries)
        .map(|file| format!("ship: {}\n", show::path(file)))
        .join("");
    let files =
        [BINARY, super::manifest::FILE_NAME, super::programs::FILE_NAME].map(OsString::from);
    let streaming =
        client.map_or(vec!["mapred".into(), "streaming".into()], |client| client.streaming);
    let words =
        [streaming, arguments(&cluster, submission, &files, inputs, 0, &directory.join("out"))]
            .concat();
    let command = words.iter().map(|word| show::word(word.as_encoded_bytes())).join(" ");
    Ok(format!(
        "{text}{}submit: {command}\n{}",
        describe_plan(&cluster.plan),
        describe_output(&job.setup.output)
    ))
}

/// Runs the job on the cluster. `command` is the command name used in messages.
pub fn run(job: &Job, plan: Plan, submission: &Submission, command: &str) -> Result<Report> {
    let cluster = ClusterPlan::new(job, plan)?;
    let client = Client::find()?;
    let output = if cluster.remote_output.is_some() {
        Destination::Stdout
    } else {
        job.setup.output.clone()
    };
    JobSetup { output, ..job.setup.clone() }.run(command, &job.inputs, |context| {
        context.with_progress(&[], |sink| {
            if let Some(output) = cluster.remote_output {
                check_absent(&client, output, context)?;
            }
            let unique = RandomState::new().hash_one(context.status.id());
            let directory = directory_for(&cluster, &format!("{unique:016x}")).into();
            let cluster_cleanup = Arc::new(ClusterCleanup::new(client, directory)?);
            let _on_signal = OnSignal::new({
                let cluster_cleanup = Arc::clone(&cluster_cleanup);
                let command = command.to_owned();
                move || {
                    cluster_cleanup.end().unwrap_or_else(|error| {
                        mrtools_io::say(format!("{command}: {error}\n").as_bytes())
                    })
                }
            });
            let stats = submit(&cluster, submission, &cluster_cleanup, context, sink);
            cluster_cleanup.end().unwrap_or_else(|error| context.status.warn(error.to_string()));
            stats
        })
    })
}

/// Fails if `output` already exists on the cluster.
fn check_absent(client: &Client, output: &Path, context: &JobContext<'_>) -> Result<()> {
    // If the cluster is unreachable, the next command reports that.
    match client.fs_quietly(
        &["-test".as_ref(), "-e".as_ref(), &literal(output.as_os_str())],
        "",
        context.resources,
    ) {
        Ok(()) => fail!(
            "cannot write {}: it exists already; remove it or name a new directory",
            show::path(output)
        ),
        Err(_) => Ok(()),
    }
}

/// Uploads the inputs, runs the Hadoop job, and then fetches its output or moves it into place.
fn submit(
    cluster: &ClusterPlan<'_>,
    submission: &Submission,
    cluster_cleanup: &ClusterCleanup,
    context: &JobContext<'_>,
    sink: &dyn Sink,
) -> Result<Stats> {
    let job = cluster.job;
    let client = &cluster_cleanup.client;
    let resources = context.resources;

    let local = SpillDirectory::new(resources)?;
    let preparing = context.status.begin(TaskKind::Map, "prepare", "inputs and programs");
    let inputs = Inputs { job, context, client };
    let uploads = local.path().join(UPLOADED);
    let found = inputs.find(&uploads)?;
    let bundle = Bundle::new(&cluster.plan, &submission.shipped)?;
    context.status.note_input_names(found.iter().map(|file| show::path(file.name.as_ref())));
    let header = inputs.first_header(&found)?;
    let map = cluster.plan.map.mappers.built_in();
    let manifest = Manifest {
        arguments: submission.arguments.clone(),
        inputs: found
            .iter()
            .map(|file| ManifestInput { path: file.path.clone(), name: file.name.clone() })
            .collect(),
        header: header.as_ref().map(ManifestHeader::new),
        clock: map.map(|map| ManifestClock::new(&map.spec().clock)).transpose()?,
        directory: std::env::current_dir().context(|| "cannot find the current directory")?.into(),
        shipped_paths: bundle.absolute.clone(),
    };
    let binary = local.path().join(BINARY);
    std::env::current_exe()
        .and_then(|own| std::fs::copy(own, &binary))
        .context(|| "cannot ship our own program")?;
    let files = [binary, manifest.write(local.path())?, bundle.write(local.path())?]
        .map(|file| file_uri(&file));

    client.fs_quietly(
        &["-mkdir".as_ref(), "-p".as_ref(), &cluster_cleanup.directory],
        "make the job's directory on the cluster",
        resources,
    )?;
    client.fs_quietly(
        &["-chmod".as_ref(), "700".as_ref(), &literal(&cluster_cleanup.directory)],
        "close the job's directory to others",
        resources,
    )?;
    let places = inputs.upload(&found, &uploads, &cluster_cleanup.directory)?;
    let output = Path::new(&cluster_cleanup.directory).join("out");
    drop(preparing);
    let total = found.iter().map(|file| file.size).sum();
    let listing = follow(
        cluster_cleanup,
        &arguments(cluster, submission, &files, places, total, &output),
        &output,
        context,
    )?;

    let mut stats = listing.stats;
    stats.add(Counter::BytesRead, total);
    count_unfinished_lines(found.iter().filter_map(|file| file.local.as_ref()), &mut stats);
    job.check(&stats)?;
    let _finishing = context.status.begin(TaskKind::Reduce, "finish", "the output");
    if let Some(place) = cluster.remote_output {
        stats.add(Counter::BytesWritten, listing.bytes_written);
        // Check again: if the destination exists by now, `-mv` would move our output inside it.
        check_absent(client, place, context)?;
        client.fs_quietly(
            &["-mv".as_ref(), &literal(output.as_os_str()), &literal(place.as_os_str())],
            &format!("write {}", show::path(place)),
            resources,
        )?;
    } else {
        let fetched = local.path().join("out");
        client.fs_quietly(
            &["-get".as_ref(), &literal(output.as_os_str()), &file_uri(&fetched)],
            "fetch the result",
            resources,
        )?;
        results::deliver(cluster, header.as_ref(), &fetched, context, sink)?;
    }
    Ok(stats)
}
