//! The process's limits on memory and file descriptors.

use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use crate::linux::cgroup_memory;

/// The least of physical memory, the cgroup's limit and the rlimits, in bytes.
pub fn memory() -> usize {
    let limits =
        [address_space(), getrlimit(Resource::Data).current, physical_memory(), cgroup_memory()];
    limits
        .into_iter()
        .flatten()
        .min()
        .map_or(1 << 32, |bytes| bytes.try_into().unwrap_or(usize::MAX))
}

/// What `ulimit -v` allows, in bytes.
pub fn address_space() -> Option<u64> {
    getrlimit(Resource::As).current
}

/// How many files may be open at once.
pub fn descriptors() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |count| count as usize)
}

/// The most inputs to keep open from the start of a job. Beyond 64 descriptors in all, Linux must
/// grow the descriptor table, which stalls a multithreaded process for milliseconds.
pub fn inputs_kept_open() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| (descriptors().saturating_sub(64) / 4).min(40));
    *COUNT
}

#[allow(unsafe_code)]
fn physical_memory() -> Option<u64> {
    // SAFETY: `sysconf` takes no pointer and changes nothing.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    Some(u64::try_from(pages).ok()? * rustix::param::page_size() as u64)
}
