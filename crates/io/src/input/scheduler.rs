//! Assigns blocks of input to the reading threads.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Result, Text};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::context::ReadContext;
use super::file::{Input, Opened};
use super::position::BlockPosition;
use super::ranged::RangedFile;
use super::stream::Stream;

use crate::threads::Failure;

/// Opens the inputs in order, numbers their blocks and gives each thread its next one.
pub struct BlockScheduler<'a> {
    context: Arc<ReadContext<'a>>,
    /// No further input is opened while this many threads are reading a stream or opening one.
    streams_at_once: usize,
    state: Mutex<SchedulerState<'a>>,
    changed: Condvar,
    bytes_scheduled: AtomicU64,
}

/// The scheduler's state, guarded by its mutex.
struct SchedulerState<'a> {
    unopened: &'a [Input],
    /// Open inputs that no thread is holding, in the order of the inputs.
    open: VecDeque<OpenInput<'a>>,
    /// The number of threads that are reading a stream or opening an input.
    busy: usize,
    /// The number of threads that are waiting for a block.
    waiting: usize,
    /// Blocks already read: by a stream's reader for the waiting threads, or returned by
    /// `take_back`.
    ready: VecDeque<(BlockPosition<'a>, Text)>,
    /// Buffers for reuse.
    spare: Vec<Text>,
    next_number: u64,
    /// The index of the first input that failed, or `usize::MAX`. Earlier inputs are still read, so
    /// that the earliest failure is the one reported.
    failed_input: usize,
}

/// An input that blocks can be read from, or that a thread is about to open.
enum OpenInput<'a> {
    /// The offset of a file's next block, and the file.
    Ranged(u64, RangedFile<'a>),
    Stream(Stream<'a>),
    Unopened(&'a Input),
}

impl<'a> OpenInput<'a> {
    fn input(&self) -> &'a Input {
        match self {
            OpenInput::Ranged(_, file) => file.input,
            OpenInput::Stream(stream) => stream.input(),
            OpenInput::Unopened(input) => input,
        }
    }
}

impl<'a> SchedulerState<'a> {
    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    fn put_back(&mut self, source: OpenInput<'a>) {
        let at = self.open.partition_point(|other| other.input().index < source.input().index);
        self.open.insert(at, source);
    }

    /// Takes an input to read: `latest` if it is free, else the first free one, else a new one if
    /// `may_open`.
    fn next_source(&mut self, latest: usize, may_open: bool) -> Option<OpenInput<'a>> {
        self.open.retain(|source| source.input().index < self.failed_input);
        // A thread stays with its input, so that a decoder's window stays in one core's cache.
        let own = self.open.iter().position(|source| source.input().index == latest);
        self.open.remove(own.unwrap_or(0)).or_else(|| {
            let (input, later) = self.unopened.split_first()?;
            (may_open && input.index < self.failed_input).then(|| {
                self.unopened = later;
                OpenInput::Unopened(input)
            })
        })
    }
}

impl<'a> BlockScheduler<'a> {
    pub fn new(inputs: &'a [Input], context: Arc<ReadContext<'a>>, streams_at_once: usize) -> Self {
        let state = Mutex::new(SchedulerState {
            unopened: inputs,
            open: VecDeque::new(),
            busy: 0,
            waiting: 0,
            ready: VecDeque::new(),
            spare: Vec::new(),
            next_number: 0,
            failed_input: usize::MAX,
        });
        BlockScheduler {
            context,
            streams_at_once,
            state,
            changed: Condvar::new(),
            bytes_scheduled: 0.into(),
        }
    }

    pub fn bytes_scheduled(&self) -> u64 {
        self.bytes_scheduled.load(Relaxed)
    }

    /// Whether every block has been handed out. Only meaningful while no thread is reading.
    pub fn has_ended(&self) -> bool {
        let state = self.state.lock();
        state.unopened.is_empty() && state.open.is_empty() && state.ready.is_empty()
    }

    /// Returns blocks to the front of the queue, so that `next_block` yields them again.
    pub fn take_back(&self, blocks: Vec<(BlockPosition<'a>, Text)>) {
        let ready = &mut self.state.lock().ready;
        blocks.into_iter().rev().for_each(|block| ready.push_front(block));
    }

    /// Records a failure in the input with this index, so that it and later inputs are read no
    /// further.
    pub fn fail_at(&self, input: usize) {
        let mut state = self.state.lock();
        state.failed_input = state.failed_input.min(input);
        self.changed.notify_all();
    }

    /// Reads the next block into `text`. Returns `None` at the end, at a pause and after a failure.
    /// `latest` is the index of the input that this thread's last block came from.
    pub fn next_block(
        &self,
        latest: usize,
        text: &mut Text,
        pause: &dyn Fn() -> bool,
    ) -> Result<Option<BlockPosition<'a>>, Failure> {
        let mut state = self.state.lock();
        let source = loop {
            if let Some((position, filled)) = state.ready.pop_front() {
                state.spare.push(mem::replace(text, filled));
                return Ok(Some(position));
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
        let position = self
            .read(state, source, &mut number, text, pause)
            .map_err(|error| ((input, number), error))?;
        self.bytes_scheduled.fetch_add(text.len() as u64, Relaxed);
        Ok(Some(position))
    }

    fn read(
        &self,
        mut state: MutexGuard<'_, SchedulerState<'a>>,
        mut source: OpenInput<'a>,
        number: &mut u64,
        text: &mut Text,
        pause: &dyn Fn() -> bool,
    ) -> Result<BlockPosition<'a>> {
        let input = source.input();
        if let OpenInput::Unopened(_) = source {
            source = self.holding(&mut state, input, || self.open(input))?;
        }
        match source {
            OpenInput::Ranged(from, file) => {
                let next = from + self.context.resources.budget.block_size as u64;
                if next < file.range.end {
                    state.put_back(OpenInput::Ranged(next, file.clone()));
                }
                self.changed.notify_all();
                drop(state);
                file.read(from, *number, text, &self.context)
                    .inspect_err(|_| self.fail_at(input.index))
            }
            OpenInput::Stream(mut stream) => loop {
                let position =
                    self.holding(&mut state, input, || stream.read(*number, text, &self.context))?;
                self.changed.notify_all();
                if stream.is_done() {
                    return Ok(position);
                }
                if state.waiting <= state.ready.len()
                    || state.failed_input <= input.index
                    || pause()
                {
                    state.put_back(OpenInput::Stream(stream));
                    return Ok(position);
                }
                // Another thread is idle, so reading is the bottleneck. Give that thread the block
                // and keep decoding here, where the decoder's tables are in the cache.
                let empty = state.spare.pop().unwrap_or_default();
                state.ready.push_back((position, mem::replace(text, empty)));
                *number = state.take_number();
            },
            OpenInput::Unopened(_) => unreachable!("it was opened above"),
        }
    }

    /// Runs `work` with the lock released, counting this thread as busy so that others wait for it.
    fn holding<T>(
        &self,
        state: &mut MutexGuard<'_, SchedulerState<'a>>,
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

    fn open(&self, input: &'a Input) -> Result<OpenInput<'a>> {
        let opened = input.open()?;
        if let Opened::File(file) = &opened
            && let Some(file) = RangedFile::new(input, file, &self.context)?
        {
            return Ok(OpenInput::Ranged(file.range.start, file));
        }
        Stream::new(input, opened, Arc::clone(&self.context)).map(OpenInput::Stream)
    }
}
