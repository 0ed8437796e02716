//! The process as a whole: its setup, and how it ends on a failure or a signal.

mod abort_line;
mod identity;
mod setup;
mod shutdown;
mod usage;
mod watchdog;

pub use crate::child::groups::stop_cleanup;
pub use abort_line::abort_stdout;
pub(crate) use abort_line::write_abort_line;
pub use setup::{be_nicer, prepare, use_stdout_for_result};
pub use shutdown::{OnSignal, block_if_signalled, clean_up, end_by_sigpipe};
pub(crate) use shutdown::{end_without_memory, remove, signal_name, temporaries, watch_signals};
pub use usage::peak_memory_and_cpu_time;
pub(crate) use watchdog::start_watchdog;
pub use watchdog::stop_watchdog;
