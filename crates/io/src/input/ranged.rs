//! Reads a plain file by ranges. A block holds the lines that start in its range.
//!
//! `pread` keeps each block in its thread's cache, and unlike `mmap` it survives a log that is
//! truncated meanwhile.

use std::ops::Range;

use memchr::{memchr, memrchr};
use mrtools_record::scan::MIN_HOLE;
use mrtools_record::{Context, Result, Text, fail};

use super::context::ReadContext;
use super::encoding::Encoding;
use super::file::Input;
use super::head::{Head, KEPT_NULS};
use super::plan::LINE_MARGIN;
use super::position::{BlockPosition, LinesBefore};
use super::preamble::Preamble;
use super::snapshot::OpenFile;

/// An unencoded regular file whose blocks any thread can read independently.
#[derive(Clone)]
pub struct RangedFile<'a> {
    pub input: &'a Input,
    file: OpenFile,
    /// Only the lines that start in this byte range are read.
    pub range: Range<u64>,
}

impl<'a> RangedFile<'a> {
    /// Returns `None` if the file must be streamed: it is encoded, CSV or small. Small files
    /// include those in `/proc` and `/sys`, whose reported sizes are meaningless.
    pub fn new(
        input: &'a Input,
        file: &OpenFile,
        context: &ReadContext<'_>,
    ) -> Result<Option<Self>> {
        let plan = context.plan;
        let len = file.size();
        input.check_has_data(file, plan.max_line)?;
        if input.range.is_none() && len <= context.resources.budget.block_size as u64 {
            return Ok(None);
        }
        let range = input.range.clone().unwrap_or(0..len);
        let stored = len + file.snapshot.unfinished_bytes();
        if range.end > stored {
            fail!("{} has {stored} bytes, and a range of it ends at {}", input.name(), range.end);
        }
        let range = range.start.min(len)..range.end.min(len);
        let head = file.head().context(|| input.cannot_read())?;
        let is_encoded = !plan.is_verbatim && head.encoding(input, false)? != Encoding::Plain;
        if is_encoded || !plan.is_splittable() {
            if range != (0..len) {
                fail!(
                    "{} can only be read whole, as any CSV, compressed or UTF-16 file; give mr-split --ranges a larger size",
                    input.name()
                );
            }
            return Ok(None);
        }
        let ranged = RangedFile { input, file: file.clone(), range };
        let from = head.skipped_nuls;
        let read_more =
            |text: &mut Text, most| Ok(ranged.append(from, text, text.len() + most)? > 0);
        Preamble::read(input, plan, head, read_more)?;
        Ok(Some(ranged))
    }

    /// Reads the lines that start in the block at offset `from`.
    pub fn read(
        &self,
        from: u64,
        number: u64,
        text: &mut Text,
        context: &ReadContext<'_>,
    ) -> Result<BlockPosition<'a>> {
        let size = (context.resources.budget.block_size as u64).min(self.range.end - from) as usize;
        context.count_read(size);
        // Byte 0 is the one before the range, and tells whether the range starts a line.
        text.clear();
        if from == 0 {
            text.push(b'\n');
        }
        let mut overhang = (size / 256).max(1);
        if from == 0 || self.file.next_data(from - 1) < from + size as u64 {
            self.append(from, text, 1 + size + overhang)?;
        }
        let start = memchr(b'\n', &(**text)[..size.min(text.len())])
            .map_or(size + 1, |newline| newline + 1);
        let lines_before = LinesBefore::In(self.file.clone());
        let mut position =
            BlockPosition::new(self.input, number, start, from + start as u64 - 1, lines_before);

        if start > size {
            position.start = text.len();
            return Ok(position);
        }

        let last_start =
            memrchr(b'\n', &text.padded().with_padding()[..size]).map_or(start, |at| at + 1);
        let mut searched = size;
        loop {
            if let Some(newline) = memchr(b'\n', &(**text)[searched..]) {
                text.truncate(searched + newline + 1);
                return Ok(position);
            }
            if !context.plan.is_verbatim {
                position.shorten_hole(text, last_start);
                if position.hole.len > 0 && text.len() == last_start + MIN_HOLE {
                    let offset = from + position.hole.len + text.len() as u64 - 1;
                    position.hole.len += self.file.next_data(offset) - offset;
                }
            }
            searched = text.len();
            overhang = (overhang * 4).min(4 << 20);
            position.is_cut_short =
                searched.saturating_sub(size) > context.plan.max_line + LINE_MARGIN;
            let from = from + position.hole.len;
            if position.is_cut_short || self.append(from, text, searched + overhang)? == 0 {
                position.end_last_line(text, context.plan.max_line)?;

                return Ok(position);
            }
        }
    }

    /// Reads on until `text` has `wanted` bytes or the file ends. Returns how many it added.
    fn append(&self, from: u64, text: &mut Text, wanted: usize) -> Result<usize> {
        let before = text.len();
        while text.len() < wanted {
            let offset = from + text.len() as u64 - 1;
            let lacking = wanted - text.len();
            let read = self.file.read_at(&mut text.spare(lacking)[..lacking], offset);
            match read.context(|| self.input.cannot_read())? {
                0 => break,
                count => text.advance(count),
            }
        }
        Ok(text.len() - before)
    }
}

impl OpenFile {
    /// Reads the file's head. Every range needs it, so the length of a leading hole is cached.
    pub(super) fn head(&self) -> std::io::Result<Head> {
        let known = self.snapshot.skipped_nuls.get().copied();
        let known = known.unwrap_or_else(|| self.next_data(0).saturating_sub(KEPT_NULS as u64));
        let mut head = Head::read(&mut self.reader_at(known), false, u64::MAX)?;
        head.skipped_nuls += known;
        _ = self.snapshot.skipped_nuls.set(head.skipped_nuls);
        Ok(head)
    }
}
