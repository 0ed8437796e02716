//! The built-in counters, and the names that they are printed under.

use serde::{Deserialize, Serialize};

/// A number that the engine counts. A step lists only the counters that apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Counter {
    /// Lines given to the mapper, without headers.
    MapInputRecords,
    /// Records that the mapper emitted.
    MapOutputRecords,
    /// Bytes that the mapper emitted, as Hadoop would encode them. Only `mr-streaming` counts them.
    MapOutputBytes,
    /// Records given to a combiner that the user asked for.
    CombineInputRecords,
    /// Records that such a combiner wrote.
    CombineOutputRecords,
    /// Different keys given to the reducer.
    ReduceInputGroups,
    /// Records given to the reducer, counted before any pre-aggregation.
    ReduceInputRecords,
    /// Rows that the reducer wrote.
    ReduceOutputRecords,
    /// Records that the main sort wrote to disk, in each pass.
    SpilledRecords,
    /// Bytes of input, before decompression.
    BytesRead,
    /// Bytes of output, after compression.
    BytesWritten,
    /// Attempts at map tasks.
    LaunchedMapTasks,
    /// Attempts at map tasks that failed.
    FailedMapTasks,
    /// Attempts at reduce tasks.
    LaunchedReduceTasks,
    /// Attempts at reduce tasks that failed.
    FailedReduceTasks,
    /// Every line of the input. It is the sum of the next five.
    LinesRead,
    /// Lines that name the fields, or that `--skip` passes over.
    HeaderLines,
    /// Lines with nothing on them.
    BlankLines,
    /// Lines that were skipped as unusable.
    BadLines,
    /// Lines that gave no record.
    FilteredLines,
    /// Lines that gave at least one record.
    UsedLines,
    /// NUL bytes dropped from holes before lines.
    DroppedNuls,
    /// Last lines that were left out because they were still being written.
    UnfinishedLines,
    /// Empty values that ops skipped, once for each field that they read.
    MissingValues,
    /// Records in a program's output that were skipped as unusable.
    BadRecords,
    /// Splits whose result came from the cache.
    CachedSplits,
    /// Splits whose result was not in the cache.
    ComputedSplits,
}

// The first four groups have Hadoop's names.
const FRAMEWORK: &str = "Map-Reduce Framework";
const FILE_INPUT: &str = "File Input Format Counters";
const FILE_OUTPUT: &str = "File Output Format Counters";
const JOB: &str = "Job Counters";
const LINES: &str = "mrtools lines";
const INPUT: &str = "mrtools input";
const VALUES: &str = "mrtools values";
const CACHE: &str = "mrtools cache";

/// The group under which a cluster's tasks send their findings to the client. It is never shown.
pub const FINDINGS_GROUP: &str = "mrtools checks";

/// Each counter with its group and name, in the order in which they are printed.
pub(super) const NAMES: [(Counter, &str, &str); 27] = [
    (Counter::MapInputRecords, FRAMEWORK, "Map input records"),
    (Counter::MapOutputRecords, FRAMEWORK, "Map output records"),
    (Counter::MapOutputBytes, FRAMEWORK, "Map output bytes"),
    (Counter::CombineInputRecords, FRAMEWORK, "Combine input records"),
    (Counter::CombineOutputRecords, FRAMEWORK, "Combine output records"),
    (Counter::ReduceInputGroups, FRAMEWORK, "Reduce input groups"),
    (Counter::ReduceInputRecords, FRAMEWORK, "Reduce input records"),
    (Counter::ReduceOutputRecords, FRAMEWORK, "Reduce output records"),
    (Counter::SpilledRecords, FRAMEWORK, "Spilled Records"),
    (Counter::BytesRead, FILE_INPUT, "Bytes Read"),
    (Counter::BytesWritten, FILE_OUTPUT, "Bytes Written"),
    (Counter::LaunchedMapTasks, JOB, "Launched map tasks"),
    (Counter::FailedMapTasks, JOB, "Failed map tasks"),
    (Counter::LaunchedReduceTasks, JOB, "Launched reduce tasks"),
    (Counter::FailedReduceTasks, JOB, "Failed reduce tasks"),
    (Counter::LinesRead, LINES, "Lines read"),
    (Counter::HeaderLines, LINES, "Header lines"),
    (Counter::BlankLines, LINES, "Blank lines"),
    (Counter::BadLines, LINES, "Bad lines"),
    (Counter::FilteredLines, LINES, "Filtered lines"),
    (Counter::UsedLines, LINES, "Used lines"),
    (Counter::DroppedNuls, INPUT, "NUL bytes dropped"),
    (Counter::UnfinishedLines, INPUT, "Unfinished lines"),
    (Counter::MissingValues, VALUES, "Missing values"),
    (Counter::BadRecords, VALUES, "Bad records"),
    (Counter::CachedSplits, CACHE, "Cached splits"),
    (Counter::ComputedSplits, CACHE, "Computed splits"),
];

impl Counter {
    /// The counters of task attempts.
    pub const OF_TASKS: [Counter; 4] = [
        Counter::LaunchedMapTasks,
        Counter::FailedMapTasks,
        Counter::LaunchedReduceTasks,
        Counter::FailedReduceTasks,
    ];

    /// The counters of the input's lines: all of them, and then those of each outcome.
    pub const OF_LINES: [Counter; 6] = [
        Counter::LinesRead,
        Counter::HeaderLines,
        Counter::BlankLines,
        Counter::BadLines,
        Counter::FilteredLines,
        Counter::UsedLines,
    ];

    /// Returns the counter that is printed under this group and name, for reading Hadoop's log.
    pub fn named(group: &str, name: &str) -> Option<Counter> {
        NAMES.iter().find(|known| (known.1, known.2) == (group, name)).map(|known| known.0)
    }
}

/// Whether `group` is one of ours. A user's counter in such a group would distort its totals.
pub fn is_reserved_group(group: &str) -> bool {
    group == FINDINGS_GROUP || NAMES.iter().any(|&(_, reserved, _)| reserved == group)
}
