//! Output for all commands. Files are written atomically: they appear complete or not at all.

mod access;
mod buffer;
mod destination;
mod file;
mod names;
mod ordered;
mod target;
mod task_outputs;

pub use buffer::OutputBuffer;
pub use destination::Destination;
pub use file::{FinishedOutput, Output};
pub use names::{SUCCESS, part_name};
pub(crate) use names::{is_marker_or_temporary, is_written_by_jobs};
pub use ordered::OrderedOutput;
pub use task_outputs::{AttemptOutput, TaskOutputs};
