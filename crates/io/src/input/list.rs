//! Turns the arguments into a list of files.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use mrtools_record::{Context, Result, fail};

use super::copies::check_no_copy_in_progress;
use super::exclusions::Exclusions;
use super::file::{Input, metadata_of};
use super::names::{cannot_read, is_stdin, name_of};
use super::walk::{DirectoryWalk, ListedFile};
use crate::descriptor::{duplicate, identity};
use crate::{Resources, threads};

/// The most attempts to get a stable listing. The last one tolerates newly added files.
const MAX_LISTINGS: usize = 4;

/// How many files a thread takes snapshots of at a time.
const BATCH: usize = 256;

/// Lists the files that `arguments` name, or standard input if there are none.
///
/// A walk of a directory leaves out `own_files`, the devices and inodes of the run's outputs.
pub fn list_inputs(
    arguments: &[PathBuf],
    exclusions: &Exclusions,
    own_files: &[(u64, u64)],
    resources: &Resources,
) -> Result<Vec<Input>> {
    let stdin = [PathBuf::from("-")];
    let arguments = if arguments.is_empty() { &stdin } else { arguments };
    let [stdout, stderr] = [duplicate(io::stdout()), duplicate(io::stderr())].map(|stream| {
        stream.ok()?.metadata().ok().filter(Metadata::is_file).as_ref().map(identity)
    });
    let own_files: Vec<_> = own_files.iter().copied().chain(stdout).chain(stderr).collect();
    let walk = DirectoryWalk { exclusions, own_files: &own_files };

    // A log rotation during the listing would show one file twice and miss another. So the
    // snapshots are accepted only if a second listing, made after them, is the same.
    let mut listed = list(arguments, &walk, stdout)?;
    for attempt in 1..=MAX_LISTINGS {
        let inputs = take_snapshots(&listed, resources);
        if matches!(&listed[..], [only] if !only.is_walked) {
            return inputs;
        }
        let again = list(arguments, &walk, stdout)?;
        let has_only_gained = || {
            let again = HashSet::<&ListedFile>::from_iter(&again);
            listed.iter().all(|file| again.contains(file))
        };
        if again == listed || (attempt == MAX_LISTINGS && has_only_gained()) {
            let inputs = inputs?;
            check_no_copy_in_progress(&inputs)?;
            return Ok(inputs);
        }
        listed = again;
    }
    fail!("the inputs keep being renamed or replaced while they are listed; run the job again")
}

fn list(
    arguments: &[PathBuf],
    walk: &DirectoryWalk<'_>,
    stdout: Option<(u64, u64)>,
) -> Result<Vec<ListedFile>> {
    let mut listed: Vec<ListedFile> = Vec::new();
    let mut wanted = (0..)
        .zip(arguments)
        .filter(|(_, path)| is_stdin(path) || !walk.exclusions.excludes(path))
        .peekable();
    if wanted.peek().is_none() {
        fail!("--exclude leaves out every input");
    }
    for (argument, path) in wanted {
        let metadata = metadata_of(path).context(|| cannot_read(path))?;
        let identity = identity(&metadata);
        if Some(identity) == stdout {
            fail!("{} is also the output; write with -o, which may name an input", name_of(path));
        }
        if metadata.is_dir() && !is_stdin(path) {
            listed.extend(walk.files(path, argument)?);
        } else if !(is_stdin(path) && listed.iter().any(|file| is_stdin(&file.path))) {
            let is_file = metadata.is_file();
            listed.push(ListedFile {
                path: path.clone(),
                identity,
                is_file,
                is_walked: false,
                argument,
            });
        }
    }
    Ok(listed)
}

/// Snapshots the files in parallel, last first: only some can be kept open, and the last ones wait
/// longest to be read.
fn take_snapshots(listed: &[ListedFile], resources: &Resources) -> Result<Vec<Input>> {
    let input = |(index, file): (usize, &ListedFile)| {
        let ListedFile { argument, is_walked, .. } = *file;
        Ok(Input { index, argument, is_walked, ..Input::of_kind(&file.path, file.is_file)? })
    };
    let numbered = Vec::from_iter(listed.iter().enumerate().rev());
    let mut batches = Vec::from_iter(numbered.chunks(BATCH).map(|files| (files, Vec::new())));
    threads::for_each(resources, &mut batches, |(files, inputs)| {
        inputs.extend(files.iter().copied().map(input));
        Ok(())
    })?;
    batches.into_iter().flat_map(|(_, inputs)| inputs).rev().collect()
}

/// Whether `arguments` name `file` directly, not through a directory. As in [`list_inputs`], no
/// arguments means standard input.
pub fn names_input(arguments: &[PathBuf], file: &Path) -> bool {
    let of = |path: &Path| metadata_of(path).ok().filter(Metadata::is_file).as_ref().map(identity);
    let mut named =
        arguments.iter().map(|path| &**path).chain(arguments.is_empty().then_some(Path::new("-")));
    of(file).is_some_and(|file| named.any(|path| of(path) == Some(file)))
}
