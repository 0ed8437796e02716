//! `--stats` and `--stats-json`.

use std::fmt::Write;
use std::time::Duration;

use mrtools_io::process::peak_memory_and_cpu_time;
use mrtools_record::counters::{Counters, LINES};
use mrtools_record::show;
use serde_json::{Map, Value, json};

/// What a job that succeeded has to tell.
#[derive(Debug, Default)]
pub struct Report {
    /// What the user should know, though it is no failure.
    pub warnings: Vec<String>,
    pub(crate) counters: Counters,
    pub(crate) elapsed: Duration,
}

impl Report {
    /// How many bad lines were skipped.
    pub fn bad_lines(&self) -> u64 {
        self.counters.get(LINES, "Bad lines")
    }

    /// The counters laid out as Hadoop prints them, then time and memory.
    pub fn text(&self) -> String {
        let groups = self.counters.groups();
        let mut text = format!(
            "Counters: {}\n",
            groups.iter().map(|(_, counters)| counters.len()).sum::<usize>()
        );
        for (group, counters) in groups {
            _ = writeln!(text, "\t{}", show::visible(group.as_bytes()));
            for (name, count) in counters {
                _ = writeln!(text, "\t\t{}={count}", show::visible(name.as_bytes()));
            }
        }
        let ((peak, cpu), elapsed) = (peak_memory_and_cpu_time(), self.elapsed.as_secs_f64());
        _ = writeln!(
            text,
            "Elapsed {elapsed:.3} s, CPU {cpu:.3} s, peak memory {:.1} MiB",
            peak as f64 / 1048576.0
        );
        text
    }

    pub(crate) fn json(&self) -> String {
        let group = |(group, counters): &(String, Vec<(String, u64)>)| {
            (group.clone(), Value::from_iter(counters.iter().cloned()))
        };
        let (peak, cpu) = peak_memory_and_cpu_time();
        let report = json!({
            "counters": self.counters.groups().iter().map(group).collect::<Map<_, _>>(),
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "cpu_seconds": cpu,
            "peak_memory_bytes": peak,
        });
        format!("{report:#}\n")
    }
}
