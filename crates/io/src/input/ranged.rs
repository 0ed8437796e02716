//! Reads a plain file by ranges. A block holds the lines that start in its range.
//!
//! `pread` keeps each block in its thread's cache, and unlike `mmap` it survives a log that is
//! truncated meanwhile.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use memchr::memchr;
use mrtools_record::{Context, Result, Text, fail};

use super::place::{LinesBefore, Place};
use super::stream::is_encoded;
use super::{Input, Setting};

#[derive(Clone)]
pub struct RangedFile<'a> {
    pub input: &'a Input,
    file: Arc<File>,
    /// Where the input starts: standard input may have been read from before.
    origin: u64,
    /// The input's length when it was opened. Lines appended later are left for the next run.
    pub len: u64,
}

impl<'a> RangedFile<'a> {
    /// `None` if the file must be streamed. Small ones are, which takes in those of `/proc` and
    /// `/sys`, whose sizes mean nothing.
    pub fn new(input: &'a Input, file: &Arc<File>, block_size: usize) -> io::Result<Option<Self>> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() <= block_size as u64 {
            return Ok(None);
        }
        let origin = (&**file).stream_position()?;
        let mut head = [0; 16];
        let count = file.read_at(&mut head, origin)?;
        if origin >= metadata.len() || is_encoded(&head[..count]) {
            return Ok(None);
        }
        // Whoever shares standard input with us should find it consumed.
        (&**file).seek(SeekFrom::End(0))?;
        Ok(Some(RangedFile { input, file: Arc::clone(file), origin, len: metadata.len() - origin }))
    }

    /// Reads the lines that start in the block at offset `from`.
    pub fn read(
        &self,
        from: u64,
        number: u64,
        text: &mut Text,
        setting: &Setting<'_>,
    ) -> Result<Place<'a>> {
        let size = (setting.resources.block_size as u64).min(self.len - from) as usize;
        setting.bytes_read.fetch_add(size as u64, Relaxed);
        // Byte 0 is the one before the range, and tells whether the range starts a line.
        text.clear();
        if from == 0 {
            text.push(b'\n');
        }
        let mut overhang = (size / 256).max(1);
        self.append(from, text, 1 + size + overhang)?;
        let start = memchr(b'\n', &text.padded()[..size]).map_or(size + 1, |newline| newline + 1);
        let mut place = Place {
            input: self.input,
            number,
            start,
            offset: from + start as u64 - 1,
            lines_before: LinesBefore::In(Arc::clone(&self.file), self.origin),
        };
        if start > size {
            place.start = text.len();
            return Ok(place);
        }

        let mut searched = size;
        loop {
            if let Some(newline) = memchr(b'\n', &(**text)[searched..]) {
                text.truncate(searched + newline + 1);
                return Ok(place);
            }
            searched = text.len();
            overhang = (overhang * 4).min(4 << 20);
            // A line that is known to be too long is cut short here, and the block refuses it.
            let is_too_long = searched - size > setting.plan.max_line + 4;
            if is_too_long || self.append(from, text, searched + overhang)? == 0 {
                place.ends_without_newline(text)?;
                return Ok(place);
            }
        }
    }

    /// Reads on until `text` has `wanted` bytes or the file ends. Returns how many it added.
    fn append(&self, from: u64, text: &mut Text, wanted: usize) -> Result<usize> {
        let before = text.len();
        while text.len() < wanted {
            let (offset, lacking) = (from + text.len() as u64 - 1, wanted - text.len());
            let read = self.file.read_at(&mut text.spare(lacking)[..lacking], self.origin + offset);
            match read.context(|| self.input.cannot_read())? {
                0 if offset < self.len => {
                    fail!("{} was truncated while it was read", self.input.name())
                }
                0 => break,
                count => text.advance(count),
            }
        }
        Ok(text.len() - before)
    }
}
