//! Deals lines into parts, on all threads.

use bstr::ByteSlice;
use mrtools_io::{Resources, Sink, threads};
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use crate::Partitioner;

/// What each thread deals at a time. A part's file is opened for each write, so this is not little.
const THREAD_BYTES: usize = 4 << 20;

/// Appends to the part with this number.
pub type WritePart<'a> = &'a (dyn Fn(usize, &[u8]) -> Result<()> + Sync);

/// Gives each part the header, and then those of the lines that `produce` writes which belong to
/// it. A line may be cut after its key. Also returns how many bytes of lines each part got.
pub fn distribute<T>(
    partitioner: Partitioner,
    header: &[u8],
    write: WritePart<'_>,
    resources: &Resources,
    produce: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<(T, Vec<u64>)> {
    (0..partitioner.count).try_for_each(|part| write(part, header))?;
    let most = (THREAD_BYTES * resources.threads).min(resources.budget / 16);
    let part_writer = Mutex::new(PartWriter {
        partitioner,
        write,
        resources,
        waiting: Text::default(),
        unfinished: None,
        part_buffers: Vec::from_iter((0..resources.threads).map(|_| PartBuffer::default())),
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

struct PartWriter<'a> {
    partitioner: Partitioner,
    write: WritePart<'a>,
    resources: &'a Resources,
    waiting: Text,
    /// The part of a line whose start has been dealt.
    unfinished: Option<usize>,
    part_buffers: Vec<PartBuffer>,
    sizes: Vec<u64>,
}

/// One thread's lines, in the order of their parts.
#[derive(Default)]
#[repr(align(128))]
struct PartBuffer {
    /// Each line's part and length, in the order of the input.
    lines: Vec<(u32, u32)>,
    distributed: Vec<u8>,
    /// Where each part ends.
    ends: Vec<usize>,
}

impl PartWriter<'_> {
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
        let mut workers = vec![Vec::new(); self.resources.threads];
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
