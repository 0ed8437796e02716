//! Input for all commands: splits the inputs into blocks of whole lines and gives them to threads.
//!
//! A large plain file is read by all threads at once, each with `pread` on a range of its own.
//! Anything else is a stream, which one thread reads at a time.

mod bad;
mod block;
mod copies;
mod file;
mod head;
mod held;
mod line_counts;
mod list;
mod lookahead;
mod position;
mod preamble;
mod ranged;
mod raw;
mod rotation;
mod scheduler;
mod snapshot;
mod splits;
mod stream;
mod walk;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::scan::{Lines, Separator};
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Dialect, Header, Result, Text};
use parking_lot::Mutex;

pub use bad::BadLines;
pub use block::Block;
pub use file::Input;
pub use head::is_encoded;
pub use line_counts::LineCounts;
pub use list::{list_inputs, names_input};
pub use preamble::Preamble;
pub use rotation::sort_oldest_first;
pub use snapshot::{OpenFile, Snapshot};
pub use splits::read_splits;
pub use walk::{Exclusions, is_hidden};

use crate::threads::{Failure, run_workers};
use crate::{OrderedOutput, Resources, Sink};
use bad::BadLineLog;
use scheduler::BlockScheduler;

/// How to treat the input's lines.
#[derive(Clone, Debug)]
pub struct ReadPlan {
    /// What to do with a line that cannot be used.
    pub bad: BadLines,
    /// The longest line allowed, in bytes.
    pub max_line: usize,

    /// How lines divide into columns. That matters for a header, and for where CSV records end.
    pub dialect: Dialect,
    /// How many lines to skip at the start of each input.
    pub skip_lines: usize,
    /// Whether a header follows them.
    pub has_header: bool,
    /// Whether to detect each CSV input's separator, overriding the dialect's.
    pub finds_separator: bool,
    /// Whether to note if each input's first line holds a tab.
    pub notes_first_tab: bool,
    /// Whether a stalled input yields empty blocks, so that a timed pause can take effect.
    pub ticks: bool,
    /// Whether we wrote the lines ourselves, so that BOM and compression detection are skipped.
    pub is_verbatim: bool,
    /// Whether the bytes count towards the run's progress.
    pub is_metered: bool,
}

impl ReadPlan {
    /// Whether an input's first lines must be read before any others can be.
    pub fn has_preamble(&self) -> bool {
        let is_csv = matches!(self.dialect, Dialect::Csv(_));
        self.skip_lines > 0 || self.has_header || self.notes_first_tab || is_csv
    }

    /// Returns the plan for reading an earlier step's output: tab-separated, with no preamble.
    pub fn for_records(&self) -> ReadPlan {
        ReadPlan {
            dialect: Dialect::Separated(Separator::TAB),
            skip_lines: 0,
            has_header: false,
            notes_first_tab: false,
            is_metered: false,
            ..self.clone()
        }
    }

    /// As [`ReadPlan::for_records`], for output written by a built-in step, not a user's program.
    pub fn for_own_records(&self) -> ReadPlan {
        ReadPlan { is_verbatim: true, max_line: MAX_MAX_LINE, ..self.for_records() }
    }
}

/// The upper limit for `max_line`. A block and the fields built from it must fit 32-bit offsets.
pub const MAX_MAX_LINE: usize = 512 << 20;

/// How far past `max_line` an unfinished line is read, since its BOM and CR do not count.
const LINE_MARGIN: usize = 4;

fn too_long(max_line: usize) -> String {
    format!("the line is longer than the limit of {max_line} bytes; --max-line raises it")
}

/// Whether a stage depends on the order of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Blocks are numbered in the order of the input.
    Kept,
    /// Any order will do, so several streams are read at once.
    Any,
}

/// The plan, resources and counters shared by the ranged and streaming readers.
struct ReadContext<'a> {
    resources: &'a Resources,
    plan: &'a ReadPlan,
    bytes_read: AtomicU64,
    /// The number of CSV records left out because a quoted field was still being written.
    unfinished_records: AtomicU64,
}

impl ReadContext<'_> {
    fn count_unfinished_record(&self) {
        self.unfinished_records.fetch_add(1, Relaxed);
    }

    fn count_read(&self, bytes: usize) {
        self.bytes_read.fetch_add(bytes as u64, Relaxed);
        if self.plan.is_metered {
            self.resources.meters.map.advance(bytes as u64);
        }
    }
}

/// Reads all the inputs of a run, once.
pub struct Reader<'a> {
    inputs: &'a [Input],
    context: Arc<ReadContext<'a>>,
    scheduler: BlockScheduler<'a>,
    bad_lines: BadLineLog,
    bad_file: Option<OrderedOutput<'a>>,
    counts: Mutex<LineCounts>,
    /// The threads' buffers, kept for reuse during a pause.
    idle: Mutex<Vec<(Text, Lines)>>,
}

impl<'a> Reader<'a> {
    /// A reader of `inputs` that copies the bad lines it skips to `bad_file`.
    pub fn new(
        inputs: &'a [Input],
        plan: &'a ReadPlan,
        order: Order,
        bad_file: Option<&'a dyn Sink>,
        resources: &'a Resources,
    ) -> Reader<'a> {
        let context = Arc::new(ReadContext {
            resources,
            plan,
            bytes_read: 0.into(),
            unfinished_records: 0.into(),
        });
        let keeps_order = order == Order::Kept || bad_file.is_some();
        let streams_at_once = if keeps_order { 1 } else { resources.budget.threads };
        Reader {
            inputs,
            scheduler: BlockScheduler::new(inputs, context.clone(), streams_at_once),
            context,
            bad_lines: BadLineLog::new(plan.bad),
            bad_file: bad_file.map(|sink| OrderedOutput::new(sink, resources)),
            counts: Mutex::default(),
            idle: Mutex::default(),
        }
    }

    /// Returns the first line that is neither empty nor a header, without consuming it.
    pub fn peek_line(&self) -> Result<Option<Vec<u8>>> {
        /// Limits the memory used on an input of only blank lines.
        const MOST_BYTES: usize = 4 << 20;
        let mut blocks = Vec::new();
        let mut bytes = 0;
        let mut first = None;
        let mut text = Text::default();
        let mut lines = Lines::default();
        while first.is_none() && bytes < MOST_BYTES {
            let Some(position) =
                self.scheduler.next_block(0, &mut text, &|| false).map_err(|(_, error)| error)?
            else {
                break;
            };
            // Finding the lines overwrites some bytes, so the block that is kept is a copy.
            let kept = Text::from(&*text);
            position.index(&mut text, &mut lines);
            position.drop_headers(&mut text, &mut lines)?;
            first =
                lines.spans.iter().find(|line| !line.is_empty()).map(|&line| text[line].to_vec());
            bytes += text.len();
            blocks.push((position, kept));
        }
        self.scheduler.take_back(blocks);
        Ok(first)
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> &'a [Input] {
        self.inputs
    }

    /// The plan that it reads with.
    pub fn plan(&self) -> &'a ReadPlan {
        self.context.plan
    }

    /// The resources that it reads with.
    pub fn resources(&self) -> &'a Resources {
        self.context.resources
    }

    /// The header of the first input that has one.
    pub fn first_header(&self) -> Result<Option<&'a Header>> {
        let found = || self.inputs.iter().find_map(Input::header);
        if self.context.plan.has_header && found().is_none() {
            self.peek_line()?;
        }
        Ok(found())
    }

    /// How many bytes have been read, before any decoding.
    pub fn bytes_read(&self) -> u64 {
        self.context.bytes_read.load(Relaxed)
    }

    /// Gives every block to one of the workers.
    pub fn read_all<W: Send>(
        &self,
        workers: &mut [W],
        work: impl Fn(&mut W, &mut Block<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.read_until(workers, || false, work).map(drop)
    }

    /// As [`Reader::read_all`], but starts no new block once `pause` returns true. Returns whether
    /// the input has ended; if not, the next call resumes from here.
    pub fn read_until<W: Send>(
        &self,
        workers: &mut [W],
        pause: impl Fn() -> bool + Sync,
        work: impl Fn(&mut W, &mut Block<'_>) -> Result<()> + Sync,
    ) -> Result<bool> {
        let resources = self.context.resources;

        let is_large =
            || self.scheduler.bytes_scheduled() >= resources.budget.single_thread_bytes as u64;
        if !is_large() {
            let pause = || is_large() || pause();
            run_workers(resources, &mut workers[..1], |first| self.serve(first, &pause, &work))?;
        }
        if !self.scheduler.has_ended() {
            run_workers(resources, workers, |worker| self.serve(worker, &pause, &work))?;
        }
        let has_ended = self.scheduler.has_ended();
        if has_ended {
            self.idle.lock().clear();
        }
        Ok(has_ended)
    }

    /// One thread's loop: passes blocks to `work` until the input ends, pauses or fails.
    fn serve<W>(
        &self,
        worker: &mut W,
        pause: &dyn Fn() -> bool,
        work: &dyn Fn(&mut W, &mut Block<'_>) -> Result<()>,
    ) -> Result<(), Failure> {
        let (mut text, mut lines) = self.idle.lock().pop().unwrap_or_default();
        let mut latest = 0;
        while let Some(position) = self.scheduler.next_block(latest, &mut text, pause)? {
            latest = position.input.index;
            let order = (position.input.index, position.number);
            let mut counts = LineCounts::default();
            let plan = self.context.plan;
            let block =
                Block::new(position, &mut text, &mut lines, &mut counts, &self.bad_lines, plan);
            let done = block.and_then(|mut block| {
                work(worker, &mut block)?;
                block.finish(self.bad_file.as_ref())
            });
            self.counts.lock().add(&counts);
            done.map_err(|error| {
                self.scheduler.fail_at(order.0);
                (order, error)
            })?;
            text.clear_and_shrink(4 * self.context.resources.budget.block_size);
        }
        self.idle.lock().push((text, lines));
        Ok(())
    }

    /// The line counts so far, by outcome.
    pub fn counts(&self) -> LineCounts {
        *self.counts.lock()
    }

    /// Adds the line and byte counts to `stats`.
    pub fn report(&self, stats: &mut Stats) {
        stats.add(Counter::BytesRead, self.bytes_read());
        self.counts().report(stats);
        stats.add_if_any(Counter::UnfinishedLines, self.context.unfinished_records.load(Relaxed));
    }
}
