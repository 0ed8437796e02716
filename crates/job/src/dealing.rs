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
pub fn deal<T>(
    partitioner: Partitioner,
    header: &[u8],
    write: WritePart<'_>,
    resources: &Resources,
    produce: impl FnOnce(&dyn Sink) -> Result<T>,
) -> Result<(T, Vec<u64>)> {
    (0..partitioner.count).try_for_each(|part| write(part, header))?;
    let most = (THREAD_BYTES * resources.threads).min(resources.budget / 16);
    let dealer = Mutex::new(Dealer {
        partitioner,
        write,
        resources,
        waiting: Text::default(),
        unfinished: None,
        hands: Vec::from_iter((0..resources.threads).map(|_| Hand::default())),
        sizes: vec![0; partitioner.count],
    });
    let produced = produce(&|lines: &[u8]| {
        let dealer = &mut *dealer.lock();
        dealer.waiting.extend(lines);
        if dealer.waiting.len() >= most { dealer.deal_waiting() } else { Ok(()) }
    })?;
    let mut dealer = dealer.into_inner();
    dealer.deal_waiting()?;
    Ok((produced, dealer.sizes))
}

struct Dealer<'a> {
    partitioner: Partitioner,
    write: WritePart<'a>,
    resources: &'a Resources,
    waiting: Text,
    /// The part of a line whose start has been dealt.
    unfinished: Option<usize>,
    hands: Vec<Hand>,
    sizes: Vec<u64>,
}

/// One thread's lines, in the order of their parts.
#[derive(Default)]
#[repr(align(128))]
struct Hand {
    /// Each line's part and length, in the order of the input.
    lines: Vec<(u32, u32)>,
    dealt: Vec<u8>,
    /// Where each part ends.
    ends: Vec<usize>,
}

impl Dealer<'_> {
    fn deal_waiting(&mut self) -> Result<()> {
        let (share, mut rest) = (self.waiting.len() / self.hands.len(), &*self.waiting);
        let mut hands = Vec::new();
        for hand in &mut self.hands {
            let end = rest.get(share..).and_then(|later| later.find_byte(b'\n'));
            let lines = rest.split_off(..end.map_or(rest.len(), |end| share + end + 1));
            let lines = lines.filter(|lines| !lines.is_empty());
            hands.extend(lines.map(|lines| (hand, lines, self.unfinished.take())));
        }
        threads::for_each(self.resources, &mut hands, |(hand, lines, first_part)| {
            hand.deal(lines, *first_part, self.partitioner);
            Ok(())
        })?;
        if let Some((hand, ..)) = hands.last().filter(|(_, lines, _)| !lines.ends_with(b"\n")) {
            self.unfinished = hand.lines.last().map(|&(part, _)| part as usize);
        }
        let mut workers = vec![Vec::new(); self.resources.threads];
        let sizes = self.sizes.iter_mut();
        threads::share(self.resources, &mut workers, sizes, |joined, part, size| {
            joined.clear();
            hands.iter().for_each(|(hand, ..)| joined.extend(hand.part(part as usize)));
            *size += joined.len() as u64;
            if joined.is_empty() { Ok(()) } else { (self.write)(part as usize, joined) }
        })?;
        self.waiting.clear();
        Ok(())
    }
}

impl Hand {
    fn deal(&mut self, lines: &[u8], mut first_part: Option<usize>, partitioner: Partitioner) {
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
        self.dealt.resize(lines.len(), 0);
        let mut rest = lines;
        for &(part, len) in &self.lines {
            let (end, line);
            (end, (line, rest)) = (&mut self.ends[part as usize], rest.split_at(len as usize));
            self.dealt[*end..][..line.len()].copy_from_slice(line);
            *end += line.len();
        }
    }

    fn part(&self, part: usize) -> &[u8] {
        &self.dealt[part.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[part]]
    }
}
