//! Finds the files in a directory.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use mrtools_record::{Error, Result, fail, show};
use walkdir::{DirEntry, WalkDir};

use super::exclusions::Exclusions;
use super::names::cannot_read;
use super::rotation::sort_oldest_first;
use crate::descriptor::identity;
use crate::output::is_marker_or_temporary;

/// A file named by an argument or found under it, before its snapshot is taken.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ListedFile {
    pub path: PathBuf,
    /// Its device and inode.
    pub identity: (u64, u64),
    pub is_file: bool,
    pub is_walked: bool,
    pub argument: usize,
}

/// Whether the name starts with `.` or `_`. A directory walk skips such names, as Hadoop does.
pub fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

/// Lists a directory recursively, skipping hidden names, excluded paths and the run's own outputs.
pub(super) struct DirectoryWalk<'a> {
    pub exclusions: &'a Exclusions,
    /// The devices and inodes of the run's outputs.
    pub own_files: &'a [(u64, u64)],
}

impl DirectoryWalk<'_> {
    /// Returns the regular files under `root`, each once, in name order but with rotated logs
    /// oldest first. Fails if there are none because entries were skipped.
    pub fn files(&self, root: &Path, argument: usize) -> Result<Vec<ListedFile>> {
        let mut files = Vec::new();
        // The first skipped entry and the reason, for the error if no file is found.
        let mut passed_over: Option<(PathBuf, &str)> = None;
        // Siblings differ only in their names, so comparing whole paths is faster than extracting
        // those.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let mut entries =
            WalkDir::new(root).follow_links(true).min_depth(1).sort_by(by_name).into_iter();
        while let Some(entry) = entries.next() {
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = path.unwrap_or(root).to_owned();
            let is_directory = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            // Check the name before the metadata, since an editor's lock file is a hidden dangling
            // link.
            let mut skip_reason = self.reason_to_skip_name(&path).filter(|_| path != root);
            if skip_reason.is_none() {
                let metadata = entry.and_then(|entry| entry.metadata());
                let metadata = metadata.map_err(|error| walk_error(error, &path))?;
                let identity = identity(&metadata);
                if !self.own_files.contains(&identity) {
                    let file =
                        ListedFile { path, identity, is_file: true, is_walked: true, argument };
                    files.extend(metadata.is_file().then_some(file));
                    continue;
                }
                skip_reason = (metadata.is_file() && metadata.len() > 0)
                    .then_some("is an output and would not be read; to read it, name it");
            }
            if is_directory {
                entries.skip_current_dir();
            }
            if passed_over.is_none() && !is_marker_or_temporary(&path) {
                passed_over = skip_reason.map(|skip_reason| (path, skip_reason));
            }
        }
        if let Some((path, skip_reason)) = passed_over.filter(|_| files.is_empty()) {
            fail!("{} has no file to read: {} {skip_reason}", show::path(root), show::path(&path));
        }
        let mut files = without_repeats(files, root);
        sort_oldest_first(&mut files, |file| &file.path, Path::is_file);
        Ok(files)
    }

    /// Returns the reason to skip `path` because of its name, if there is one.
    fn reason_to_skip_name(&self, path: &Path) -> Option<&'static str> {
        if self.exclusions.excludes(path) {
            Some("is left out by --exclude")
        } else if is_hidden(path) {
            Some("is passed over, as is any name that starts with . or _; to read it, name it")
        } else {
            None
        }
    }
}

fn walk_error(error: walkdir::Error, path: &Path) -> Error {
    let looped = || io::Error::other("a symbolic link leads back to a directory above it");
    Error::from_io(error.into_io_error().unwrap_or_else(looped), || cannot_read(path))
}

/// Keeps one path per file, preferring one with no symbolic link below `root`, then the first.
fn without_repeats(files: Vec<ListedFile>, root: &Path) -> Vec<ListedFile> {
    let is_linked = |file: &ListedFile| {
        file.path.ancestors().take_while(|&path| path != root).any(Path::is_symlink)
    };
    let mut chosen = HashMap::with_capacity(files.len());
    for (index, file) in files.iter().enumerate() {
        let earlier = chosen.entry(file.identity).or_insert(index);
        if *earlier != index && is_linked(&files[*earlier]) && !is_linked(file) {
            *earlier = index;
        }
    }
    let numbered = files.into_iter().enumerate();
    numbered
        .filter(|(index, file)| chosen[&file.identity] == *index)
        .map(|(_, file)| file)
        .collect()
}
