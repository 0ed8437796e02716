//! Each job of `jobs.txt`, through Hadoop and through `mr-streaming`.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Mutex;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use crate::shell::Shell;

const RECORD_COUNTERS: [&str; 8] = [
    "Map input records",
    "Map output records",
    "Map output bytes",
    "Combine input records",
    "Combine output records",
    "Reduce input groups",
    "Reduce input records",
    "Reduce output records",
];

#[derive(Debug, PartialEq)]
struct Outcome {
    status: i32,
    files: BTreeMap<String, BString>,
    counters: BTreeMap<String, String>,
}

fn decoded(name: &str, bytes: &[u8]) -> BString {
    let mut decoder: Box<dyn Read> = match name.rsplit('.').next() {
        Some("gz") => Box::new(flate2::read::GzDecoder::new(bytes)),
        Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        Some("bz2") => Box::new(bzip2::read::BzDecoder::new(bytes)),
        _ => Box::new(bytes),
    };
    let mut text = Vec::new();
    decoder.read_to_end(&mut text).unwrap();
    text.into()
}

/// Sorts each run of lines that have the same key.
fn without_order_of_ties(text: &BString) -> BString {
    let runs = text.lines_with_terminator().chunk_by(|line| line.split_str("\t").next());
    runs.into_iter().flat_map(|(_, lines)| lines.sorted()).flatten().copied().collect()
}

fn run(command: &str, arguments: &str, has_ties: bool) -> (Outcome, String) {
    let shell = Shell::new();
    let script = format!(
        ". \"$PROJECT\"/tests/hadoop/fixtures.sh; {command} {arguments} -output file://$PWD/out"
    );
    let ended = shell.assert(&script).get_output().clone();
    let status = ended.status.code().unwrap();
    let log = ended.stderr.to_str_lossy().into_owned();
    let mut files = BTreeMap::new();
    let mut counters = BTreeMap::new();
    let mut group = "";
    // Hadoop leaves the ruins of a failed job, and checksums beside local files.
    for entry in std::fs::read_dir(shell.path("out")).into_iter().flatten().filter(|_| status == 0)
    {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !name.ends_with(".crc") {
            let text = decoded(&name, &shell.read(&format!("out/{name}")));
            files.insert(name, if has_ties { without_order_of_ties(&text) } else { text });
        }
    }
    let list = log.rsplit_once("Counters: ").filter(|_| status == 0).map_or("", |(_, list)| list);
    for line in list.lines() {
        match line.strip_prefix("\t\t").and_then(|counter| counter.rsplit_once('=')) {
            Some((name, count)) if group.ends_with('G') || RECORD_COUNTERS.contains(&name) => {
                counters.insert(format!("{group}/{name}"), count.to_owned());
            }
            Some(_) => {}
            None => group = line,
        }
    }
    (Outcome { status, files, counters }, log)
}

fn compare(job: &str) -> Result<(), String> {
    let (name, status, notes, arguments) = job.splitn(4, ' ').collect_tuple().unwrap();
    let hadoop = match notes {
        "yarn" => "mapred streaming",
        _ => {
            "HADOOP_CONF_DIR= mapred streaming -D mapreduce.client.progressmonitor.pollinterval=50 -D hadoop.tmp.dir=$TMPDIR -D mapreduce.task.io.sort.mb=10"
        }
    };
    let [(theirs, their_log), (ours, our_log)] =
        [hadoop, "mr-streaming"].map(|command| run(command, arguments, notes == "ties"));
    let is_as_listed = theirs.status.to_string() == status
        && (status != "0" || !(theirs.files.is_empty() || theirs.counters.is_empty()));
    if theirs == ours && is_as_listed {
        return Ok(());
    }
    let errors = their_log
        .lines()
        .filter(|line| line.contains("Exception") || line.contains("ERROR"))
        .take(4)
        .join("\n");
    Err(format!(
        "{name}\nHadoop: {theirs:?}\n{errors}\nours:   {ours:?}\n{}",
        our_log.lines().next().unwrap_or_default()
    ))
}

#[test]
fn every_job_has_the_same_files_counters_and_status() {
    let jobs = include_str!("jobs.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect_vec();
    assert!(jobs.len() >= 40);
    // JOBS=word runs only those whose line holds that word.
    let wanted = std::env::var("JOBS").unwrap_or_default();
    let queue = Mutex::new(jobs.iter().filter(|job| job.contains(&wanted)));
    let differences = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while let Some(job) = { queue.lock().unwrap().next() } {
                    let outcome = compare(job);
                    differences.lock().unwrap().extend(outcome.err());
                }
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    assert!(
        differences.is_empty(),
        "{} jobs differ:\n\n{}",
        differences.len(),
        differences.join("\n\n")
    );
}
