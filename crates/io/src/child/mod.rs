//! Child processes: users' programs, and the helpers that clean up after us.

mod activity;
mod cleanup;
pub mod groups;
mod lines;
mod program;
mod stdin;

pub use cleanup::{CleanupProcess, SHELL};
pub use program::{Listener, Program, Timeout};
pub use stdin::InputTaken;
