//! The file format of a cache entry.
//!
//! It holds the records, the bad lines, the statistics as JSON, the end offsets of the first two,
//! and a hash of all that, keyed by the entry's key. The hash detects damage, so no fsync is
//! needed.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use blake3::{Hash, Hasher, OUT_LEN};
use mrtools_io::Sink;
use mrtools_record::stats::Stats;
use mrtools_record::{Context, Result, load_u64};

const OFFSETS_LEN: usize = 16;

/// An open cache entry whose hash has been verified.
pub struct CacheEntry {
    file: File,
    records_end: u64,
    bad_end: u64,
    /// What was counted while the split was mapped.
    pub stats: Stats,
}

fn for_each_piece(
    file: &File,
    range: Range<u64>,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    const PIECE: u64 = 256 << 10;
    let mut buffer = vec![0; (range.end - range.start).min(PIECE) as usize];
    range.clone().step_by(PIECE as usize).try_for_each(|at| {
        let piece = &mut buffer[..(range.end - at).min(PIECE) as usize];
        file.read_exact_at(piece, at).context(|| "cannot read from the cache")?;
        visit(piece)
    })
}

impl CacheEntry {
    /// Reads and verifies an entry. Returns `None` if the file is damaged or belongs to another
    /// key.
    pub fn read(file: File, key: Hash) -> Option<CacheEntry> {
        let mut trailer = [0; OFFSETS_LEN + OUT_LEN];
        let stats_end = file.metadata().ok()?.len().checked_sub(trailer.len() as u64)?;
        file.read_exact_at(&mut trailer, stats_end).ok()?;
        let mut hasher = Hasher::new_keyed(key.as_bytes());
        for_each_piece(&file, 0..stats_end + OFFSETS_LEN as u64, |piece| {
            Ok(_ = hasher.update(piece))
        })
        .ok()?;
        if hasher.finalize() != trailer[OFFSETS_LEN..] {
            return None;
        }
        let records_end = load_u64(&trailer, 0);
        let bad_end = load_u64(&trailer, 8);
        let mut json = vec![0; stats_end.checked_sub(bad_end)? as usize];
        file.read_exact_at(&mut json, bad_end).ok()?;
        let stats = serde_json::from_slice(&json).ok()?;
        Some(CacheEntry { file, records_end, bad_end, stats })
    }

    /// Writes the entry's records and bad lines, in chunks that may end mid-line.
    pub fn replay(&self, output: &dyn Sink, bad_file: Option<&dyn Sink>) -> Result<()> {
        for_each_piece(&self.file, 0..self.records_end, |piece| output.write(piece))?;
        for_each_piece(&self.file, self.records_end..self.bad_end, |piece| {
            bad_file.map_or(Ok(()), |file| file.write(piece))
        })
    }
}

/// Writes an entry. Errors are deferred to `finish`, since the job can go on without the entry.
pub struct EntryWriter {
    file: io::Result<BufWriter<File>>,
    hasher: Hasher,
    records_end: u64,
    /// The maximum size of the entry, in bytes.
    room: u64,
}

impl EntryWriter {
    pub fn new(file: io::Result<File>, key: Hash, room: u64) -> EntryWriter {
        EntryWriter {
            file: file.map(BufWriter::new),
            hasher: Hasher::new_keyed(key.as_bytes()),
            records_end: 0,
            room,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let Ok(file) = &mut self.file else { return };
        let written = match self.hasher.update(bytes).count() > self.room {
            true => Err(io::ErrorKind::QuotaExceeded.into()),
            false => file.write_all(bytes),
        };
        if let Err(error) = written {
            self.file = Err(error);
        }
    }

    /// Marks the end of the records. Later writes are bad lines.
    pub fn end_records(&mut self) {
        self.records_end = self.hasher.count();
    }

    /// Writes the statistics and the trailer, and returns the length of the file.
    pub fn finish(mut self, stats: &Stats) -> io::Result<u64> {
        let offsets = [self.records_end, self.hasher.count()].map(u64::to_le_bytes);
        self.write(&serde_json::to_vec(stats)?);
        self.write(offsets.as_flattened());
        self.write(self.hasher.finalize().as_bytes());
        self.file?.flush().map(|()| self.hasher.count())
    }
}
