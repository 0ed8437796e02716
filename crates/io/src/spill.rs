//! Temporary files and directories for data that does not fit in memory.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Context, Result, Text, show};

use crate::locked_temp::{self, LockedTempPath, TempKind};
use crate::{Resources, Sink, linux};

pub(crate) fn cannot_spill(directory: &Path) -> String {
    format!("cannot spill to {} (choose another directory with -T)", show::path(directory))
}

/// An unlinked temporary file, which disappears however the process ends. Any number of sorted runs
/// share one, so spilling needs only one descriptor.
pub struct SpillFile {
    file: File,
    len: AtomicU64,
    /// The error message for a failed write.
    failure: String,
}

impl SpillFile {
    /// An empty file in the spill directory.
    pub fn new(resources: &Resources) -> Result<SpillFile> {
        let failure = cannot_spill(&resources.spill_directory);
        let file = tempfile::tempfile_in(&resources.spill_directory).context(|| &failure)?;
        Ok(SpillFile { file, len: AtomicU64::new(0), failure })
    }

    /// The offset at which the next write will land.
    pub fn end(&self) -> u64 {
        self.len.load(Relaxed)
    }

    /// Appends `bytes`, and returns their offset.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(bytes, offset).context(|| &self.failure)?;
        Ok(offset)
    }

    /// Frees the disk space of `range` by punching a hole, if the file system supports that.
    pub fn discard(&self, range: Range<u64>) {
        linux::punch_hole(&self.file, range);
    }

    /// Replaces `text` by `len` bytes from `offset`.
    pub fn read_text(&self, offset: u64, len: usize, text: &mut Text) -> Result<()> {
        text.clear();
        self.read_at(&mut text.spare(len)[..len], offset)?;
        text.advance(len);
        Ok(())
    }

    /// Fills `buffer` from `offset`.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(buffer, offset).context(|| "cannot read back spilled data")
    }
}

impl Sink for SpillFile {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).map(drop)
    }
}

/// A private temporary directory, for a library that needs named files.
pub struct SpillDirectory(LockedTempPath);

const DIRECTORY_PREFIX: &str = ".mrtools-spill-";

impl SpillDirectory {
    /// An empty directory in the spill directory.
    pub fn new(resources: &Resources) -> Result<SpillDirectory> {
        let parent = &resources.spill_directory;
        SpillDirectory::clear_leftovers(resources, usize::MAX);
        let created = tempfile::Builder::new()
            .prefix(DIRECTORY_PREFIX)
            .disable_cleanup(true)
            .make_in(parent, |path| {
                LockedTempPath::new(path.to_owned(), TempKind::Directory(0o700))
            });
        Ok(SpillDirectory(created.context(|| cannot_spill(parent))?.into_file()))
    }

    /// The directory's path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Returns the error message for a failed write in this directory.
    pub fn failure(&self) -> String {
        cannot_spill(self.path().parent().unwrap_or(self.path()))
    }

    /// Removes directories left by killed runs, checking at most `first` entries of the spill
    /// directory.
    pub fn clear_leftovers(resources: &Resources, first: usize) {
        locked_temp::clear_leftovers(&resources.spill_directory, first, |name| {
            name.starts_with(DIRECTORY_PREFIX.as_bytes())
        });
    }
}
