//! Runs the threads that read, and counts what they have read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use mrtools_record::scan::Lines;
use mrtools_record::stats::{Counter, Stats};
use mrtools_record::{Header, Result, Text};
use parking_lot::Mutex;

use super::bad::BadLineLog;
use super::block::Block;
use super::context::ReadContext;
use super::file::Input;
use super::line_counts::LineCounts;
use super::plan::{Order, ReadPlan};
use super::scheduler::BlockScheduler;
use crate::threads::{Failure, run_workers};
use crate::{OrderedOutput, Resources, Sink};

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
