//! What every running step is handed: its budget, its cancellation token and a place to spill.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Budget, CancellationToken, Meters};

/// What the user asked for. `None` leaves the choice to [`Resources::new`].
#[derive(Clone, Debug, Default)]
pub struct ResourcePlan {
    /// The most threads to use.
    pub threads: Option<usize>,
    /// The memory budget in bytes.
    pub memory: Option<usize>,
    /// Where to spill.
    pub spill_directory: Option<PathBuf>,
    /// The bytes in a block of input. Tests make it tiny, to put a boundary everywhere.
    pub block_size: Option<usize>,
}

/// The resources of a job, or of one of its concurrent steps.
#[derive(Debug)]
pub struct Resources {
    /// The limits on threads, memory and descriptors.
    pub budget: Budget,
    /// Stops the work.
    pub cancellation: CancellationToken,
    /// Where to spill.
    pub spill_directory: PathBuf,
    /// The job's progress counters.
    pub meters: Arc<Meters>,
}

impl Resources {
    /// Fills in the defaults.
    pub fn new(plan: ResourcePlan) -> Resources {
        Resources {
            budget: Budget::new(plan.threads, plan.memory, plan.block_size),
            cancellation: CancellationToken::default(),
            spill_directory: Some(plan.spill_directory.unwrap_or_else(std::env::temp_dir))
                .filter(|directory| !directory.as_os_str().is_empty())
                .unwrap_or("/tmp".into()),
            meters: Arc::default(),
        }
    }

    /// Returns resources with only a thread count: no memory, and a cancellation token of their
    /// own.
    pub(crate) fn of_threads(threads: usize) -> Resources {
        let plan = ResourcePlan { threads: Some(1), memory: Some(0), ..ResourcePlan::default() };
        let mut resources = Resources::new(plan);
        resources.budget.threads = threads;
        resources
    }

    /// Returns the resources of a step that gets a fraction of the budget. It is cancelled with
    /// `self`, and can also be cancelled alone.
    pub fn share(&self, fraction: f64, threads: usize) -> Resources {
        Resources {
            budget: self.budget.share(fraction, threads),
            cancellation: self.cancellation.child(),
            spill_directory: self.spill_directory.clone(),
            meters: Arc::clone(&self.meters),
        }
    }

    /// Returns one value for each thread, such as its buffers.
    pub fn per_thread<T>(&self, make: impl FnMut() -> T) -> Vec<T> {
        std::iter::repeat_with(make).take(self.budget.threads).collect()
    }
}
