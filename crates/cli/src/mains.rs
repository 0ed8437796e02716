//! The `main` function of each command.
//!
//! They are here and not in `bin/` so that they are compiled for size, like the rest of this crate.

use std::process::ExitCode;

use crate::commands::{
    CombineCommand, JoinCommand, MapCommand, ReduceCommand, RunCommand, SortCommand, SplitCommand,
};
use crate::entry::main;
pub use crate::streaming::streaming;

/// Runs `mr-split`.
#[inline(never)]
pub fn split() -> ExitCode {
    main::<SplitCommand>("mr-split")
}

/// Runs `mr-map`.
#[inline(never)]
pub fn map() -> ExitCode {
    main::<MapCommand>("mr-map")
}

/// Runs `mr-combine`.
#[inline(never)]
pub fn combine() -> ExitCode {
    main::<CombineCommand>("mr-combine")
}

/// Runs `mr-sort`.
#[inline(never)]
pub fn sort() -> ExitCode {
    main::<SortCommand>("mr-sort")
}

/// Runs `mr-reduce`.
#[inline(never)]
pub fn reduce() -> ExitCode {
    main::<ReduceCommand>("mr-reduce")
}

/// Runs `mr-join`.
#[inline(never)]
pub fn join() -> ExitCode {
    main::<JoinCommand>("mr-join")
}

/// Runs `mr-run`.
#[inline(never)]
pub fn run() -> ExitCode {
    main::<RunCommand>("mr-run")
}
