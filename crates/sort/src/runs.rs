//! Sorted runs on disk. A run is a series of pages; a page is its length and some whole records.

use std::ops::Range;

use mrtools_io::{OrderedOutput, OutputBuffer, Resources, SpillFile};
use mrtools_record::Result;

use crate::{Consumer, Record};

/// Size of a page's header, which holds the length of its records.
pub const PAGE_HEADER: usize = 8;

/// Sorted runs in one spill file, in input order.
pub struct Runs {
    pub file: SpillFile,
    /// The byte range of each run in the file.
    pub extents: Vec<Range<u64>>,
    /// How many records have been written.
    pub records: u64,
}

/// Returns the size at which a page is closed. A merge holds one page of each run in memory.
pub fn page_size(resources: &Resources) -> usize {
    // Below 8 KiB, the extra read calls cost more than reading unneeded bytes does.
    let buffer = resources.budget.buffer_size();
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
        produce: impl FnOnce(&mut [PageWriter], &OrderedOutput<'_>) -> Result<()>,
    ) -> Result<()> {
        let start = self.file.end();
        let mut writers = vec![PageWriter::new(resources); threads];
        produce(&mut writers, &OrderedOutput::new(&self.file, resources))?;
        self.records += writers.iter().map(|writer| writer.records).sum::<u64>();
        self.extents.push(start..self.file.end());
        Ok(())
    }
}

/// A consumer that writes records as the pages of a run.
#[derive(Clone)]
#[repr(align(128))]
pub struct PageWriter {
    page_size: usize,
    /// Where the open page starts in the output buffer.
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
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        if record.len() > self.page_size {
            // Give a long record its own page, so that only one range of a merge has to read it.
            self.end_range(out)?;
        }
        let start = *self.page_start.get_or_insert_with(|| {
            out.text.extend(&[0; PAGE_HEADER]);
            out.text.len() - PAGE_HEADER
        });
        record.store(&mut out.text);
        self.records += 1;
        if out.text.len() - start >= self.page_size { self.end_range(out) } else { Ok(()) }
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        if let Some(start) = self.page_start.take() {
            let page = &mut (*out.text)[start..];
            let len = (page.len() - PAGE_HEADER) as u64;
            page[..PAGE_HEADER].copy_from_slice(&len.to_le_bytes());
        }
        out.flush_if_full()
    }
}
