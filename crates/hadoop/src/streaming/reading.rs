//! Reads a split's records as Hadoop's `LineRecordReader` does. Our own reader cannot be used: it
//! treats CRs, BOMs, compressed files and split boundaries differently.

use std::fmt::{self, Display};
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::ByteSlice;
use mrtools_io::{Codec, MAX_MAX_LINE, Snapshot};
use mrtools_record::{Context, Result, fail, show};

const CHUNK: u64 = 128 << 10;
const MAX_RECORD: usize = MAX_MAX_LINE / 2;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// The record delimiter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delimiter {
    /// LF, CRLF or a lone CR.
    Line,
    /// The value of `textinputformat.record.delimiter`.
    Text(Vec<u8>),
}

impl Delimiter {
    /// Returns the length of the first record, without and with its delimiter.
    #[inline]
    fn first(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        match self {
            Delimiter::Line => memchr::memchr2(b'\r', b'\n', bytes)
                .map(|end| (end, end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))),
            Delimiter::Text(text) => bytes.find(text).map(|end| (end, end + text.len())),
        }
    }

    /// Returns the end of the last record that is known to be complete. A final CR does not count,
    /// since it may be the first half of a CRLF.
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Delimiter::Line => {
                memchr::memrchr2(b'\r', b'\n', bytes.strip_suffix(b"\r").unwrap_or(bytes))
                    .map(|end| end + 1)
            }
            Delimiter::Text(text) => bytes.find_iter(text).last().map(|end| end + text.len()),
        }
    }

    /// Iterates over the records of `chunk`, each with its file offset. The chunk starts at
    /// `offset`. A BOM at the start of the file is stripped.
    pub fn records<'a>(
        &self,
        mut offset: u64,
        mut chunk: &'a [u8],
    ) -> impl Iterator<Item = (u64, &'a [u8])> {
        std::iter::from_fn(move || {
            let (len, whole_len) =
                self.first(chunk).or((!chunk.is_empty()).then_some((chunk.len(), chunk.len())))?;
            let record =
                chunk[..len].strip_prefix(BOM).filter(|_| offset == 0).unwrap_or(&chunk[..len]);
            let found = (offset, record);
            offset += whole_len as u64;
            chunk = &chunk[whole_len..];
            Some(found)
        })
    }

    /// Returns whether `chunk` is just LF-terminated records, and so needs no conversion.
    pub fn is_plain(&self, offset: u64, chunk: &[u8]) -> bool {
        let has_bom = offset == 0 && chunk.starts_with(BOM);
        *self == Delimiter::Line
            && !has_bom
            && chunk.ends_with(b"\n")
            && chunk.find_byte(b'\r').is_none()
    }
}

/// The input of one map task. It holds the lines whose start offset is greater than `range.start`
/// and at most `range.end`, plus the file's first line if the range starts at 0.
#[derive(Clone)]
pub struct FileSplit {
    pub path: PathBuf,
    pub file: Arc<Snapshot>,
    pub range: Range<u64>,
    pub codec: Option<Codec>,
}

impl Display for FileSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, bytes {} to {}", show::path(&self.path), self.range.start, self.range.end)
    }
}

impl FileSplit {
    /// Calls `visit` with each chunk of the split's complete records, and the chunk's file offset.
    pub fn for_each_chunk(
        &self,
        delimiter: &Delimiter,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let cannot_read = || format!("cannot read {}", show::path(&self.path));
        let file = self.file.open().context(cannot_read)?.reader_at(self.range.start);
        let (mut source, last_start): (Box<dyn Read>, _) =
            match self.codec.filter(|_| self.range.end > 0) {
                Some(codec) => (codec.decoder(file).context(cannot_read)?, u64::MAX),
                None => (Box::new(file), self.range.end),
            };
        let mut buffer = Vec::new();
        let mut offset = self.range.start;
        let mut drops_first = self.range.start > 0;
        while offset <= last_start {
            // A long record is rescanned after each read, so the read size grows with it, up to
            // `MAX_RECORD`.
            let growth = buffer.len().min(MAX_RECORD.saturating_sub(buffer.len())) as u64;
            let wanted = CHUNK.min((last_start - offset).saturating_add(4096)).max(growth);
            buffer.reserve_exact(wanted as usize);
            let has_ended =
                source.by_ref().take(wanted).read_to_end(&mut buffer).context(cannot_read)? == 0;
            let mut whole =
                if has_ended { buffer.len() } else { delimiter.last_end(&buffer).unwrap_or(0) };
            if buffer.len() - whole > MAX_RECORD {
                fail!(
                    "{}: a line is longer than the limit of {} MiB",
                    show::path(&self.path),
                    MAX_RECORD >> 20
                );
            }
            let start_after = |last: u64| {
                let mut starts =
                    delimiter.records(offset, &buffer[..whole]).map(|(start, _)| start);
                starts.find(|&start| start > last).map_or(whole, |start| (start - offset) as usize)
            };
            let first =
                if whole > 0 && std::mem::take(&mut drops_first) { start_after(offset) } else { 0 };
            if offset + whole as u64 > last_start {
                whole = start_after(last_start);
            }
            if first < whole {
                visit(offset + first as u64, &buffer[first..whole])?;
            }
            if has_ended {
                break;
            }
            offset += whole as u64;
            buffer.drain(..whole);
        }
        Ok(())
    }
}
