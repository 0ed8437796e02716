//! Where an output is to appear.

use std::path::{Path, PathBuf};

use super::target;
use crate::descriptor::is_stdout;

/// Where the user wants a result.
#[derive(Clone, Debug, Default)]
pub enum Destination {
    /// Standard output.
    #[default]
    Stdout,
    /// A file, compressed if its extension says so.
    File(PathBuf),
    /// A directory with `part-00000` and `_SUCCESS`, as Hadoop leaves it.
    Directory {
        /// Where it is to appear.
        path: PathBuf,
        /// Whether it may replace an earlier job's output.
        overwrites: bool,
    },
}

impl Destination {
    fn path(&self) -> Option<&Path> {
        match self {
            Destination::Stdout => None,
            Destination::File(path) | Destination::Directory { path, .. } => Some(path),
        }
    }

    /// Whether it is standard output, under any name.
    pub fn is_stdout(&self) -> bool {
        self.path().is_none_or(|path| path.metadata().is_ok_and(|file| is_stdout(&file)))
    }

    /// Whether publishing it would replace `other`, or a directory that `other` is in.
    pub fn replaces(&self, other: &Destination) -> bool {
        let Some(ours) = self.path().and_then(target::replaced_path) else { return false };
        let theirs = other.path().and_then(target::replaced_path);
        theirs.map_or_else(|| self.is_stdout() && other.is_stdout(), |path| path.starts_with(ours))
    }
}
