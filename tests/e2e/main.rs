//! End-to-end tests: the real binaries, started by a real shell.

mod shell;

mod combine;
mod docs;
mod expressions;
mod input;
mod laws;
mod map;
mod memory;
mod output;
mod reduce;
mod reference_jobs;
mod run;
mod sort;
mod split;
