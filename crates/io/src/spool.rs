//! A buffer of any size.

use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::{Resources, Sink, SpillFile};

/// Bytes that are written once and read back in order. They stay in memory while they are few.
pub struct Spool<'a> {
    resources: &'a Resources,
    memory: usize,
    /// The latest bytes, to be appended to. Any earlier ones are in the file.
    pub text: Text,
    /// Pieces, each with its length before it.
    file: Option<SpillFile>,
    spilled: u64,
}

impl<'a> Spool<'a> {
    /// An empty spool that may hold `memory` bytes.
    pub fn new(resources: &'a Resources, memory: usize) -> Spool<'a> {
        Spool { resources, memory, text: Text::default(), file: None, spilled: 0 }
    }

    /// How many bytes it holds in all.
    #[inline]
    pub fn size(&self) -> u64 {
        self.spilled + self.text.len() as u64
    }

    /// Moves the text to disk if it has outgrown its memory.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.text.len() > self.memory {
            let file = self.file.take().map_or_else(|| SpillFile::new(self.resources), Ok)?;
            file.write(&(self.text.len() as u64).to_le_bytes())?;
            self.file.insert(file).write(&self.text)?;
            self.spilled += self.text.len() as u64;
            self.text.clear();
        }
        Ok(())
    }

    /// Visits all the bytes, cut only where [`Spool::spill_if_full`] was called.
    #[inline]
    pub fn replay(&self, mut visit: impl FnMut(&Text) -> Result<()>) -> Result<()> {
        if let Some(file) = &self.file {
            let (mut piece, mut len, mut offset) = (Text::default(), [0; 8], 0);
            while offset < file.end() {
                file.read_at(&mut len, offset)?;
                file.read_text(offset + 8, u64::from_le_bytes(len) as usize, &mut piece)?;
                offset += 8 + piece.len() as u64;
                visit(&piece)?;
            }
        }
        visit(&self.text)
    }

    /// Forgets all the bytes.
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        (self.spilled, self.file) = (0, None);
    }
}

impl Sink for Mutex<Spool<'_>> {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut spool = self.lock();
        spool.text.extend(bytes);
        spool.spill_if_full()
    }
}
