//! A regular file as it was when the job listed it.
//!
//! Logs are renamed, truncated and appended to while a job runs. Every read of a regular file goes
//! through its snapshot, and returns either the bytes it had when listed or an error.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, Hasher};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use mrtools_record::Error;

use walkdir::WalkDir;

use super::encoding::is_encoded;
use super::growth::{grows_within, is_being_written};
use super::names::{is_stdin, name_of};
use super::plan::MAX_MAX_LINE;
use crate::descriptor::{identity, parent_of};
use crate::{limits, linux};

/// The size of each sampled window of a file's content.
const WINDOW: u64 = 4096;
/// Besides its two ends, a file is sampled once for each MiB, up to this many times.
const MAX_INNER_WINDOWS: u64 = 14;

/// How long to wait for a file to grow, since an append updates its mtime before its length.
const APPEND_TIME: Duration = Duration::from_millis(200);

/// How many snapshots keep their file open.
static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

/// What identifies a regular file and its content at one moment.
#[derive(Debug)]
pub struct Snapshot {
    path: PathBuf,
    /// The file, if it is kept open. It can then be read even after it has been deleted.
    kept: Option<Arc<File>>,
    metadata: Metadata,
    /// A hash of the sampled windows, which an append does not change.
    digest: u64,
    /// Where the input starts in the file: standard input may have been read from before.
    start: u64,
    /// Where the input ends in the file. A last line that is still being written is excluded.
    end: u64,
    /// The cached number of leading NULs that can be skipped when reading the file's head.
    pub(super) skipped_nuls: OnceLock<u64>,
}

/// A snapshot with its file open. Offsets count from the start of the input.
#[derive(Clone)]
pub struct OpenFile {
    pub(super) snapshot: Arc<Snapshot>,
    file: Arc<File>,
}

impl Snapshot {
    /// Opens the file at `path`, and keeps it open if descriptors are plentiful.
    pub fn of_path(path: &Path) -> io::Result<Arc<Snapshot>> {
        let keeps_open = KEPT_OPEN.load(Relaxed) < limits::inputs_kept_open();
        Snapshot::new(path, File::open(path)?.into(), 0, keeps_open)
    }

    /// Takes a snapshot of an open file that has no usable path, from offset `start`.
    pub(super) fn of_file(name: &Path, file: Arc<File>, start: u64) -> io::Result<Arc<Snapshot>> {
        Snapshot::new(name, file, start, true)
    }

    fn new(path: &Path, file: Arc<File>, start: u64, keep: bool) -> io::Result<Arc<Snapshot>> {
        let metadata = file.metadata()?;
        let len = metadata.len();
        let (digest, last_byte) = sample(&file, len)?;
        let is_unfinished = last_byte.is_some_and(|byte| byte != b'\n')
            && !is_encoded(&read_window(&file, start..len)?)
            && is_being_written(&file, &metadata);
        let end = if is_unfinished { last_line_start(&file, len)? } else { len };
        KEPT_OPEN.fetch_add(keep.into(), Relaxed);
        Ok(Arc::new(Snapshot {
            path: path.into(),
            kept: keep.then_some(file),
            metadata,
            digest,
            start,
            end: end.max(start),
            skipped_nuls: OnceLock::new(),
        }))
    }

    /// How many bytes are to be read.
    pub fn size(&self) -> u64 {
        self.end - self.start
    }

    /// The length of the excluded last line, which was still being written.
    pub fn unfinished_bytes(&self) -> u64 {
        self.metadata.len().saturating_sub(self.end)
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether this file starts with the whole content of `other`, judging by the sampled windows.
    /// Returns false if `other` was empty.
    pub(super) fn starts_with(self: &Arc<Self>, other: &Snapshot) -> io::Result<bool> {
        let len = other.metadata.len();
        if len == 0 || len > self.metadata.len() {
            return Ok(false);
        }
        Ok(sample(&self.open()?.file, len)?.0 == other.digest)
    }

    /// Opens the file, under its name or else under the one that a rotation has given it.
    pub fn open(self: &Arc<Self>) -> io::Result<OpenFile> {
        let file = self.kept.clone().map_or_else(|| self.reopen().map(Arc::new), Ok)?;
        Ok(OpenFile { snapshot: Arc::clone(self), file })
    }

    fn reopen(&self) -> io::Result<File> {
        // The creation time distinguishes a new file that reuses a deleted file's inode.
        let is_same = |other: io::Result<Metadata>| {
            other.is_ok_and(|other| {
                identity(&other) == identity(&self.metadata)
                    && other.created().ok() == self.metadata.created().ok()
            })
        };
        let open_if_same = |path: &Path| match File::open(path) {
            Ok(file) => is_same(file.metadata()).then_some(Ok(file)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(Err(error)),
        };
        if let Some(opened) = open_if_same(&self.path) {
            return opened;
        }
        // One level down is where logrotate's `olddir` usually is.
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let neighbours = [&self.path, &target]
            .into_iter()
            .flat_map(|path| WalkDir::new(parent_of(path)).max_depth(2).max_open(1))
            .flatten();
        neighbours
            .filter(|entry| is_same(fs::metadata(entry.path())))
            .find_map(|entry| open_if_same(entry.path()))
            .unwrap_or_else(|| {
                let cause = "it was deleted, compressed or moved away after the job began";
                Err(io::Error::other(format!("{cause}; run the job again")))
            })
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(self.kept.is_some().into(), Relaxed);
    }
}

impl OpenFile {
    /// How many bytes are to be read.
    pub fn size(&self) -> u64 {
        self.snapshot.size()
    }

    /// Reads from `offset`. Returns 0 at the end, also if the file has grown since.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.snapshot.start + offset)?;
        if count == 0 && offset >= self.size() {
            return Ok(0);
        }
        // The files of /proc give more bytes than their length says, and keep that length.
        if !self.has_grown()? && self.snapshot.unfinished_bytes() == 0 {
            return Ok(count);
        }
        Ok(self.size().saturating_sub(offset).min(count as u64) as usize)
    }

    /// Returns the first offset at or after `offset` that is not in a known sparse hole, so that a
    /// hole left by `copytruncate` can be skipped without reading it.
    pub(super) fn next_data(&self, offset: u64) -> u64 {
        let Snapshot { metadata, start, .. } = &*self.snapshot;
        // Seeking would move the offset that standard input shares with other programs.
        if 512 * metadata.blocks() >= metadata.len() || is_stdin(&self.snapshot.path) {
            return offset;
        }
        let data =
            linux::next_data(&self.file, start + offset).map_or(u64::MAX, |data| data - start);
        data.min(self.size()).max(offset)
    }

    /// A reader from `offset` to the end.
    pub fn reader_at(&self, offset: u64) -> impl Read + Send + use<> {
        FileReader { file: self.clone(), offset }
    }

    /// Whether a program has the file open for writing, or has added to it since the snapshot.
    pub fn is_being_written(&self) -> bool {
        is_being_written(&self.file, &self.snapshot.metadata)
    }

    /// Whether `path` still names this file. Fails if the file has been truncated or rewritten.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        self.has_grown()?;
        Ok(fs::metadata(path).is_ok_and(|now| identity(&now) == identity(&self.snapshot.metadata)))
    }

    /// Seeks to the end of the input, so that a program that shares the descriptor, as with
    /// standard input, does not read it again.
    pub(super) fn seek_to_end(&self) -> io::Result<()> {
        (&*self.file).seek(io::SeekFrom::Start(self.snapshot.end)).map(drop)
    }

    /// Returns whether the file has grown since the snapshot. Fails if it has changed in any other
    /// way.
    fn has_grown(&self) -> io::Result<bool> {
        let then = &self.snapshot.metadata;
        let now = self.file.metadata()?;
        let version = |file: &Metadata| (file.len(), file.ctime(), file.ctime_nsec());
        // An empty file has no content to lose. Files in /proc also report a length of 0.
        if version(&now) == version(then) || then.len() == 0 {
            return Ok(now.len() > then.len());
        }
        // The samples can miss an in-place write, which shows as a new mtime without growth.
        let modified = |file: &Metadata| file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let is_rewritten = then.len() > 2 * WINDOW
            && modified(&now) != modified(then)
            && !grows_within(&self.file, then.len(), APPEND_TIME);
        if is_rewritten || sample(&self.file, then.len())?.0 != self.snapshot.digest {
            return Err(io::Error::other(Error::truncated(name_of(&self.snapshot.path))));
        }
        Ok(now.len() > then.len())
    }
}

/// Adapts [`OpenFile::read_at`] to [`Read`].
struct FileReader {
    file: OpenFile,
    offset: u64,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// The first bytes of `range`, at most a window of them.
fn read_window(file: &File, range: std::ops::Range<u64>) -> io::Result<Vec<u8>> {
    let mut window = vec![0; range.end.saturating_sub(range.start).min(WINDOW) as usize];
    let count = if window.is_empty() { 0 } else { file.read_at(&mut window, range.start)? };
    window.truncate(count);
    Ok(window)
}

/// Hashes evenly spaced windows of the first `len` bytes. Also returns the last of those bytes.
fn sample(file: &File, len: u64) -> io::Result<(u64, Option<u8>)> {
    let last_start = len.saturating_sub(WINDOW);
    let steps = 1 + (len >> 20).min(MAX_INNER_WINDOWS);
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    let mut window = Vec::new();
    for step in u64::from(last_start == 0)..=steps {
        let start = (u128::from(last_start) * u128::from(step) / u128::from(steps)) as u64;
        window = read_window(file, start..len)?;
        hasher.write(&window);
        hasher.write_usize(window.len());
    }
    Ok((hasher.finish(), window.last().copied()))
}

/// Returns the offset after the last LF. If the last line exceeds `MAX_MAX_LINE`, returns `len` so
/// that the reader rejects it.
fn last_line_start(file: &File, len: u64) -> io::Result<u64> {
    let mut end = len;
    while end > 0 {
        if len - end > MAX_MAX_LINE as u64 {
            return Ok(len);
        }
        let start = end.saturating_sub(WINDOW);
        if let Some(newline) = memchr::memrchr(b'\n', &read_window(file, start..end)?) {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
