//! Plans how a job runs on a cluster. The client and each task compute the same plan.

use std::path::Path;

use mrtools_io::Destination;
use mrtools_job::{Branch, Job, Plan, Splitting};
use mrtools_record::{Result, fail, show};

use super::counters;
use crate::paths::is_remote;

/// A job that has been checked to be able to run on a cluster, with its number of reducers.
pub struct ClusterPlan<'a> {
    pub job: &'a Job,
    pub plan: Plan,
    /// The output directory, if that is on the cluster.
    pub remote_output: Option<&'a Path>,
    /// How many reduce tasks there are.
    pub reducers: usize,
}

fn refuse<T>(what: &str, why: &str) -> Result<T> {
    fail!("--engine hadoop cannot run a job with {what}: {why}")
}

impl<'a> ClusterPlan<'a> {
    /// Plans `job`. Fails if the cluster could not produce the same result as the local engine.
    pub fn new(job: &'a Job, plan: Plan) -> Result<ClusterPlan<'a>> {
        let map = plan.map.mappers.built_in();
        let remote_output = match &job.setup.output {
            Destination::File(path) if is_remote(path) => {
                return refuse(
                    "-o on the cluster",
                    "a job writes a directory there; use --output-dir",
                );
            }
            Destination::Directory { path, overwrites: true } if is_remote(path) => {
                return refuse(
                    "--overwrite on the cluster",
                    "its file system cannot swap directories in one step",
                );
            }
            Destination::Directory { path, .. } if is_remote(path) => Some(&**path),
            _ => None,
        };
        let refusals = [
            (
                map.is_some_and(|map| map.uses_offset()),
                "offset()",
                "Hadoop does not pass on every byte of a file",
            ),
            (plan.map.cache.is_some(), "--cache", "the tasks cannot reach it"),
            (
                job.setup.bad_file.is_some(),
                "--bad-file",
                "the tasks cannot reach it; --bad skip and --max-bad work",
            ),
            (!job.shows_progress, "--trace or --every", "the tasks cannot reach this terminal"),
            (
                !job.exclusions.is_empty() && job.inputs.iter().any(|input| is_remote(input)),
                "--exclude and inputs on the cluster",
                "Hadoop lists those itself",
            ),
            (job.inputs_list_splits, "--splits", "Hadoop makes its own"),
        ];
        if let Some((_, what, why)) = refusals.iter().find(|(applies, ..)| *applies) {
            return refuse(what, why);
        }
        let mut named = map.iter().flat_map(|map| &map.spec().counters);
        if let Some(counter) =
            named.find(|counter| counters::encode(&counter.group, &counter.name).is_none())
        {
            return refuse(
                &format!("the counter {}", show::excerpt(counter.name.as_bytes())),
                counters::TOO_LONG,
            );
        }
        let reducers = match &plan.branch {
            Branch::Print(_) if remote_output.is_some() => 0,
            // Only a reducer can put the records back into the order of the input.
            Branch::Print(_) => 1,
            Branch::Aggregate(aggregate) if !aggregate.result.can_be_partitioned() => 1,
            other => other.grouping().partitions,
        };
        Ok(ClusterPlan { job, plan, remote_output, reducers })
    }

    /// Returns whether files must not be split: either parsing has to begin at the start of the
    /// file, or a mapper program would get whole files locally.
    fn needs_whole_files(&self) -> bool {
        let reading = &self.job.reading;
        let map = &self.plan.map;
        reading.has_header
            || reading.skip_lines > 0
            || !reading.is_splittable()
            || (map.mappers.program().is_some() && map.splitting == Splitting::PerInput)
    }

    /// Returns the job's Hadoop properties as `NAME=VALUE`. `total` is the input size in bytes.
    pub fn properties(&self, total: u64) -> Vec<String> {
        let mut properties = vec![
            // Otherwise a lone CR would end a line.
            "textinputformat.record.delimiter=\n".into(),
            "mapreduce.input.fileinputformat.input.dir.recursive=true".into(),
            "mapreduce.output.fileoutputformat.compress=false".into(),
            "mapreduce.fileoutputcommitter.marksuccessfuljobs=true".into(),
            // Hadoop exports the input list in an environment variable, which Linux limits to 128
            // KiB.
            "stream.jobconf.truncate.limit=40000".into(),
            "stream.non.zero.exit.is.failure=true".into(),
            format!(
                "stream.map.output={}",
                if self.reducers == 0 { "keyonlytext" } else { "rawbytes" }
            ),
            "stream.reduce.input=rawbytes".into(),
            "stream.reduce.output=keyonlytext".into(),
            format!(
                "mapreduce.partition.binarypartitioner.right.offset={}",
                super::wire::TOKEN_LEN - 1
            ),
            format!("mapreduce.job.reduces={}", self.reducers),
        ];
        let least = |size| format!("mapreduce.input.fileinputformat.split.minsize={size}");
        match self.plan.map.splitting {
            _ if self.needs_whole_files() => properties.push(least(i64::MAX as u64)),
            Splitting::PerInput => {}
            Splitting::Count(count) => properties.push(format!("mapreduce.job.maps={count}")),
            Splitting::Size(size) => properties.extend([
                least(size),
                format!("mapreduce.job.maps={}", total.div_ceil(size).max(1)),
            ]),
        }
        for kind in ["map", "reduce"] {
            properties.push(format!("mapreduce.{kind}.failures.maxpercent=0"));
            if self.plan.has_programs() {
                // A program may have side effects, so run it no more often than we would locally.
                properties
                    .push(format!("mapreduce.{kind}.maxattempts={}", self.plan.map.retries + 1));
                properties.push(format!("mapreduce.{kind}.speculative=false"));
            }
        }
        properties
    }
}
