//! Sorts rotated logs from oldest to newest by their names.

use std::path::{Path, PathBuf};

use crate::Codec;

/// The age of a rotated log, parsed from its name. Older files sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    /// `app.log.2`, with its number negated, since higher ones are older.
    Numbered(i64),
    /// `app.log-20270102` or `app-2027-01-02-10.log`: the date's digits, then any counter.
    Dated(String, u64),
    Current,
}

/// Moves each log's rotated copies before it, oldest first. `files` must be in name order. A file
/// counts as a copy only if `exists` returns true for the path of its current log.
pub fn sort_oldest_first<T>(
    files: &mut [T],
    path_of: impl Fn(&T) -> &PathBuf,
    exists: impl Fn(&Path) -> bool,
) {
    let as_copy = |file: &T| logs_of(path_of(file)).into_iter().find(|(log, _)| exists(log));
    if files.iter().any(|file| as_copy(file).is_some()) {
        files.sort_by_cached_key(|file| {
            as_copy(file).unwrap_or_else(|| (path_of(file).clone(), Age::Current))
        });
    }
}

/// Returns each log that `path` could be a rotated copy of, judging by name, with the copy's age.
pub fn logs_of(path: &Path) -> Vec<(PathBuf, Age)> {
    let name =
        if Codec::of_extension(path).is_some() { path.file_stem() } else { path.file_name() };
    let name = name.and_then(|name| name.to_str()).unwrap_or_default();
    // The rotation suffix is at the end of the name, or else before its extension.
    let before_extension = name.rfind('.').map(|dot| name.split_at(dot));
    let mut logs = Vec::new();
    for (stem, extension) in [(name, "")].into_iter().chain(before_extension) {
        for (at, _) in stem.match_indices(['.', '-', '_']).filter(|&(at, _)| at > 0) {
            let log = || path.with_file_name([&stem[..at], extension].concat());
            logs.extend(age_of(&stem[at..]).map(|age| (log(), age)));
        }
    }
    logs
}

/// Parses a rotation suffix such as `.2` or `-2027-01-02`, including its leading separator.
fn age_of(mark: &str) -> Option<Age> {
    let numbers = Vec::from_iter(mark[1..].trim_end_matches('Z').split(['.', '-', '_', 'T', ':']));
    let is_number =
        |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !numbers.iter().all(is_number) {
        return None;
    }
    let first = numbers[0];
    let starts_with_year = first.len() >= 4 && (first.starts_with("19") || first.starts_with("20"));
    let is_epoch = first.len() >= 10;
    match numbers[..] {
        // After a whole date, a last number may count the day's copies, and need not be padded.
        [ref date @ .., counter] if starts_with_year && date.concat().len() >= 8 => {
            Some(Age::Dated(date.concat(), counter.parse().ok()?))
        }
        _ if starts_with_year || is_epoch => Some(Age::Dated(numbers.concat(), 0)),
        [number] if mark.starts_with('.') => Some(Age::Numbered(-number.parse::<i64>().ok()?)),
        _ => None,
    }
}
