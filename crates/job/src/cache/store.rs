//! The cache's directory. Several runs may use it at once.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use blake3::Hash;
use mrtools_io::{LockedTempPath, TempKind, clear_leftovers};
use mrtools_record::stats::Stats;
use mrtools_record::{Context, Error, Result, show};

use super::entry::{CacheEntry, EntryWriter};

/// The user's cache settings.
#[derive(Clone, Debug)]
pub struct CacheSpec {
    /// The directory that holds the entries.
    pub directory: PathBuf,
    /// The maximum total size of the entries, in bytes.
    pub capacity: u64,
}

/// The prefix of entries' file names. It keeps them from being read as input, even if the cache is
/// inside an input directory.
const PREFIX: &str = "_";
const UNFINISHED: &str = ".tmp";

/// The usual disk block size. Entries' sizes are rounded up to it.
const DISK_BLOCK: u64 = 4096;

/// Finds, creates and evicts the entry files in the cache directory.
pub struct Store<'a> {
    spec: &'a CacheSpec,
    /// Bytes taken by the entries that this run has read or written. New entries are refused at the
    /// capacity: if they evicted each other, a job larger than the cache would never get a hit.
    used: AtomicU64,
    warning: OnceLock<String>,
}

/// An entry being written to a temporary file, which [`Store::keep`] renames.
pub struct NewEntry {
    temp: LockedTempPath,
    path: PathBuf,
    pub writer: EntryWriter,
}

impl<'a> Store<'a> {
    pub fn open(spec: &'a CacheSpec) -> Result<Store<'a>> {
        // Make the directory private: entries reveal the inputs' content, which may be restricted.
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&spec.directory);
        created.context(|| format!("cannot make the cache {}", show::path(&spec.directory)))?;
        Ok(Store { spec, used: 0.into(), warning: OnceLock::new() })
    }

    fn path(&self, key: Hash, suffix: &str) -> PathBuf {
        self.spec.directory.join(format!("{PREFIX}{key}{suffix}"))
    }

    pub fn has(&self, key: Hash) -> bool {
        self.path(key, "").exists()
    }

    /// Returns the entry for `key` if it exists and is intact, and marks it as recently used.
    pub fn find(&self, key: Hash) -> Option<CacheEntry> {
        let file = File::open(self.path(key, "")).ok()?;
        // This fails in a read-only cache, which is harmless: nothing is evicted there either.
        _ = file.set_modified(SystemTime::now());
        let size = file.metadata().ok()?.len().next_multiple_of(DISK_BLOCK);
        CacheEntry::read(file, key).inspect(|_| _ = self.used.fetch_add(size, Relaxed))
    }

    /// Starts a new entry. Returns `None` if it cannot be created, or another task or run is
    /// writing it.
    pub fn create(&self, key: Hash) -> Option<NewEntry> {
        let temp = LockedTempPath::new(self.path(key, UNFINISHED), TempKind::File(0o600));
        let temp = temp.map_err(|error| self.warn(error)).ok()?;
        let room = self.spec.capacity.saturating_sub(self.used.load(Relaxed));
        Some(NewEntry {
            writer: EntryWriter::new(temp.handle().try_clone(), key, room),
            temp,
            path: self.path(key, ""),
        })
    }

    /// Finishes an entry and renames it into place, if it fits. A failure becomes a warning.
    pub fn keep(&self, entry: NewEntry, stats: &Stats) {
        let kept = entry.writer.finish(stats).and_then(|len| {
            let size = len.next_multiple_of(DISK_BLOCK);
            let fitting = |used| Some(used + size).filter(|&used| used <= self.spec.capacity);
            self.used.fetch_update(Relaxed, Relaxed, fitting).or(Err(ErrorKind::QuotaExceeded))?;
            entry.temp.rename(&entry.path)
        });
        kept.unwrap_or_else(|error| self.warn(error));
    }

    /// Keeps the first error as a warning. An entry locked by another writer is not an error.
    fn warn(&self, error: io::Error) {
        let place =
            || format!("not all results could be kept in {}", show::path(&self.spec.directory));
        _ = self.warning.set(match error.kind() {
            ErrorKind::WouldBlock => return,
            ErrorKind::QuotaExceeded if error.raw_os_error().is_none() => {
                format!("{}: they exceed --cache-size", place())
            }
            _ => Error::from_io(error, place).to_string(),
        });
    }

    /// Removes temporary files left by killed runs, and evicts the least recently used entries down
    /// to the capacity. Touches only files named like entries. Returns the warning, if any.
    pub fn close(self) -> Option<String> {
        let is_ours = |name: &[u8], suffix: &str| {
            let key = name
                .strip_prefix(PREFIX.as_bytes())
                .and_then(|name| name.strip_suffix(suffix.as_bytes()));
            key.is_some_and(|key| Hash::from_hex(key).is_ok())
        };
        clear_leftovers(&self.spec.directory, usize::MAX, |name| is_ours(name, UNFINISHED));
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.spec.directory).into_iter().flatten().flatten() {
            if is_ours(file.file_name().as_encoded_bytes(), "")
                && let Ok(metadata) = file.metadata()
            {
                entries.push((Reverse(metadata.modified().ok()), metadata.len(), file.path()));
            }
        }
        entries.sort_unstable();
        let mut total = 0;
        for (_, len, path) in entries {
            total += len.next_multiple_of(DISK_BLOCK);
            if total > self.spec.capacity {
                _ = fs::remove_file(path);
            }
        }
        self.warning.into_inner()
    }
}
