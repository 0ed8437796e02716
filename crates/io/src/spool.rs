//! Append-only byte buffers that spill to disk.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::{Resources, Sink, SpillFile};

/// Shared storage for the chunks of many spools: memory up to a limit, then a single spill file, so
/// that any number of spools needs one descriptor.
pub struct SpoolStore<'a> {
    resources: &'a Resources,
    /// Bytes of memory still available.
    room: AtomicUsize,
    file: Mutex<Weak<SpillFile>>,
}

impl<'a> SpoolStore<'a> {
    /// Creates a store that keeps up to `memory` bytes in memory.
    pub fn new(resources: &'a Resources, memory: usize) -> Arc<SpoolStore<'a>> {
        Arc::new(SpoolStore { resources, room: memory.into(), file: Mutex::default() })
    }

    /// Creates an empty spool backed by this store.
    pub fn spool(self: &Arc<Self>) -> Spool<'a> {
        Spool::on(Arc::clone(self), self.resources.budget.buffer_size().min(256 << 10))
    }

    fn store(&self, bytes: &[u8]) -> Result<SpoolChunk> {
        if self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes.len())).is_ok() {
            return Ok(SpoolChunk::Memory(bytes.into()));
        }
        let mut shared = self.file.lock();
        let file =
            shared.upgrade().map_or_else(|| SpillFile::new(self.resources).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&file);
        drop(shared);
        Ok(SpoolChunk::Disk { offset: file.append(bytes)?, file })
    }
}

/// Bytes that a spool has moved to its store.
enum SpoolChunk {
    Memory(Text),
    Disk { file: Arc<SpillFile>, offset: u64 },
}

/// An append-only buffer that is read back in order. It stays in memory while it is small.
pub struct Spool<'a> {
    spool_store: Arc<SpoolStore<'a>>,
    memory: usize,
    /// The newest bytes, which callers may append to. Earlier bytes are in the store.
    pub text: Text,
    /// The chunks in the store, each with its byte range in the spool.
    pieces: Vec<(Range<u64>, SpoolChunk)>,
}

impl<'a> Spool<'a> {
    /// Creates an empty spool that spills to disk beyond `memory` bytes.
    pub fn new(resources: &'a Resources, memory: usize) -> Spool<'a> {
        Spool::on(SpoolStore::new(resources, 0), memory)
    }

    fn on(spool_store: Arc<SpoolStore<'a>>, memory: usize) -> Spool<'a> {
        Spool { spool_store, memory, text: Text::default(), pieces: Vec::new() }
    }

    /// The number of bytes that have been moved to the store.
    #[inline]
    fn stored_len(&self) -> u64 {
        self.pieces.last().map_or(0, |(place, _)| place.end)
    }

    /// How many bytes it holds in all.
    #[inline]
    pub fn size(&self) -> u64 {
        self.stored_len() + self.text.len() as u64
    }

    /// Appends `bytes`, which are never split across chunks.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.text.is_empty() && bytes.len() > self.memory {
            return self.store_chunk(bytes);
        }
        self.text.extend(bytes);
        self.spill_if_full()
    }

    /// Moves `text` to the store if it exceeds the memory limit.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.text.len() > self.memory { self.spill() } else { Ok(()) }
    }

    /// Moves `text` to the store.
    #[cold]
    pub fn spill(&mut self) -> Result<()> {
        let mut text = std::mem::take(&mut self.text);
        self.store_chunk(&text)?;
        text.clear();
        self.text = text;
        Ok(())
    }

    fn store_chunk(&mut self, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            let start = self.stored_len();
            self.pieces.push((start..start + bytes.len() as u64, self.spool_store.store(bytes)?));
        }
        Ok(())
    }

    /// Returns the bytes in `range`, split only at chunk boundaries.
    pub fn read(&self, range: Range<u64>) -> impl Iterator<Item = Result<Cow<'_, [u8]>>> {
        let first = self.pieces.partition_point(|(place, _)| place.end <= range.start);
        let pieces = self.pieces[first..].iter().map(|(place, piece)| (place.clone(), Some(piece)));
        pieces.chain([(self.stored_len()..self.size(), None)]).map_while(move |(place, piece)| {
            let start = range.start.max(place.start);
            let end = range.end.min(place.end);
            let within = (start < end)
                .then(|| (start - place.start) as usize..(end - place.start) as usize)?;
            Some(match piece {
                None => Ok((*self.text)[within].into()),
                Some(SpoolChunk::Memory(text)) => Ok((**text)[within].into()),
                Some(SpoolChunk::Disk { file, offset }) => {
                    let mut bytes = vec![0; within.len()];
                    file.read_at(&mut bytes, offset + within.start as u64).map(|()| bytes.into())
                }
            })
        })
    }

    /// Calls `visit` on all the bytes in order, split only at chunk boundaries.
    #[inline]
    pub fn replay(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if self.pieces.is_empty() {
            return visit(&self.text);
        }
        self.read(0..self.size()).try_for_each(|bytes| visit(&bytes?))
    }

    /// Empties the spool and returns its chunks' memory allowance to the store.
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        while let Some((_, piece)) = self.pieces.pop() {
            if let SpoolChunk::Memory(text) = piece {
                self.spool_store.room.fetch_add(text.len(), Relaxed);
            }
        }
    }
}

impl Drop for Spool<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Sink for Mutex<Spool<'_>> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.lock().push(bytes)
    }
}
