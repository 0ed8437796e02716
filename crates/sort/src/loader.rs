//! One thread's records, waiting to be sorted.

use mrtools_io::Pages;
use mrtools_record::{PAD, Result, Text};

use crate::Sorter;
use crate::record::{MAX_HEADER, write_header};

/// The bytes that sorting needs for each record: its reference, and a note of its bucket.
const INDEX_BYTES: usize = 12;

/// Most inputs are small, and this much is not worth a huge page.
const FIRST_CHUNK: usize = 1 << 20;

/// Records that follow each other in a chunk and in the input.
#[derive(Clone, Copy, Default)]
pub(crate) struct Segment {
    /// Segments with equal keys are ordered by this.
    pub order: u64,
    pub chunk: usize,
    pub start: usize,
    pub count: usize,
}

/// Takes records for a [`Sorter`].
pub struct Loader<'a> {
    sorter: &'a Sorter<'a>,
    pub(crate) chunks: Vec<Pages<u8>>,
    pub(crate) segments: Vec<Segment>,
    /// The chunk and offset of some records, picked at random with a chance that rises with size.
    pub(crate) samples: Vec<(usize, usize)>,
    pub(crate) longest: usize,
    open: Segment,
    used: usize,
    /// The bytes free in the last chunk.
    room: usize,
    /// Memory that the sorter has not been told of, and at how much the next sample is due.
    unreported: usize,
    next_sample: usize,
    random: fastrand::Rng,
}

impl<'a> Loader<'a> {
    /// An empty loader.
    pub fn new(sorter: &'a Sorter<'a>) -> Loader<'a> {
        Loader {
            sorter,
            chunks: Vec::new(),
            segments: Vec::new(),
            samples: Vec::new(),
            longest: 0,
            open: Segment::default(),
            used: 0,
            room: 0,
            unreported: 0,
            next_sample: 0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// Says where the following records stand in the input. Records with equal keys come out by
    /// this number, then in the order pushed.
    pub fn set_order(&mut self, order: u64) {
        self.close_segment();
        self.open.order = order;
    }

    /// Adds the record that is the first `len` bytes of `padded`, of which `key_len` are the key.
    #[inline]
    pub fn push(&mut self, padded: &[u8], key_len: usize, len: usize) -> Result<()> {
        Text::copy_padded(self.reserve(key_len, len)?, padded, len);
        Ok(())
    }

    /// Adds a record of `len` bytes, which the caller writes into the padded slice returned.
    #[inline]
    pub fn reserve(&mut self, key_len: usize, len: usize) -> Result<&mut [u8]> {
        if MAX_HEADER + len + PAD > self.room {
            self.add_chunk(MAX_HEADER + len + PAD)?;
        }
        self.unreported += len + 2 + INDEX_BYTES;
        if self.unreported >= self.next_sample {
            self.sample(len);
        }
        let free = &mut self.chunks[self.open.chunk][self.used..];
        let header = write_header(free, key_len, len);
        self.used += header + len;
        self.room -= header + len;
        self.open.count += 1;
        Ok(&mut free[header..])
    }

    #[cold]
    fn add_chunk(&mut self, needed: usize) -> Result<()> {
        self.close_segment();
        self.unreported += self.room;
        let chunk = if self.chunks.is_empty()
            && needed <= FIRST_CHUNK
            && self.sorter.chunk_size() > FIRST_CHUNK
        {
            Pages::zeroed(FIRST_CHUNK)?
        } else {
            self.sorter.take_chunk(needed)?
        };
        (self.used, self.room) = (0, chunk.len());
        self.open = Segment { chunk: self.chunks.len(), start: 0, ..self.open };
        self.chunks.push(chunk);
        Ok(())
    }

    #[cold]
    fn sample(&mut self, len: usize) {
        // A record too long to escape sampling is one that could set the size of merge buffers.
        self.longest = self.longest.max(len);
        self.samples.push((self.open.chunk, self.used));
        self.sorter.add_weight(std::mem::take(&mut self.unreported));
        // A fixed step would see only one phase of input that repeats.
        self.next_sample = self.random.usize(..=self.sorter.range_weight() / 8);
    }

    pub(crate) fn close_segment(&mut self) {
        if self.open.count > 0 {
            self.segments.push(self.open);
        }
        self.open = Segment { start: self.used, count: 0, ..self.open };
    }

    pub(crate) fn clear(&mut self) {
        self.sorter.return_chunks(self.chunks.drain(..));
        *self = Loader {
            open: Segment { order: self.open.order, ..Segment::default() },
            ..Loader::new(self.sorter)
        };
    }
}
