//! How many threads, bytes and descriptors some work may use, and how its memory is divided.

use crate::limits;

/// Descriptors for the standard streams, outputs, spill files and signals.
const RESERVED_DESCRIPTORS: usize = 12;

/// The most inputs whose sizes [`Budget::fit_to`] checks. More would cost more than it saves.
const FEW_INPUTS: usize = 8;

/// The fewest descriptors that a thread needs, to spill a group's values.
const THREAD_DESCRIPTORS: usize = 3;

/// Descriptors that a task needs to start its program and a combiner, and to read and spill.
const TASK_DESCRIPTORS: usize = 14;

/// The limits of a job, or of one of its concurrent steps.
///
/// Half of the memory holds records waiting to be sorted. A quarter is for the threads' hash tables
/// while reading, or for their groups afterwards. The rest covers blocks and buffers.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// How many threads work at once.
    pub threads: usize,
    /// The memory limit in bytes.
    pub memory: usize,
    /// The bytes in a block of input.
    pub block_size: usize,
    /// Bytes that one thread reads alone before the others start. For less input, starting threads
    /// costs more than it saves.
    pub single_thread_bytes: usize,
    /// How many files may be open at once. At least three.
    pub descriptors: usize,
    tasks_at_once: usize,
}

/// Returns a block size small enough to stay in the L2 cache between being read and being parsed.
fn default_block_size(memory: usize, threads: usize) -> usize {
    (memory / (threads * 128)).clamp(16 << 10, 256 << 10)
}

impl Budget {
    /// Takes each limit that is `None` from what the system allows this process.
    pub fn new(threads: Option<usize>, memory: Option<usize>, block_size: Option<usize>) -> Budget {
        let memory = memory.unwrap_or_else(|| limits::memory() / 4);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let reserved = RESERVED_DESCRIPTORS + limits::inputs_kept_open();
        let descriptors = limits::descriptors().saturating_sub(reserved).max(THREAD_DESCRIPTORS);
        // A thread has a stack and scratch space whatever the budget.
        let affordable = (memory >> 21).clamp(4, 1024).min(descriptors / THREAD_DESCRIPTORS);
        let threads = threads.unwrap_or_else(cores).clamp(1, affordable);
        let block_size = block_size.unwrap_or(default_block_size(memory, threads));
        Budget {
            threads,
            memory,
            block_size: block_size.max(1),
            single_thread_bytes: 4 * block_size,
            descriptors,
            tasks_at_once: descriptors / TASK_DESCRIPTORS,
        }
    }

    /// Returns a fraction of the memory and descriptors, for one of several concurrent steps.
    pub fn share(&self, fraction: f64, threads: usize) -> Budget {
        let memory = (self.memory as f64 * fraction) as usize;
        let descriptors = ((self.descriptors as f64 * fraction) as usize).max(THREAD_DESCRIPTORS);
        let threads = threads.clamp(1, descriptors / THREAD_DESCRIPTORS);
        let block_size = self.block_size.min(default_block_size(memory, threads));
        Budget { threads, memory, block_size, descriptors, ..*self }
    }

    /// Shrinks the block size if the inputs, which have these sizes, are small. Faulting in fresh
    /// pages would then cost more than the read.
    pub fn fit_to(&mut self, sizes: impl ExactSizeIterator<Item = Option<u64>>) {
        let is_small = |total: u64| total < self.single_thread_bytes as u64;
        if sizes.len() <= FEW_INPUTS && sizes.sum::<Option<u64>>().is_some_and(is_small) {
            self.block_size = self.block_size.min(32 << 10);
        }
    }

    /// How many threads may compress an output. Each xz thread needs 16 MB.
    pub fn compressors(&self) -> usize {
        (self.memory >> 27).clamp(1, self.threads)
    }

    /// How many tasks may run at once.
    pub fn tasks_at_once(&self) -> usize {
        self.tasks_at_once.clamp(1, self.threads)
    }

    /// How many files one thread may have open. At least three.
    pub fn thread_descriptors(&self) -> usize {
        self.descriptors / self.threads
    }

    /// The bytes of records that may wait to be sorted.
    pub fn sort_share(&self) -> usize {
        self.memory / 2
    }

    /// The bytes that one thread's table or group may hold.
    pub fn thread_share(&self) -> usize {
        self.memory / (4 * self.threads)
    }

    /// The bytes of output that a thread gathers before it must write.
    pub fn buffer_size(&self) -> usize {
        (self.memory / (32 * self.threads)).clamp(64, 2 << 20)
    }
}
