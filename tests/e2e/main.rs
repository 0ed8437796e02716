//! End-to-end tests: the real binaries, started by a real shell.

mod shell;

mod cache;
mod children;
mod combine;
mod content;
mod directories;
mod docs;
mod engine;
mod expressions;
mod faults;
mod formats;
mod headers;
mod input;
mod join;
mod laws;
mod loggers;
mod map;
mod nothing;
mod output;
mod page;
mod partitions;
mod programs;
mod reduce;
mod reference_jobs;
mod run;
mod sort;
mod sources;
mod split;
mod streaming;
mod tables;
mod terminal;
mod time;
