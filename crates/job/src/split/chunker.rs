//! Cuts a stream of lines into consecutive parts.

use bstr::ByteSlice;
use mrtools_io::Sink;
use mrtools_record::Result;
use parking_lot::Mutex;

/// A callback that appends bytes to the part with the given number.
pub type WritePart<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// A callback that receives the number of a part once it is complete.
pub type ClosePart<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

/// The limit at which a part is full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PartLimit {
    Lines(u64),
    Bytes(u64),
    /// An equal share of `total` bytes for each of `parts` parts.
    Share {
        parts: usize,
        total: u64,
    },
}

/// A sink for whole lines that starts a new part whenever the current one is full.
pub struct Chunker<'a> {
    write: WritePart<'a>,
    close: ClosePart<'a>,
    header: &'a [u8],
    limit: PartLimit,
    progress: Mutex<PartCounts>,
}

/// A [`Chunker`]'s current part, and how much it has written.
#[derive(Default)]
struct PartCounts {
    part: usize,
    is_open: bool,
    /// The lines or bytes in the part, whichever the limit counts.
    in_part: u64,
    /// The bytes in all parts.
    written: u64,
}

impl<'a> Chunker<'a> {
    pub fn new(
        limit: PartLimit,
        header: &'a [u8],
        write: WritePart<'a>,
        close: ClosePart<'a>,
    ) -> Self {
        Chunker { write, close, header, limit, progress: Mutex::default() }
    }

    /// Returns how many bytes of `lines` fit in the current part, and updates `in_part`.
    fn fitting(&self, lines: &[u8], progress: &mut PartCounts) -> usize {
        let line_end_from = |at: usize| {
            lines[at..].find_byte(b'\n').map_or(lines.len(), |newline| at + newline + 1)
        };
        match self.limit {
            PartLimit::Lines(most) => {
                let ends = lines.find_iter(b"\n").take((most - progress.in_part) as usize);
                ends.inspect(|_| progress.in_part += 1).last().map_or(0, |newline| newline + 1)
            }
            PartLimit::Bytes(most) => {
                let room = most
                    .saturating_sub(self.header.len() as u64 + progress.in_part)
                    .min(lines.len() as u64);
                let whole = lines[..room as usize].rfind_byte(b'\n').map(|newline| newline + 1);
                let len = whole
                    .unwrap_or_else(|| if progress.in_part == 0 { line_end_from(0) } else { 0 });
                progress.in_part += len as u64;
                len
            }
            // A line goes to the part whose byte range contains its first byte.
            PartLimit::Share { parts, total } => {
                let end = (u128::from(total) * (progress.part as u128 + 1)).div_ceil(parts as u128)
                    as u64;
                let room = end.saturating_sub(progress.written).min(lines.len() as u64) as usize;
                room.checked_sub(1).map_or(0, line_end_from)
            }
        }
    }

    /// Writes `lines` to the current part, after the header if the part is new. Closes it if
    /// `is_last`.
    fn add(&self, lines: &[u8], is_last: bool, progress: &mut PartCounts) -> Result<()> {
        if !std::mem::replace(&mut progress.is_open, !is_last) {
            (self.write)(progress.part, self.header)?;
        }
        if !lines.is_empty() {
            (self.write)(progress.part, lines)?;
        }
        progress.written += lines.len() as u64;
        if is_last {
            (self.close)(progress.part)?;
            progress.part += 1;
            progress.in_part = 0;
        }
        Ok(())
    }

    /// Closes the open part, and makes empty ones until there are `least`.
    pub fn finish(&self, least: usize) -> Result<()> {
        let progress = &mut *self.progress.lock();
        while progress.is_open || progress.part < least {
            self.add(&[], true, progress)?;
        }
        Ok(())
    }
}

impl Sink for Chunker<'_> {
    fn write(&self, mut lines: &[u8]) -> Result<()> {
        let progress = &mut *self.progress.lock();
        while !lines.is_empty() {
            let fitting;
            (fitting, lines) = lines.split_at(self.fitting(lines, progress));
            let is_full = !lines.is_empty() || self.limit == PartLimit::Lines(progress.in_part);
            self.add(fitting, is_full, progress)?;
        }
        Ok(())
    }
}
