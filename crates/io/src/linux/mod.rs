//! Everything that only Linux, or only glibc, has. The rest of the crate needs no more than POSIX.
//!
//! A port must reimplement each item here. Most are hints, which may then do nothing. The ones that
//! results depend on are [`exchange`], [`has_writer`], [`is_descriptor_directory`], [`Semaphore`]
//! and the check of the standard streams in `startup`.

mod files;
mod memory;
mod semaphore;
mod startup;

pub use files::{
    exchange, has_writer, is_descriptor_directory, next_data, punch_hole, start_writeback,
    widen_pipe,
};
pub use memory::{cgroup_memory, peak_memory, populate_pages, tune_malloc, use_huge_pages};
pub use semaphore::Semaphore;
