//! A job's final counters and warnings, and their output for `--stats` and `--stats-json`.

use std::fmt::Write;
use std::time::Duration;

use mrtools_io::Input;
use mrtools_io::process::peak_memory_and_cpu_time;
use mrtools_record::counters::{CHECKS, Counters, INPUT, LINES, UNFINISHED_LINES, VALUES};
use mrtools_record::show;
use serde_json::{Map, Value, json};

/// The warnings and counters of a job that succeeded.
#[derive(Debug, Default)]
pub struct Report {
    /// Warnings to show to the user.
    pub warnings: Vec<String>,
    /// The job's counters.
    pub counters: Counters,
    pub(crate) elapsed: Duration,
}

/// The name of the counter for bad lines among the records that one step passes to the next.
pub const BAD_RECORDS: &str = "Bad records";

impl Report {
    /// Returns a report with these counters and no warnings.
    pub fn of(counters: Counters) -> Report {
        Report { counters, ..Report::default() }
    }

    pub(crate) fn merge(&mut self, other: Report) {
        self.warnings.extend(other.warnings);
        self.counters.merge(&other.counters);
    }

    /// Finalizes the report: warns of field names that no line had, removes the internal counters,
    /// orders the rest and records `elapsed`.
    pub(crate) fn finalize(&mut self, elapsed: Duration) {
        let lines = |fate| self.counters.get(LINES, fate);
        if lines("Used lines") + lines("Filtered lines") > 0 {
            let warning = |name: &str| {
                format!("no line has a field called {}", show::excerpt(name.as_bytes()))
            };
            self.warnings.extend(mrtools_map::unseen_names(&self.counters).map(warning));
        }
        self.counters.retain(|group, _| group != CHECKS);
        self.counters.put_steps_in_order();
        self.elapsed = elapsed;
    }

    /// Counts the last lines that were left out of `inputs` because they were still being written.
    pub fn count_unfinished_lines<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Input>) {
        let count = inputs.into_iter().filter(|input| input.has_unfinished_line()).count();
        self.counters.add_if_any(INPUT, UNFINISHED_LINES, count as u64);
    }

    /// How many lines were left out because they were still being written.
    pub fn unfinished_lines(&self) -> u64 {
        self.counters.get(INPUT, UNFINISHED_LINES)
    }

    /// How many bad lines were skipped.
    pub fn bad_lines(&self) -> u64 {
        bad_lines(&self.counters)
    }

    /// Formats the counters as Hadoop prints them, followed by time and memory use.
    pub fn text(&self) -> String {
        let groups = self.counters.groups();
        let mut text = format!("Counters: {}\n", self.counters.len());

        for (group, counters) in groups {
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
            "counters": self.counters.groups().iter().map(group).collect::<Map<_, _>>(),
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "cpu_seconds": cpu,
            "peak_memory_bytes": peak,
        });
        format!("{report:#}\n")
    }
}

/// Returns the number of bad lines in the input and between steps.
pub fn bad_lines(counters: &Counters) -> u64 {
    counters.get(LINES, "Bad lines") + counters.get(VALUES, BAD_RECORDS)
}
