//! Distributes lines among parts by the hash of their key, on all threads.

use bstr::ByteSlice;
use mrtools_io::{Resources, Sink, threads};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::Partitioner;

/// Bytes that each thread distributes per batch. It is large because each write reopens a part
/// file.
const THREAD_BYTES: usize = 4 << 20;

/// A callback that appends bytes to the part with the given number.
pub type WritePart<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// Writes `header` to every part, then routes each line that `produce` writes to its part. A write
/// may end mid-line, but only after the key.
///
/// Returns the result of `produce`, and each part's size in bytes without the header.
pub fn distribute<T>(
    partitioner: Partitioner,
    header: &[u8],
    write: WritePart<'_>,
    resources: &Resources,
    produce: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<(T, Vec<u64>)> {
    (0..partitioner.count).try_for_each(|part| write(part, header))?;
    let most = (THREAD_BYTES * resources.budget.threads).min(resources.budget.memory / 16);
    let part_writer = Mutex::new(PartWriter {
        partitioner,
        write,
        resources,
        waiting: Text::default(),
        unfinished: None,
        part_buffers: Vec::from_iter((0..resources.budget.threads).map(|_| PartBuffer::default())),
        sizes: vec![0; partitioner.count],
    });
    let produced = produce(&|lines: &[u8]| {
        let part_writer = &mut *part_writer.lock();
        part_writer.waiting.extend(lines);
        if part_writer.waiting.len() >= most { part_writer.distribute_waiting() } else { Ok(()) }
    })?;
    let mut part_writer = part_writer.into_inner();
    part_writer.distribute_waiting()?;
    Ok((produced, part_writer.sizes))
}

/// Buffers lines, and writes them to their parts in batches.
struct PartWriter<'a> {
    partitioner: Partitioner,
    write: WritePart<'a>,
    resources: &'a Resources,
    waiting: Text,
    /// The part of the last line, if the previous batch ended in the middle of it.
    unfinished: Option<usize>,
    part_buffers: Vec<PartBuffer>,
    sizes: Vec<u64>,
}

/// One thread's share of a batch, grouped by part.
#[derive(Default)]
#[repr(align(128))]
struct PartBuffer {
    /// Each line's part and length, in the order of the input.
    lines: Vec<(u32, u32)>,
    distributed: Vec<u8>,
    /// The end offset of each part in `distributed`.
    ends: Vec<usize>,
}

impl PartWriter<'_> {
    /// Groups the buffered lines by part and writes each part, both in parallel.
    fn distribute_waiting(&mut self) -> Result<()> {
        let share = self.waiting.len() / self.part_buffers.len();
        let mut rest = &*self.waiting;
        let mut part_buffers = Vec::new();
        for part_buffer in &mut self.part_buffers {
            let end = rest.get(share..).and_then(|later| later.find_byte(b'\n'));
            let lines = rest.split_off(..end.map_or(rest.len(), |end| share + end + 1));
            let lines = lines.filter(|lines| !lines.is_empty());
            part_buffers.extend(lines.map(|lines| (part_buffer, lines, self.unfinished.take())));
        }
        threads::for_each(
            self.resources,
            &mut part_buffers,
            |(part_buffer, lines, first_part)| {
                part_buffer.distribute(lines, *first_part, self.partitioner);
                Ok(())
            },
        )?;
        if let Some((part_buffer, ..)) =
            part_buffers.last().filter(|(_, lines, _)| !lines.ends_with(b"\n"))
        {
            self.unfinished = part_buffer.lines.last().map(|&(part, _)| part as usize);
        }
        let mut workers = vec![Vec::new(); self.resources.budget.threads];
        let sizes = self.sizes.iter_mut();
        threads::share(self.resources, &mut workers, sizes, |joined, part, size| {
            joined.clear();
            part_buffers
                .iter()
                .for_each(|(part_buffer, ..)| joined.extend(part_buffer.part(part as usize)));
            *size += joined.len() as u64;
            if joined.is_empty() { Ok(()) } else { (self.write)(part as usize, joined) }
        })?;
        self.waiting.clear();
        Ok(())
    }
}

impl PartBuffer {
    /// Groups `lines` by part with a counting sort. `first_part` is the part of the first line, if
    /// that continues a line from the previous batch.
    fn distribute(
        &mut self,
        lines: &[u8],
        mut first_part: Option<usize>,
        partitioner: Partitioner,
    ) {
        self.lines.clear();
        let ends = memchr::memchr_iter(b'\n', lines).map(|newline| newline + 1);
        let mut start = 0;
        for end in ends.chain((!lines.ends_with(b"\n")).then_some(lines.len())) {
            let line = &lines[std::mem::replace(&mut start, end)..end];
            let bare = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
            let part = first_part.take().unwrap_or_else(|| partitioner.of_line(bare));
            self.lines.push((part as u32, line.len() as u32));
        }
        self.ends.clear();
        self.ends.resize(partitioner.count, 0);
        self.lines.iter().for_each(|&(part, len)| self.ends[part as usize] += len as usize);
        let mut start = 0;
        self.ends.iter_mut().for_each(|size| start += std::mem::replace(size, start));
        self.distributed.resize(lines.len(), 0);
        let mut rest = lines;
        for &(part, len) in &self.lines {
            let (end, line);
            end = &mut self.ends[part as usize];
            (line, rest) = rest.split_at(len as usize);
            self.distributed[*end..][..line.len()].copy_from_slice(line);
            *end += line.len();
        }
    }

    fn part(&self, part: usize) -> &[u8] {
        &self.distributed
            [part.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[part]]
    }
}
