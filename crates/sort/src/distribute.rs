//! The in-memory sample sort: distributes the loaders' records into buckets, then sorts each
//! bucket.

use mrtools_io::{OrderedOutput, Pages, Resources, prefetch, threads};
use mrtools_record::{Padded, Result};

use crate::loader::Segment;
use crate::range::RangeSorter;
use crate::splitters::{SEARCH_BATCH, Splitters};
use crate::{Consumer, Loader, Record};

/// Each range has two buckets, and a bucket number must fit 16 bits.
const MAX_RANGES: usize = 1 << 15;

/// Prefetch distance, in records.
const LOOKAHEAD: usize = 24;

/// A contiguous part of the input, which one thread distributes into buckets.
struct Stripe<'a> {
    segments: &'a [Segment],
    /// Each record's chunk and offset, grouped by bucket, and in input order within a bucket.
    references: Option<Pages<u64>>,
    /// The end index of each bucket in `references`.
    ends: Vec<usize>,
}

/// Sorts the loaders' records and passes them to the consumers, in about `ranges` key ranges.
pub fn sort_loaded<C: Consumer>(
    loaders: &[&mut Loader],
    ranges: usize,
    consumers: &mut [C],
    output: &OrderedOutput<'_>,
    resources: &Resources,
) -> Result<()> {
    let mut chunks = Vec::<Padded<'_>>::new();
    let mut segments = Vec::new();
    let mut sample = Vec::new();
    for loader in loaders {
        let renumbered =
            |segment: &Segment| Segment { chunk: chunks.len() + segment.chunk, ..*segment };
        segments.extend(loader.segments.iter().map(renumbered));
        sample.extend(
            loader
                .samples
                .iter()
                .map(|&(chunk, at)| Record::read(Padded::of_buffer(&loader.chunks[chunk]), at).0),
        );
        chunks.extend(loader.chunks.iter().map(|chunk| Padded::of_buffer(chunk)));
    }
    segments.sort_by_key(|segment| segment.order);
    let splitters = Splitters::from_sample(sample, ranges.min(MAX_RANGES));

    let stripe_len = segments.len().div_ceil(ranges.clamp(1, 4 * resources.budget.threads)).max(1);
    let stripes = segments.chunks(stripe_len).map(|segments| Stripe {
        segments,
        references: None,
        ends: Vec::new(),
    });
    let mut stripes: Vec<Stripe<'_>> = stripes.collect();
    threads::for_each(resources, &mut stripes, |stripe| stripe.distribute(&chunks, &splitters))?;

    let buckets = Buckets { chunks: &chunks, stripes: &stripes };
    let mut workers: Vec<_> =
        consumers.iter_mut().map(|consumer| (consumer, RangeSorter::default())).collect();
    let tasks = (0..splitters.buckets()).step_by(2);
    output.expect(tasks.len() as u64);
    threads::share(resources, &mut workers, tasks, |(consumer, sorter), number, bucket| {
        output.write_chunk(number, |out| {
            buckets.for_each(bucket, |record| {
                sorter.push(record);
                Ok(())
            })?;
            sorter.drain(|record| consumer.take(record, out))?;
            if bucket + 1 < splitters.buckets() {
                buckets.for_each(bucket + 1, |record| consumer.take(record, out))?;
            }
            consumer.end_range(out)
        })
    })
}

impl Stripe<'_> {
    /// Finds each record's bucket, then fills `references` and `ends` by a counting sort.
    fn distribute(&mut self, chunks: &[Padded<'_>], splitters: &Splitters<'_>) -> Result<()> {
        let count = self.segments.iter().map(|segment| segment.count).sum();
        let mut notes = Pages::<u32>::zeroed(count)?;
        let mut records = [Record::new(Padded::EMPTY, 0); SEARCH_BATCH];
        let mut buckets = [0; SEARCH_BATCH];
        let mut unwritten = &mut *notes;
        for segment in self.segments {
            let chunk = chunks[segment.chunk];
            let mut at = segment.start;
            let notes = unwritten.split_off_mut(..segment.count).expect("each record has a note");
            for notes in notes.chunks_mut(SEARCH_BATCH) {
                for (record, note) in records.iter_mut().zip(&mut *notes) {
                    let start = at;
                    prefetch(chunk.with_padding(), at + 2048);
                    (*record, at) = Record::read(chunk, at);
                    // Save the size too, so that the second pass need not read the record again.
                    *note = (at - start).min(0xFFFF) as u32;
                }
                splitters.find(&records[..notes.len()], &mut buckets);
                notes
                    .iter_mut()
                    .zip(buckets)
                    .for_each(|(note, bucket)| *note |= (bucket as u32) << 16);
            }
        }
        // Count in a separate loop. On CPUs that do not speculate past stores, a store whose
        // address depends on one search would stall the loads of the next search.
        let mut next = vec![0; splitters.buckets()];
        notes.iter().for_each(|&note| next[note as usize >> 16] += 1);
        let mut start = 0;
        for slot in &mut next {
            start += std::mem::replace(slot, start);
        }

        let mut references = Pages::<u64>::zeroed(count)?;
        let slots = &mut *references;
        let mut unread = notes.iter();
        for segment in self.segments {
            let mut at = segment.start;
            for &note in unread.by_ref().take(segment.count) {
                let slot = &mut next[note as usize >> 16];
                slots[*slot] = (segment.chunk as u64) << 32 | at as u64;
                *slot += 1;
                at = match note & 0xFFFF {
                    0xFFFF => Record::read(chunks[segment.chunk], at).1,
                    size => at + size as usize,
                };
            }
        }
        self.references = Some(references);
        self.ends = next;
        Ok(())
    }

    fn bucket(&self, bucket: usize) -> &[u64] {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.references.as_deref().unwrap_or_default()[start..self.ends[bucket]]
    }
}

/// Reads buckets across all stripes.
struct Buckets<'a> {
    chunks: &'a [Padded<'a>],
    stripes: &'a [Stripe<'a>],
}

impl<'a> Buckets<'a> {
    /// Visits a bucket's records in input order, prefetching because they are scattered in memory.
    #[inline]
    fn for_each(
        &self,
        bucket: usize,
        mut visit: impl FnMut(Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let locate =
            |reference: u64| (self.chunks[(reference >> 32) as usize], reference as u32 as usize);
        let fetch = |&reference: &u64| {
            let (chunk, at) = locate(reference);
            prefetch(chunk.with_padding(), at);
            prefetch(chunk.with_padding(), at + 63);
        };
        for stripe in self.stripes {
            let references = stripe.bucket(bucket);
            references.iter().take(LOOKAHEAD).for_each(fetch);
            for (index, &reference) in references.iter().enumerate() {
                references.get(index + LOOKAHEAD).map(fetch);
                let (chunk, at) = locate(reference);
                let (record, end) = Record::read(chunk, at);
                prefetch(chunk.with_padding(), end);
                visit(record)?;
            }
        }
        Ok(())
    }
}
