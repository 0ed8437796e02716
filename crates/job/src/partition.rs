//! Deals lines into part files by Hadoop's hash of their keys.

use mrtools_io::Sink;
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::Run;

/// Java's hash, which takes bytes as signed.
#[inline]
pub fn java_hash(seed: i32, bytes: &[u8]) -> i32 {
    bytes.iter().fold(seed, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()))
}

/// The partition to which Hadoop sends a hash.
#[inline]
pub fn partition_of(hash: i32, partitions: usize) -> usize {
    ((hash & i32::MAX) as u32 % partitions as u32) as usize
}

/// Finds the partition of a record.
#[derive(Clone, Copy, Debug)]
pub struct Partitioner {
    /// How many partitions there are.
    pub count: usize,
    fields: usize,
    seed: i32,
}

impl Partitioner {
    /// As Hadoop's `HashPartitioner`, or with a `prefix` of the key its `KeyFieldBasedPartitioner`.
    pub fn new(count: usize, key_fields: usize, prefix: Option<usize>) -> Partitioner {
        Partitioner { count, fields: prefix.unwrap_or(key_fields), seed: prefix.is_none().into() }
    }

    /// The fields of a line that decide its partition, and how many more a short line lacks.
    #[inline]
    pub fn deciding<'a>(&self, line: &'a [u8]) -> (&'a [u8], usize) {
        let Some(mut lacking) = self.fields.checked_sub(1) else { return (&[], 0) };
        for (at, &byte) in line.iter().enumerate() {
            if byte == b'\t' {
                let Some(left) = lacking.checked_sub(1) else { return (&line[..at], 0) };
                lacking = left;
            }
        }
        (line, lacking)
    }

    /// The partition of a line, which needs to be whole only up to the end of its key.
    #[inline]
    pub fn of_line(&self, line: &[u8]) -> usize {
        if self.count == 1 {
            return 0;
        }
        let (fields, lacking) = self.deciding(line);
        let hash =
            (0..lacking).fold(java_hash(self.seed, fields), |hash, _| java_hash(hash, b"\t"));
        partition_of(hash, self.count)
    }
}

/// Appends to the part with this number.
pub type WritePart<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// Gathers the lines of many parts, since a part's file is opened for each write.
pub struct Gatherer<'a> {
    pub texts: Vec<Text>,
    /// How many bytes each part has been sent.
    sizes: Vec<u64>,
    held: usize,
    most: usize,
    write: WritePart<'a>,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        run: &Run<'_, '_>,
        count: usize,
        header: &Text,
        write: WritePart<'a>,
    ) -> Gatherer<'a> {
        let most = run.resources.sort_share().min(32 << 20) / 2;
        Gatherer { texts: vec![header.clone(); count], sizes: vec![0; count], held: 0, most, write }
    }

    /// Is told that so many bytes have been added to the texts.
    pub fn added(&mut self, bytes: usize) -> Result<()> {
        self.held += bytes;
        if self.held > self.most { self.write_all(false) } else { Ok(()) }
    }

    /// Writes the rest, so that every part exists, and returns their sizes.
    pub fn finish(mut self) -> Result<Vec<u64>> {
        self.write_all(true).map(|()| self.sizes)
    }

    fn write_all(&mut self, even_empty: bool) -> Result<()> {
        self.held = 0;
        let mut texts =
            self.texts.iter_mut().enumerate().filter(|(_, text)| even_empty || !text.is_empty());
        texts.try_for_each(|(part, text)| {
            self.sizes[part] += text.len() as u64;
            (self.write)(part, &std::mem::take(text))
        })
    }
}

/// Deals the rows that `produce` writes into the run's part files. A row may be cut after its key.
pub fn deal_rows<T>(
    run: &Run<'_, '_>,
    partitioner: Partitioner,
    header: &Text,
    produce: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<T> {
    let write = |part, bytes: &[u8]| run.site.output.write_part(part, bytes);
    let state = Mutex::new((Gatherer::new(run, partitioner.count, header, &write), None));
    let produced = produce(&|rows: &[u8]| {
        let (gatherer, unfinished) = &mut *state.lock();
        for row in bstr::ByteSlice::lines_with_terminator(rows) {
            let part = unfinished.take().unwrap_or_else(|| partitioner.of_line(row));
            gatherer.texts[part].extend(row);
            *unfinished = (!row.ends_with(b"\n")).then_some(part);
        }
        gatherer.added(rows.len())
    })?;
    run.site.board.note_partitions(state.into_inner().0.finish()?.into_iter());
    Ok(produced)
}
