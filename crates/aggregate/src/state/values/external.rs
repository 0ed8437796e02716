//! External sort of numbers that do not fit in memory. This is the only use of the `extsort` crate,
//! and it works around these problems in it:
//!
//! - It yields nothing if its last segment was exactly full, so an item with a count of 0 is added
//!   in that case.
//! - It does not detect a truncated segment, so the items that come out are counted.
//! - It keeps every segment open, so each sort is limited to a few segments. Each sort's output
//!   becomes a run in one unnamed file, and the runs are merged at the end.

use std::cmp::Ordering;
use std::io::{self, BufReader, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use extsort::{ExternalSorter, PushExternalSorter, Sortable};
use itertools::Itertools;
use mrtools_io::{Resources, Sink, SpillDirectory, SpillFile};
use mrtools_record::number::{Decimal, ShortDecimal};
use mrtools_record::{Context, Error, Result, fail};

/// A number and how often it occurs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weighted(pub Decimal, pub u64);

/// The most segments in one `extsort` sort. It scans every segment for each item, so fewer are
/// faster.
const MAX_SEGMENTS: usize = 8;

/// A reserved scale: the number follows as text, and the units field holds the text's length.
const AS_TEXT: u8 = u8::MAX;

impl Sortable for Weighted {
    fn encode<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        let text = if self.0.short().is_some() { String::new() } else { self.0.to_string() };
        let (units, scale) = self
            .0
            .short()
            .map_or((text.len() as i64, AS_TEXT), |short| (short.units, short.scale as u8));
        let mut fixed = [scale; 17];
        fixed[..8].copy_from_slice(&units.to_le_bytes());
        fixed[8..16].copy_from_slice(&self.1.to_le_bytes());
        writer.write_all(&fixed)?;
        writer.write_all(text.as_bytes())
    }

    fn decode<R: Read>(reader: &mut R) -> io::Result<Weighted> {
        let mut fixed = [0; 17];
        reader.read_exact(&mut fixed)?;
        let units = mrtools_record::load_u64(&fixed, 0);
        let count = mrtools_record::load_u64(&fixed, 8);
        if fixed[16] != AS_TEXT {
            return Ok(Weighted(
                ShortDecimal { units: units as i64, scale: fixed[16].into() }.into(),
                count,
            ));
        }
        let mut text = vec![0; units as usize];
        reader.read_exact(&mut text)?;
        Ok(Weighted(
            Decimal::parse_own(&text).map_err(|why| io::Error::other(why.to_string()))?,
            count,
        ))
    }
}

/// One `extsort` sort, which produces one run.
type SegmentSorter = PushExternalSorter<Weighted, fn(&Weighted, &Weighted) -> Ordering>;

/// An external sorter of [`Weighted`] numbers.
pub struct ExternalValues<'a> {
    resources: &'a Resources,
    memory: usize,
    directory: SpillDirectory,
    call: Option<SegmentSorter>,
    /// The number of items pushed to the current sort.
    pushed: usize,
    /// The memory of the pushed items that it has not yet written to a segment.
    held_bytes: usize,
    file: SpillFile,
    /// Each run's byte range in `file` and its number of items.
    runs: Vec<(Range<u64>, usize)>,
}

impl<'a> ExternalValues<'a> {
    pub fn new(resources: &'a Resources, memory: usize) -> Result<ExternalValues<'a>> {
        let directory = SpillDirectory::new(resources)?;
        let file = SpillFile::new(resources)?;
        Ok(ExternalValues {
            resources,
            memory,
            directory,
            call: None,
            pushed: 0,
            held_bytes: 0,
            file,
            runs: Vec::new(),
        })
    }

    fn segment_len(&self) -> usize {
        (self.memory / size_of::<Weighted>()).max(4)
    }

    pub fn push(&mut self, value: Weighted) -> Result<()> {
        let segment_len = self.segment_len();
        let call = self.call.get_or_insert_with(|| {
            // `extsort` writes a segment when it holds one item more than its "segment size".
            let sorter = ExternalSorter::new().with_segment_size(segment_len - 1);
            sorter.with_sort_dir(self.directory.path().to_owned()).pushed_by(Weighted::cmp)
        });
        self.held_bytes += value.0.footprint();
        call.push(value).context(|| self.directory.failure())?;
        self.pushed += 1;
        if self.pushed.is_multiple_of(segment_len) {
            self.held_bytes = 0;
        }
        // The directory's lock and the file of runs take two descriptors.
        let segments = (self.resources.budget.thread_descriptors() - 2).min(MAX_SEGMENTS);
        if self.pushed + 1 == segments * segment_len || self.held_bytes > self.memory.max(1024) {
            self.finish_call()?;
        }
        Ok(())
    }

    /// Finishes the current sort, if any, and appends its output to `file` as a run.
    fn finish_call(&mut self) -> Result<()> {
        let Some(mut call) = self.call.take() else { return Ok(()) };
        let failure = || self.directory.failure();
        let mut expected = std::mem::take(&mut self.pushed);
        if expected.is_multiple_of(self.segment_len()) {
            call.push(Weighted(Decimal::ZERO, 0)).context(failure)?;
            expected += 1;
        }
        let start = self.file.end();
        let mut count = 0;
        let mut buffer = Vec::new();
        for value in call.done().context(failure)? {
            value.and_then(|value| value.encode(&mut buffer)).context(failure)?;
            count += 1;
            if buffer.len() >= 64 << 10 {
                self.file.write(&buffer)?;
                buffer.clear();
            }
        }
        if count != expected {
            fail!("spilled data was damaged: {expected} values were written and {count} read back");
        }
        self.file.write(&buffer)?;
        self.runs.push((start..self.file.end(), count));
        self.held_bytes = 0;
        Ok(())
    }

    /// Merges the runs, and returns all the values in order.
    pub fn into_sorted(mut self) -> Result<impl Iterator<Item = Result<Weighted>> + use<>> {
        self.finish_call()?;
        let file = Arc::new(self.file);
        let buffer_size = (self.memory / self.runs.len().max(1)).clamp(256, 64 << 10);
        let read_run = move |(unread, count)| {
            let mut reader = BufReader::with_capacity(
                buffer_size,
                RunReader { file: Arc::clone(&file), unread },
            );
            (0..count).map(move |_| {
                Weighted::decode(&mut reader).context(|| "cannot read back spilled data")
            })
        };
        // An error sorts before any value, so it is returned at once and ends the merge.
        let is_before =
            |a: &Result<Weighted>, b: &Result<Weighted>| a.as_ref().ok() < b.as_ref().ok();
        let merged = self.runs.into_iter().map(read_run).kmerge_by(is_before);
        Ok(merged.filter_ok(|value| value.1 > 0))
    }
}

/// A reader of one run: a byte range of the spill file.
struct RunReader {
    file: Arc<SpillFile>,
    unread: Range<u64>,
}

impl Read for RunReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.unread.end - self.unread.start).min(buffer.len() as u64) as usize;
        self.file
            .read_at(&mut buffer[..count], self.unread.start)
            .map_err(io::Error::other::<Error>)?;
        self.unread.start += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use mrtools_io::ResourcePlan;

    use super::*;

    const SEGMENT: usize = 50;

    fn filled(resources: &Resources, count: usize) -> ExternalValues<'_> {
        let mut values = ExternalValues::new(resources, SEGMENT * size_of::<Weighted>()).unwrap();
        (0..count as u64).rev().for_each(|number| values.push(Weighted(number.into(), 1)).unwrap());
        values
    }

    #[test]
    fn no_count_of_values_is_lost() {
        let resources = Resources::new(ResourcePlan::default());
        for count in [
            0,
            1,
            SEGMENT - 1,
            SEGMENT,
            SEGMENT + 1,
            2 * SEGMENT,
            8 * SEGMENT - 1,
            8 * SEGMENT,
            9 * SEGMENT - 1,
            2000,
        ] {
            let sorted: Vec<_> =
                filled(&resources, count).into_sorted().unwrap().try_collect().unwrap();
            assert_eq!(
                sorted,
                (0..count as u64).map(|number| Weighted(number.into(), 1)).collect_vec()
            );
        }
    }

    #[test]
    fn a_truncated_segment_is_an_error() {
        let resources =
            Resources::new(ResourcePlan { threads: Some(1), ..ResourcePlan::default() });
        let values = filled(&resources, 2 * SEGMENT + 3);
        let segment =
            std::fs::File::options().write(true).open(values.directory.path().join("0")).unwrap();
        segment.set_len(17 * 10).unwrap();
        let error = values.into_sorted().err().unwrap();
        assert_eq!(
            error.to_string(),
            "spilled data was damaged: 103 values were written and 63 read back"
        );
    }
}
