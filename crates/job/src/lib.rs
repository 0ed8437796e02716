//! Connects the engine's parts to inputs and outputs.
//!
//! A [`Job`] says what to read and where to write. A [`Stage`] is the work in between. The stage of
//! `mr-map` and `mr-run` is a [`Plan`]: a map phase, and a [`Branch`] that takes its records.
//!
//! A built-in stage runs an *operator*, to which the *driver* hands blocks of input on all threads.
//! Users' programs, and splits whose results are cached, run as [`tasks`]. Combiner and reducer
//! programs get their records through a [`shuffle`].

pub mod shuffle;
pub mod tasks;

mod cache;
mod context;
mod driver;
mod dry_run;
mod grouping;
mod input_checks;
mod job;
mod join;
mod lines;
mod operators;
mod page;
mod part_writer;
mod partition;
mod plan;
mod record_input;
mod report;
mod rows;
mod setup;
mod sort;
mod split;
mod stage;
mod status;
mod top_keys;

pub use cache::CacheSpec;
pub use context::JobContext;
pub use dry_run::{describe_job, describe_output, describe_plan};
pub use grouping::Grouping;
pub use job::{Job, count_unfinished_lines};
pub use join::Join;
pub use operators::{Aggregate, Combine, CombinePurpose, CombinerProgram, Print, ReducerProgram};
pub use page::ReportPage;
pub use partition::{Partitioner, java_hash, partition_of};
pub use plan::{Branch, MapPhase, Mappers, Plan, PlanSpec, Presorted, Splitting};
pub use report::Report;
pub use rows::{Format, ResultSpec};
pub use setup::JobSetup;
pub use sort::{Sort, SortMode};
pub use split::{CopyLines, Division, ListRanges, PartFiles, PartPrograms};
pub use stage::{InputScope, Stage, StageContext};
pub use status::JobStatus;
