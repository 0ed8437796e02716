//! Tracks a running job's ID, progress and counters by parsing the Hadoop client's log.

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;
use mrtools_io::Discard;
use mrtools_job::JobContext;
use mrtools_job::tasks::TaskKind;
use mrtools_record::{Error, Result, fail, show};

use super::client::{call, literal};
use super::cluster_cleanup::ClusterCleanup;
use super::counters::CounterParser;

/// Appended to the job's output path to name the file where a failed task writes its error.
pub const FAILURE_SUFFIX: &str = ".failure";

/// Runs the Hadoop Streaming client until the job ends, and returns the counters from its log.
pub fn follow(
    cluster_cleanup: &ClusterCleanup,
    arguments: &[OsString],
    output: &Path,
    context: &JobContext<'_>,
) -> Result<CounterParser> {
    let entry = context.status.begin(TaskKind::Map, "job", "on the cluster");
    let meters = &context.resources.meters;
    let mut listing = CounterParser::default();
    let mut id = None;
    let mut stderr_error = None;
    let mut on_message = |line: &str| {
        let after = |label| line.split_once(label).map(|(_, rest): (_, &str)| rest);
        if let Some(named) =
            after("Submitting tokens for job: ").or(after("Running job: ")).filter(|_| id.is_none())
        {
            let named = show::visible(named.trim().as_bytes());
            entry.set_status(&named);
            cluster_cleanup.set_running(Some(&named));
            *meters.status.lock() = named.clone();
            id = Some(named);
        } else if let Some((map, reduce)) =
            after(" map ").and_then(|rest| rest.strip_suffix('%')?.split_once("% reduce "))
        {
            map.parse().into_iter().for_each(|percent| meters.map.set_percent(percent));
            reduce.parse().into_iter().for_each(|percent| meters.reduce.set_percent(percent));
        } else if line.ends_with("completed successfully") || line.contains(" failed with state ") {
            cluster_cleanup.set_running(None);
        } else if let Some(message) = line.strip_prefix("mr-run: ") {
            // Under Hadoop's local runner, our tasks' errors appear on the client's stderr.
            stderr_error.get_or_insert(show::visible(message.as_bytes()));
        }
        listing.read(line);
    };
    let arguments = arguments.iter().map(|argument| &**argument).collect_vec();
    let outcome = call(
        &cluster_cleanup.client.streaming,
        &arguments,
        &Discard,
        &mut on_message,
        context.resources,
    );
    let name = id.unwrap_or("the job".into());
    match outcome {
        Ok(()) if listing.is_seen => Ok(listing),
        Ok(()) => {
            fail!("Hadoop has listed no counters for {name}, so its result cannot be checked")
        }
        Err(Error::TaskFailed(cause)) => {
            entry.fail(&cause);
            let file: OsString =
                [output.as_os_str(), FAILURE_SUFFIX.as_ref()].into_iter().collect();
            let said = cluster_cleanup.client.read(
                &["-cat".as_ref(), &literal(&file)],
                "",
                context.resources,
            );
            let said = said.map(|said| {
                said.trim_ascii_end().split(|&byte| byte == b'\n').map(show::visible).join("\n")
            });
            fail!(
                "{name} failed on the cluster: {}",
                said.ok().or(stderr_error).unwrap_or(cause.into())
            )
        }

        Err(other) => Err(other),
    }
}
