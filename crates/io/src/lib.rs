//! Inputs, codecs, atomic output, spill files and threads: everything that touches the system.
//!
//! Every command reads through [`Reader`] and writes through [`Output`], which is why they all
//! agree on framing, compression, bad lines and failure.

pub mod process;
pub mod threads;

mod allocator;
mod claim;
mod codec;
mod descriptor;
mod input;
mod limits;
mod output;
mod pages;
mod progress;
mod resources;
mod spill;
mod spool;

pub use allocator::Spaced;
pub use input::{BadLines, Block, Input, Order, ReadPlan, Reader, list_inputs, read_splits};
pub use output::{Destination, Discard, Ordered, Output, Part, Sealed, Sink};
pub use pages::{Pages, prefetch};
pub use progress::Progress;
pub use resources::{ResourcePlan, Resources};
pub use spill::{SpillDirectory, SpillFile};
pub use spool::Spool;
