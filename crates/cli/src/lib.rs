//! Flags, help and exit statuses. Each command's flags resolve to a job and its stage.

pub mod mains;

mod command;
mod commands;
mod common;
mod entry;
mod map;
mod programs;
mod reduce;
mod streaming;

pub use command::Command;
pub use commands::{
    CombineCommand, JoinCommand, MapCommand, ReduceCommand, RunCommand, SortCommand, SplitCommand,
};
pub use streaming::{STREAMING_NOTES, STREAMING_USAGE};

#[global_allocator]
static ALLOCATOR: mrtools_io::PaddedAllocator = mrtools_io::PaddedAllocator;
