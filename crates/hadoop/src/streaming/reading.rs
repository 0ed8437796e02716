//! A split's records, as Hadoop's LineRecordReader finds them. Our own reader has other rules for
//! CRs, BOMs, archives and the edges of a split.

use std::io::Read;

use bstr::ByteSlice;
use mrtools_io::MAX_MAX_LINE;
use mrtools_record::{Context, Result, fail, show};

use super::inputs::FileSplit;

const CHUNK: u64 = 128 << 10;
const MAX_RECORD: usize = MAX_MAX_LINE / 2;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// What ends a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delimiter {
    /// LF, CRLF or a lone CR.
    Line,
    Text(Vec<u8>),
}

impl Delimiter {
    /// The length of the first record, without and with its end.
    #[inline]
    fn first(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        match self {
            Delimiter::Line => memchr::memchr2(b'\r', b'\n', bytes)
                .map(|end| (end, end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))),
            Delimiter::Text(text) => bytes.find(text).map(|end| (end, end + text.len())),
        }
    }

    /// Where the last record ends that is sure to be whole.
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Delimiter::Line => {
                memchr::memrchr2(b'\r', b'\n', bytes.strip_suffix(b"\r").unwrap_or(bytes))
                    .map(|end| end + 1)
            }
            Delimiter::Text(text) => bytes.find_iter(text).last().map(|end| end + text.len()),
        }
    }

    /// The records of a chunk that is at `offset` in its file, each with its own offset.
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

    /// Whether a chunk is its records with an LF after each.
    pub fn is_plain(&self, offset: u64, chunk: &[u8]) -> bool {
        let has_bom = offset == 0 && chunk.starts_with(BOM);
        *self == Delimiter::Line
            && !has_bom
            && chunk.ends_with(b"\n")
            && chunk.find_byte(b'\r').is_none()
    }
}

impl FileSplit {
    /// Visits its records in chunks of whole ones, each with its offset in the file.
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
            // A long record is searched anew after each read, so the reads grow with it, to the limit.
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
