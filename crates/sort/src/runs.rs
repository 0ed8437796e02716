//! Sorted runs on disk. A run is a series of pages; a page is its length and some whole records.

use std::ops::Range;

use mrtools_io::{Ordered, Part, Resources, SpillFile};
use mrtools_record::Result;

use crate::{Consumer, Record};

/// The bytes that hold a page's length.
pub const PAGE_HEADER: usize = 8;

/// Runs in the order of the input, all in one file.
pub struct Runs {
    pub file: SpillFile,
    pub extents: Vec<Range<u64>>,
    /// How many records have been written.
    pub records: u64,
}

/// The size at which a page is closed. A merge holds a page of each run.
pub fn page_size(resources: &Resources) -> usize {
    // Under 8 KiB, the calls to read pages cost more than reading too much does.
    let buffer = resources.buffer_size();
    (buffer / 128).max((buffer / 32).min(8 << 10))
}

impl Runs {
    pub fn new(resources: &Resources) -> Result<Runs> {
        Ok(Runs { file: SpillFile::new(resources)?, extents: Vec::new(), records: 0 })
    }

    /// Adds the run that `produce` passes to the writers.
    pub fn add(
        &mut self,
        threads: usize,
        resources: &Resources,
        produce: impl FnOnce(&mut [PageWriter], &Ordered<'_>) -> Result<()>,
    ) -> Result<()> {
        let start = self.file.end();
        let mut writers = vec![PageWriter::new(resources); threads];
        produce(&mut writers, &Ordered::new(&self.file, resources))?;
        self.records += writers.iter().map(|writer| writer.records).sum::<u64>();
        self.extents.push(start..self.file.end());
        Ok(())
    }
}

/// Writes records in the form of a run.
#[derive(Clone)]
#[repr(align(128))]
pub struct PageWriter {
    page_size: usize,
    /// Where the open page starts in the part's text.
    page_start: Option<usize>,
    records: u64,
}

impl PageWriter {
    /// A writer with no page open.
    pub fn new(resources: &Resources) -> PageWriter {
        PageWriter { page_size: page_size(resources), page_start: None, records: 0 }
    }
}

impl Consumer for PageWriter {
    #[inline]
    fn take(&mut self, record: Record<'_>, part: &mut Part<'_>) -> Result<()> {
        if record.len() > self.page_size {
            // Alone on its page, a long record is read by just one range of a merge.
            self.end_range(part)?;
        }
        let start = *self.page_start.get_or_insert_with(|| {
            part.text.extend(&[0; PAGE_HEADER]);
            part.text.len() - PAGE_HEADER
        });
        record.store(&mut part.text);
        self.records += 1;
        if part.text.len() - start >= self.page_size { self.end_range(part) } else { Ok(()) }
    }

    fn end_range(&mut self, part: &mut Part<'_>) -> Result<()> {
        if let Some(start) = self.page_start.take() {
            let page = &mut (*part.text)[start..];
            let len = (page.len() - PAGE_HEADER) as u64;
            page[..PAGE_HEADER].copy_from_slice(&len.to_le_bytes());
        }
        part.flush_if_full()
    }
}
