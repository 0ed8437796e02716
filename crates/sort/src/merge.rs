//! Merges sorted runs in parallel, one key range per thread.
//!
//! The ranges are found by walking the pages of all runs in the order of their first keys, so no
//! index has to be kept in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use mrtools_io::{OrderedOutput, OutputBuffer, Resources, threads};
use mrtools_record::{Result, Text};

use crate::record::MAX_HEADER;
use crate::runs::{PAGE_HEADER, Runs};
use crate::tournament::{RunCursor, common_prefix_len, merge_runs};
use crate::{Consumer, Record};

/// Maximum length of a range boundary. Keys that share a prefix this long are merged by one thread.
const BOUND_LEN: usize = 512;

/// Passes the records of some runs to the consumers in key order. Earlier runs win ties.
pub fn merge<C: Consumer>(
    runs: &Runs,
    extents: &[Range<u64>],
    consumers: &mut [C],
    output: &OrderedOutput<'_>,
    resources: &Resources,
) -> Result<()> {
    let mut planner = RangePlanner::new(runs, extents, resources.budget.buffer_size())?;
    output.expect(
        extents.iter().map(|extent| extent.end - extent.start).sum::<u64>() / planner.task_size + 1,
    );
    let tasks = std::iter::from_fn(|| planner.next_task().transpose());
    let mut workers: Vec<_> = consumers.iter_mut().map(|consumer| (consumer, Vec::new())).collect();
    threads::share(resources, &mut workers, tasks, |(consumer, pages), number, task| {
        output.write_chunk(number, |out| {
            task?.merge(runs, pages, *consumer, out)?;
            consumer.end_range(out)
        })
    })
}

/// The keys from `low` up to but not including `high`, and the pages of each run that hold them.
struct MergeTask {
    low: Vec<u8>,
    high: Option<Vec<u8>>,
    extents: Vec<Range<u64>>,
}

/// A run's first page that is not yet assigned to a task, ordered by its first key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NextPage {
    /// The page's first key, truncated to `BOUND_LEN`.
    bound: Vec<u8>,
    run: usize,
    end: u64,
    has_one_record: bool,
}

/// Splits a merge into [`MergeTask`]s of about `task_size` bytes each.
struct RangePlanner<'a> {
    runs: &'a Runs,
    /// The file offset at which each run ends.
    ends: Vec<u64>,
    /// For each run, the last page assigned to a task, if it may hold keys of the next range too.
    /// Otherwise an empty range at that page's end.
    latest: Vec<Range<u64>>,
    upcoming: BinaryHeap<Reverse<NextPage>>,
    task_size: u64,
    /// Buffer for reading the start of a page.
    head: Text,
}

impl<'a> RangePlanner<'a> {
    fn new(runs: &'a Runs, extents: &[Range<u64>], task_size: usize) -> Result<RangePlanner<'a>> {
        let mut planner = RangePlanner {
            runs,
            ends: extents.iter().map(|extent| extent.end).collect(),
            latest: extents.iter().map(|extent| extent.start..extent.start).collect(),
            upcoming: BinaryHeap::new(),
            task_size: task_size as u64,
            head: Text::default(),
        };
        (0..extents.len()).try_for_each(|run| planner.look_ahead(run))?;
        Ok(planner)
    }

    /// Reads the first key of a run's next page, if there is one, and queues that page.
    fn look_ahead(&mut self, run: usize) -> Result<()> {
        let start = self.latest[run].end;
        let len = (self.ends[run] - start).min((PAGE_HEADER + MAX_HEADER + BOUND_LEN) as u64);
        if len > 0 {
            self.runs.file.read_text(start, len as usize, &mut self.head)?;
            let end = start + PAGE_HEADER as u64 + self.head.padded().load_u64(0);
            let (first, first_end) = Record::read(self.head.padded(), PAGE_HEADER);
            let bound = first.key_prefix(BOUND_LEN).to_vec();
            let has_one_record = start + first_end as u64 == end;
            self.upcoming.push(Reverse(NextPage { bound, run, end, has_one_record }));
        }
        Ok(())
    }

    fn next_bound(&self) -> Option<&Vec<u8>> {
        self.upcoming.peek().map(|Reverse(page)| &page.bound)
    }

    /// Returns the task for the next key range, or `None` once all pages are assigned.
    fn next_task(&mut self) -> Result<Option<MergeTask>> {
        let Some(low) = self.next_bound().cloned() else { return Ok(None) };
        let mut extents = self.latest.clone();
        let mut size = 0;
        while let Some(Reverse(NextPage { bound, run, end, has_one_record })) = self.upcoming.pop()
        {
            size += end - self.latest[run].end;
            self.latest[run] = if has_one_record { end..end } else { self.latest[run].end..end };
            extents[run].end = end;
            self.look_ahead(run)?;
            if size >= self.task_size && self.next_bound() != Some(&bound) {
                break;
            }
        }
        Ok(Some(MergeTask { low, high: self.next_bound().cloned(), extents }))
    }
}

impl MergeTask {
    fn merge(
        &self,
        runs: &Runs,
        pages: &mut Vec<Text>,
        consumer: &mut impl Consumer,
        out: &mut OutputBuffer<'_>,
    ) -> Result<()> {
        let depth = self.high.as_ref().map_or(0, |high| common_prefix_len(&self.low, high));
        pages.resize_with(self.extents.len(), Text::default);
        let cursors = self.extents.iter().zip(pages).map(|(extent, page)| PageCursor {
            runs,
            task: self,
            page,
            at: 0,
            end: 0,
            unread: extent.clone(),
            next_len: None,
        });
        merge_runs(&mut Vec::from_iter(cursors), depth, consumer, out)
    }
}

/// Reads one run's records for a task, a page at a time.
struct PageCursor<'a> {
    runs: &'a Runs,
    task: &'a MergeTask,
    page: &'a mut Text,
    /// `at..end` is the part of the page with the task's remaining records.
    at: usize,
    end: usize,
    unread: Range<u64>,
    /// The length of the next page, which is read along with the page before it.
    next_len: Option<usize>,
}

impl RunCursor for PageCursor<'_> {
    #[inline(always)]
    fn has_record(&mut self) -> Result<bool> {
        while self.at == self.end {
            if self.unread.is_empty() {
                return Ok(false);
            }
            self.read_next_page()?;
        }
        Ok(true)
    }

    #[inline(always)]
    fn record(&self) -> Record<'_> {
        Record::read(self.page.padded(), self.at).0
    }

    #[inline(always)]
    fn take(&mut self) -> Record<'_> {
        let record;
        (record, self.at) = Record::read(self.page.padded(), self.at);
        record
    }
}

impl PageCursor<'_> {
    /// Reads the next page, and sets `at..end` to its records within the task's key range.
    #[cold]
    fn read_next_page(&mut self) -> Result<()> {
        let PageCursor { runs, task, .. } = *self;
        let is_first = self.next_len.is_none();
        if is_first {
            runs.file.read_text(self.unread.start, PAGE_HEADER, self.page)?;
        }
        let len = self.next_len.unwrap_or_else(|| self.page.padded().load_u64(0) as usize);
        let start = self.unread.start + PAGE_HEADER as u64;
        self.unread.start = start + len as u64;
        let is_last = self.unread.is_empty();
        runs.file.read_text(start, len + if is_last { 0 } else { PAGE_HEADER }, self.page)?;
        self.next_len = Some(self.page.padded().load_u64(len) as usize);

        // Only the first and the last page can hold keys of other ranges.
        self.at = if is_first { self.first_from(&task.low, 0, len) } else { 0 };
        self.end = match &task.high {
            Some(high) if is_last => self.first_from(high, self.at, len),
            _ => len,
        };
        Ok(())
    }

    /// Returns the offset of the first record in `at..end` whose key is at least `bound`, or `end`.
    fn first_from(&self, bound: &[u8], mut at: usize, end: usize) -> usize {
        while at < end {
            let (record, next) = Record::read(self.page.padded(), at);
            if *record.key() >= *bound {
                break;
            }
            at = next;
        }
        at
    }
}
