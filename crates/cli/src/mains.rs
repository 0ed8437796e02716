//! The `main` function of each command.
//!
//! They are here and not in `bin/` so that they are compiled for size, like the rest of this crate.

use std::process::ExitCode;

use crate::commands::{Combine, Join, Map, Reduce, Run, Sort, Split};
use crate::entry::main;
pub use crate::streaming::streaming;

/// Runs `mr-split`.
#[inline(never)]
pub fn split() -> ExitCode {
    main::<Split>("mr-split")
}

/// Runs `mr-map`.
#[inline(never)]
pub fn map() -> ExitCode {
    main::<Map>("mr-map")
}

/// Runs `mr-combine`.
#[inline(never)]
pub fn combine() -> ExitCode {
    main::<Combine>("mr-combine")
}

/// Runs `mr-sort`.
#[inline(never)]
pub fn sort() -> ExitCode {
    main::<Sort>("mr-sort")
}

/// Runs `mr-reduce`.
#[inline(never)]
pub fn reduce() -> ExitCode {
    main::<Reduce>("mr-reduce")
}

/// Runs `mr-join`.
#[inline(never)]
pub fn join() -> ExitCode {
    main::<Join>("mr-join")
}

/// Runs `mr-run`.
#[inline(never)]
pub fn run() -> ExitCode {
    main::<Run>("mr-run")
}
