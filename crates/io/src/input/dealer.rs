//! Decides which thread reads what.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Result, Text};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::file::Opened;
use super::place::Place;
use super::ranged::RangedFile;
use super::stream::Stream;
use super::{Input, Setting};
use crate::threads::Failure;

pub struct Dealer<'a> {
    setting: Arc<Setting<'a>>,
    streams_at_once: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
    bytes_dealt: AtomicU64,
}

struct State<'a> {
    unopened: &'a [Input],
    /// Open inputs that no thread is holding, in the order of the inputs.
    open: VecDeque<Source<'a>>,
    /// Threads that hold a stream or are opening an input.
    busy: usize,
    /// Threads with nothing to do.
    waiting: usize,
    /// Blocks that the holder of a stream has read for the waiting threads.
    ready: VecDeque<(Place<'a>, Text)>,
    spare: Vec<Text>,
    next_number: u64,
    /// The first input with a failure. Those before it are read on, so that the earliest failure
    /// is the one reported.
    failed_input: usize,
}

enum Source<'a> {
    /// The offset of a file's next block, and the file.
    Ranged(u64, RangedFile<'a>),
    Stream(Stream<'a>),
    Unopened(&'a Input),
}

impl<'a> Source<'a> {
    fn input(&self) -> &'a Input {
        match self {
            Source::Ranged(_, file) => file.input,
            Source::Stream(stream) => stream.input,
            Source::Unopened(input) => input,
        }
    }
}

impl<'a> State<'a> {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    fn put_back(&mut self, source: Source<'a>) {
        let at = self.open.partition_point(|other| other.input().index < source.input().index);
        self.open.insert(at, source);
    }

    fn next_source(&mut self, latest: usize, may_open: bool) -> Option<Source<'a>> {
        self.open.retain(|source| source.input().index < self.failed_input);
        // A thread stays with its input, so that a decoder's window stays in one core's cache.
        let own = self.open.iter().position(|source| source.input().index == latest);
        self.open.remove(own.unwrap_or(0)).or_else(|| {
            let (input, later) = self.unopened.split_first()?;
            (may_open && input.index < self.failed_input).then(|| {
                self.unopened = later;
                Source::Unopened(input)
            })
        })
    }
}

impl<'a> Dealer<'a> {
    pub fn new(inputs: &'a [Input], setting: Arc<Setting<'a>>, streams_at_once: usize) -> Self {
        let state = Mutex::new(State {
            unopened: inputs,
            open: VecDeque::new(),
            busy: 0,
            waiting: 0,
            ready: VecDeque::new(),
            spare: Vec::new(),
            next_number: 0,
            failed_input: usize::MAX,
        });
        Dealer { setting, streams_at_once, state, changed: Condvar::new(), bytes_dealt: 0.into() }
    }

    pub fn bytes_dealt(&self) -> u64 {
        self.bytes_dealt.load(Relaxed)
    }

    /// Whether everything has been dealt. Only meaningful while no thread is reading.
    pub fn has_ended(&self) -> bool {
        let state = self.state.lock();
        state.unopened.is_empty() && state.open.is_empty() && state.ready.is_empty()
    }

    /// Puts dealt blocks back, to be dealt again first.
    pub fn take_back(&self, blocks: Vec<(Place<'a>, Text)>) {
        let ready = &mut self.state.lock().ready;
        blocks.into_iter().rev().for_each(|block| ready.push_front(block));
    }

    pub fn fail_at(&self, input: usize) {
        let mut state = self.state.lock();
        state.failed_input = state.failed_input.min(input);
        self.changed.notify_all();
    }

    /// Fills `text` with the next block. `None` at the end, at a pause and after a failure.
    /// `latest` is the index of the input that this thread's last block came from.
    pub fn deal(
        &self,
        latest: usize,
        text: &mut Text,
        pause: &dyn Fn() -> bool,
    ) -> Result<Option<Place<'a>>, Failure> {
        let mut state = self.state.lock();
        let source = loop {
            if let Some((place, filled)) = state.ready.pop_front() {
                state.spare.push(mem::replace(text, filled));
                return Ok(Some(place));
            }
            let may_open = state.busy < self.streams_at_once;
            if !pause()
                && let Some(source) = state.next_source(latest, may_open)
            {
                break source;
            }
            if state.busy == 0 {
                return Ok(None);
            }
            state.waiting += 1;
            self.changed.wait(&mut state);
            state.waiting -= 1;
        };
        let input = source.input().index;
        let mut number = state.take_number();
        let place = self
            .read(state, source, &mut number, text, pause)
            .map_err(|error| ((input, number), error))?;
        self.bytes_dealt.fetch_add(text.len() as u64, Relaxed);
        Ok(Some(place))
    }

    fn read(
        &self,
        mut state: MutexGuard<'_, State<'a>>,
        mut source: Source<'a>,
        number: &mut u64,
        text: &mut Text,
        pause: &dyn Fn() -> bool,
    ) -> Result<Place<'a>> {
        let input = source.input();
        if let Source::Unopened(_) = source {
            source = self.holding(&mut state, input, || self.open(input))?;
        }
        match source {
            Source::Ranged(from, file) => {
                let next = from + self.setting.resources.block_size as u64;
                if next < file.range.end {
                    state.put_back(Source::Ranged(next, file.clone()));
                }
                self.changed.notify_all();
                drop(state);
                file.read(from, *number, text, &self.setting)
                    .inspect_err(|_| self.fail_at(input.index))
            }
            Source::Stream(mut stream) => loop {
                let place =
                    self.holding(&mut state, input, || stream.read(*number, text, &self.setting))?;
                self.changed.notify_all();
                if stream.is_done() {
                    return Ok(place);
                }
                if state.waiting <= state.ready.len()
                    || state.failed_input <= input.index
                    || pause()
                {
                    state.put_back(Source::Stream(stream));
                    return Ok(place);
                }
                // Another thread is idle, so reading is what limits us. That thread gets the block,
                // and the decoder goes on here, without a pause and with its tables in the cache.
                let empty = state.spare.pop().unwrap_or_default();
                state.ready.push_back((place, mem::replace(text, empty)));
                *number = state.take_number();
            },
            Source::Unopened(_) => unreachable!("it was opened above"),
        }
    }

    /// Does slow work on an input without the lock, while other threads know to wait for it.
    fn holding<T>(
        &self,
        state: &mut MutexGuard<'_, State<'a>>,
        input: &Input,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        state.busy += 1;
        let result = MutexGuard::unlocked(state, work);
        state.busy -= 1;
        if result.is_err() {
            state.failed_input = state.failed_input.min(input.index);
            self.changed.notify_all();
        }
        result
    }

    fn open(&self, input: &'a Input) -> Result<Source<'a>> {
        let opened = input.open()?;
        if let Opened::File(file) = &opened
            && let Some(file) = RangedFile::new(input, file, &self.setting)?
        {
            return Ok(Source::Ranged(file.range.start, file));
        }
        Stream::new(input, opened, Arc::clone(&self.setting)).map(Source::Stream)
    }
}
