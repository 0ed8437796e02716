//! The threads, memory and disk of one run.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Input, Meters, limits};

/// What the user asked for. `None` leaves the choice to [`Resources::new`].
#[derive(Clone, Debug, Default)]
pub struct ResourcePlan {
    /// The most threads to use.
    pub threads: Option<usize>,
    /// The memory budget in bytes.
    pub budget: Option<usize>,
    /// Where to spill.
    pub spill_directory: Option<PathBuf>,
    /// The bytes in a block of input. Tests make it tiny, to put a boundary everywhere.
    pub block_size: Option<usize>,
}

/// The resources of a run, and how its memory budget is shared out.
///
/// Half of the budget holds records waiting to be sorted. A quarter is for the threads' hash
/// tables while reading, or for their groups afterwards. The rest covers blocks and buffers.
#[derive(Debug)]
pub struct Resources {
    /// How many threads work at once.
    pub threads: usize,
    /// The memory budget in bytes.
    pub budget: usize,
    /// Where to spill.
    pub spill_directory: PathBuf,
    /// The bytes in a block of input.
    pub block_size: usize,
    /// Bytes that one thread reads alone before the others start. For less input, starting threads
    /// costs more than it saves.
    pub single_thread_bytes: usize,
    /// The run's progress counters.
    pub meters: Arc<Meters>,
    descriptors: usize,
    tasks_at_once: usize,
    /// The halt flags of all ancestors (see [`Resources::part`]), followed by this value's own.
    halts: Vec<Arc<AtomicBool>>,
}

/// Descriptors for the standard streams, outputs, spill files and signals.
const RESERVED_DESCRIPTORS: usize = 12;

/// The most inputs whose sizes [`Resources::fit_to`] checks. More would cost more than it saves.
const FEW_INPUTS: usize = 8;

/// The fewest descriptors that a thread needs, to spill a group's values.
const THREAD_DESCRIPTORS: usize = 3;

/// Descriptors that a task needs to start its program and a combiner, and to read and spill.
const TASK_DESCRIPTORS: usize = 14;

/// Returns a block size small enough to stay in the L2 cache between being read and being parsed.
fn block_size(budget: usize, threads: usize) -> usize {
    (budget / (threads * 128)).clamp(16 << 10, 256 << 10)
}

impl Resources {
    /// Fills in the defaults.
    pub fn new(plan: ResourcePlan) -> Resources {
        let budget = plan.budget.unwrap_or_else(|| limits::memory() / 4);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let reserved = RESERVED_DESCRIPTORS + limits::inputs_kept_open();
        let descriptors = limits::descriptors().saturating_sub(reserved).max(THREAD_DESCRIPTORS);
        // A thread has a stack and scratch space whatever the budget.
        let affordable = (budget >> 21).clamp(4, 1024).min(descriptors / THREAD_DESCRIPTORS);
        let threads = plan.threads.unwrap_or_else(cores).clamp(1, affordable);
        let block_size = block_size(budget, threads);

        Resources {
            threads,
            budget,
            spill_directory: Some(plan.spill_directory.unwrap_or_else(std::env::temp_dir))
                .filter(|directory| !directory.as_os_str().is_empty())
                .unwrap_or("/tmp".into()),
            block_size: plan.block_size.unwrap_or(block_size).max(1),
            single_thread_bytes: 4 * plan.block_size.unwrap_or(block_size),
            meters: Arc::default(),
            descriptors,
            tasks_at_once: descriptors / TASK_DESCRIPTORS,
            halts: vec![Arc::default()],
        }
    }

    /// Returns resources with only a thread count: no memory budget, and an independent halt flag.
    pub(crate) fn of_threads(threads: usize) -> Resources {
        Resources {
            threads,
            ..Resources::new(ResourcePlan {
                threads: Some(1),
                budget: Some(0),
                ..ResourcePlan::default()
            })
        }
    }

    /// How many threads may compress an output. Each xz thread needs 16 MB.
    pub fn compressors(&self) -> usize {
        (self.budget >> 27).clamp(1, self.threads)
    }

    /// Returns a `share` of the memory and descriptors, for one of several concurrent steps.
    /// Halting `self` also halts the part, but not the reverse.
    pub fn part(&self, share: f64, threads: usize) -> Resources {
        let [budget, descriptors] =
            [self.budget, self.descriptors].map(|all| (all as f64 * share) as usize);
        let descriptors = descriptors.max(THREAD_DESCRIPTORS);

        let threads = threads.clamp(1, descriptors / THREAD_DESCRIPTORS);
        Resources {
            threads,
            budget,
            spill_directory: self.spill_directory.clone(),
            block_size: self.block_size.min(block_size(budget, threads)),
            single_thread_bytes: self.single_thread_bytes,
            meters: Arc::clone(&self.meters),
            descriptors,
            tasks_at_once: self.tasks_at_once,
            halts: self.halts.iter().cloned().chain([Arc::default()]).collect(),
        }
    }

    /// How many tasks may run at once.
    pub fn tasks_at_once(&self) -> usize {
        self.tasks_at_once.clamp(1, self.threads)
    }

    /// Shrinks the block size for small inputs, where faulting in fresh pages costs more than the
    /// read.
    pub fn fit_to(&mut self, inputs: &[Input]) {
        let size = inputs.iter().take(FEW_INPUTS).map(Input::size).sum::<Option<u64>>();
        if inputs.len() <= FEW_INPUTS
            && size.is_some_and(|size| size < self.single_thread_bytes as u64)
        {
            self.block_size = self.block_size.min(32 << 10);
        }
    }

    /// How many files may be open at once. At least three.
    pub fn descriptors(&self) -> usize {
        self.descriptors
    }

    /// How many files one thread may have open. At least three.
    pub fn thread_descriptors(&self) -> usize {
        self.descriptors / self.threads
    }

    /// The bytes of records that may wait to be sorted.
    pub fn sort_share(&self) -> usize {
        self.budget / 2
    }

    /// The bytes that one thread's table or group may hold.
    pub fn thread_share(&self) -> usize {
        self.budget / (4 * self.threads)
    }

    /// The bytes of output that a thread gathers before it must write.
    pub fn buffer_size(&self) -> usize {
        (self.budget / (32 * self.threads)).clamp(64, 2 << 20)
    }

    /// Cancels the work: threads that are waiting for input or to write output give up.
    pub fn halt(&self) {
        self.halts.last().inspect(|own| own.store(true, Relaxed));
    }

    /// Whether these resources, or any that they are a part of, have been halted.
    pub fn is_halted(&self) -> bool {
        self.halts.iter().any(|halt| halt.load(Relaxed))
    }
}
