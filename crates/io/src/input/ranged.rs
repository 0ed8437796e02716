//! Reads a plain file by ranges. A block holds the lines that start in its range.
//!
//! `pread` keeps each block in its thread's cache, and unlike `mmap` it survives a log that is
//! truncated meanwhile.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use memchr::memchr;
use mrtools_record::{Context, Dialect, Error, Result, Text, fail};

use super::fingerprint::Fingerprint;
use super::place::{LinesBefore, Place};
use super::preamble::Preamble;
use super::stream::is_encoded;
use super::{Input, LINE_MARGIN, Setting};

#[derive(Clone)]
pub struct RangedFile<'a> {
    pub input: &'a Input,
    file: Arc<File>,
    fingerprint: Fingerprint,
    /// Where the input starts: standard input may have been read from before.
    origin: u64,
    /// The lines that start here are read. It ends where the file did when it was opened, so lines
    /// appended later are left for the next run.
    pub range: Range<u64>,
}

impl<'a> RangedFile<'a> {
    /// `None` if the file must be streamed. Small ones are, which takes in those of `/proc` and
    /// `/sys`, whose sizes mean nothing.
    pub fn new(input: &'a Input, file: &Arc<File>, setting: &Setting<'_>) -> Result<Option<Self>> {
        let cannot_read = || input.cannot_read();
        let metadata = file.metadata().context(cannot_read)?;
        let is_small = metadata.len() <= setting.resources.block_size as u64;
        if input.range.is_none() && (is_small || !metadata.is_file()) {
            return Ok(None);
        }
        let origin = input.shares_offset().then(|| (&**file).stream_position());
        let origin = origin.unwrap_or(Ok(0)).context(cannot_read)?;
        let len = metadata.len().saturating_sub(origin);
        let range = input.range.clone().unwrap_or(0..len);
        if range.end > len {
            fail!("{} has {len} bytes, and a range of it ends at {}", input.name(), range.end);
        }
        let mut head = [0; 16];
        let count = file.read_at(&mut head, origin).context(cannot_read)?;
        let is_encoded = !setting.plan.is_verbatim && is_encoded(&head[..count]);
        if is_encoded || matches!(setting.plan.dialect, Dialect::Csv(_)) {
            if range != (0..len) {
                fail!(
                    "{} can only be read whole, as any CSV, compressed or UTF-16 file; give mr-split --ranges a larger size",
                    input.name()
                );
            }
            return Ok(None);
        }
        if input.shares_offset() {
            // Whoever shares standard input with us should find it consumed.
            (&**file).seek(SeekFrom::End(0)).context(cannot_read)?;
        }
        let fingerprint = Fingerprint::of(file).context(cannot_read)?;
        let ranged = RangedFile { input, file: Arc::clone(file), fingerprint, origin, range };
        let read_more = |head: &mut Text| Ok(ranged.append(0, head, 2 * head.len() + 4096)? > 0);
        Preamble::read(input, setting.plan, &mut Text::from(&b"\n"[..]), read_more)?;
        Ok(Some(ranged))
    }

    /// Reads the lines that start in the block at offset `from`.
    pub fn read(
        &self,
        from: u64,
        number: u64,
        text: &mut Text,
        setting: &Setting<'_>,
    ) -> Result<Place<'a>> {
        let size = (setting.resources.block_size as u64).min(self.range.end - from) as usize;
        setting.count_read(size);
        // Byte 0 is the one before the range, and tells whether the range starts a line.
        text.clear();
        if from == 0 {
            text.push(b'\n');
        }
        let mut overhang = (size / 256).max(1);
        self.append(from, text, 1 + size + overhang)?;
        let start = memchr(b'\n', &text.padded()[..size]).map_or(size + 1, |newline| newline + 1);
        let lines_before = LinesBefore::In(Arc::clone(&self.file), self.origin);
        let mut place =
            Place::new(self.input, number, start, from + start as u64 - 1, lines_before);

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
            place.is_cut_short = searched - size > setting.plan.max_line + LINE_MARGIN;
            if place.is_cut_short || self.append(from, text, searched + overhang)? == 0 {
                place.end_last_line(text)?;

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
                0 if offset < self.range.end => return Err(Error::truncated(self.input.name())),
                0 => break,
                count => text.advance(count),
            }
        }
        if !self.fingerprint.fits(&self.file).context(|| self.input.cannot_read())? {
            return Err(Error::truncated(self.input.name()));
        }
        Ok(text.len() - before)
    }
}
