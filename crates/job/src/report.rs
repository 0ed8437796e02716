//! A job's final counters and warnings, and their output for `--stats` and `--stats-json`.

use std::fmt::Write;
use std::time::Duration;

use mrtools_io::process::peak_memory_and_cpu_time;
use mrtools_record::show;
use mrtools_record::stats::Stats;
use serde_json::{Map, Value, json};

/// The warnings and statistics of a job that succeeded.
#[derive(Debug)]
pub struct Report {
    /// Warnings to show to the user.
    pub warnings: Vec<String>,
    /// The job's statistics.
    pub stats: Stats,
    elapsed: Duration,
}

impl Report {
    /// Creates a report, with a further warning for each field name that no line had.
    pub(crate) fn new(stats: Stats, mut warnings: Vec<String>, elapsed: Duration) -> Report {
        if stats.good_lines() > 0 {
            let names =
                stats.findings.unseen_names().map(|unseen| show::excerpt(unseen.name.as_bytes()));
            warnings.extend(names.map(|name| format!("no line has a field called {name}")));
        }
        Report { warnings, stats, elapsed }
    }

    /// Formats the counters as Hadoop prints them, followed by time and memory use.
    pub fn text(&self) -> String {
        let named = self.stats.named();
        let mut text = format!("Counters: {}\n", named.count());
        for (group, counters) in named.groups() {
            _ = writeln!(text, "\t{}", show::visible(group.as_bytes()));
            for (name, count) in counters {
                _ = writeln!(text, "\t\t{}={count}", show::visible(name.as_bytes()));
            }
        }
        let (peak, cpu) = peak_memory_and_cpu_time();
        let elapsed = self.elapsed.as_secs_f64();
        _ = writeln!(
            text,
            "Elapsed {elapsed:.3} s, CPU {cpu:.3} s, peak memory {:.1} MiB",
            peak as f64 / 1048576.0
        );
        text
    }

    pub(crate) fn json(&self) -> String {
        let group = |(group, counters): &(String, Vec<(String, i64)>)| {
            (group.clone(), Value::from_iter(counters.iter().cloned()))
        };
        let (peak, cpu) = peak_memory_and_cpu_time();
        let report = json!({
            "counters": self.stats.named().groups().iter().map(group).collect::<Map<_, _>>(),
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "cpu_seconds": cpu,
            "peak_memory_bytes": peak,
        });
        format!("{report:#}\n")
    }
}
