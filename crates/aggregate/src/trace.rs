//! `--trace`: prints each key, its values and its result to standard error.

use std::io::{Write, stderr};

use mrtools_record::show;

/// Formats tab-separated `fields` for display, joined by `separator`.
fn spaced(fields: &[u8], separator: &str) -> String {
    itertools::join(fields.split(|&byte| byte == b'\t').map(show::visible), separator)
}

/// Writes to standard error. Errors are ignored, so that a failed trace does not fail the job.
fn say(text: &str) {
    _ = stderr().write_all(text.as_bytes());
}

#[cold]
pub fn key(stage: &str, key: &[u8]) {
    say(&format!("{stage}\t{}\t", spaced(key, ", ")));
}

#[cold]
pub fn values(values: &[u8]) {
    match spaced(values, ", ") {
        shown if shown.is_empty() || shown.contains(' ') => say(&format!("({shown}) ")),
        shown => say(&format!("{shown} ")),
    }
}

#[cold]
pub fn result(results: &[u8]) {
    say(&format!("-> {}\n", spaced(results, " ")));
}
