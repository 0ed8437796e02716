//! Everything that touches the operating system: inputs, codecs, atomic output, spill files, child
//! processes and threads.
//!
//! Every command reads through [`Reader`] and writes through [`Output`], which is why they all
//! agree on framing, compression, bad lines and failure.

pub mod process;
pub mod threads;

mod allocator;
mod budget;
mod cancellation;
mod child;
mod codec;
mod descriptor;
mod file_formats;
mod input;
mod limits;
mod linux;
mod locked_temp;
mod meter;
mod output;
mod pages;
mod pipe;
mod progress;
mod resources;
mod sink;
mod spill;
mod spool;

pub use allocator::PaddedAllocator;
pub use budget::Budget;
pub use cancellation::CancellationToken;
pub use child::{CleanupProcess, InputTaken, Listener, Program, Timeout};
pub use codec::Codec;
pub use input::{
    BadLines, Block, Exclusions, Input, MAX_MAX_LINE, OpenFile, Order, Preamble, ReadPlan, Reader,
    Snapshot, is_encoded, is_hidden, list_inputs, names_input, read_splits, sort_oldest_first,
};
pub use locked_temp::{LockedTempPath, TempKind, clear_leftovers};
pub use meter::{Meter, Meters};
pub use output::{
    AttemptOutput, Destination, FinishedOutput, OrderedOutput, Output, OutputBuffer, SUCCESS,
    TaskOutputs, part_name,
};
pub use pages::{Pages, prefetch};
pub use pipe::through_pipe;
pub use progress::{Progress, ProgressForm, say};
pub use resources::{ResourcePlan, Resources};
pub use sink::{Discard, Sink};
pub use spill::{SpillDirectory, SpillFile};
pub use spool::{Spool, SpoolStore};
