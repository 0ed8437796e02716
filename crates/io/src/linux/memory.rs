//! Limits, measures and hints for memory.

use std::fs;
use std::ops::Range;
use std::path::Path;

use memmap2::{Advice, MmapMut};

/// Sets glibc's `malloc` thresholds and arena limit. `address_space` is what `ulimit -v` allows.
/// Does nothing with another C library.
#[allow(unsafe_code, unused_variables)]
pub fn tune_malloc(address_space: Option<u64>) {
    #[cfg(target_env = "gnu")]
    // SAFETY: the calls take no pointer, and only set limits.
    unsafe {
        // By default, glibc may return a batch's memory to the kernel after every batch.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
        // Each arena reserves 64 MiB of address space, which counts towards `ulimit -v`.
        if let Some(bytes) = address_space {
            libc::mallopt(libc::M_ARENA_MAX, (bytes >> 29).clamp(1, 1024) as i32);
        }
    }
}

/// Asks for huge pages. A kernel without them refuses, which does no harm.
pub fn use_huge_pages(memory: &MmapMut) {
    _ = memory.advise(Advice::HugePage);
}

/// Faults in the pages of `bytes` with one call. A kernel before 5.14 refuses, which does no harm.
pub fn populate_pages(memory: &MmapMut, bytes: Range<usize>) {
    _ = memory.advise_range(Advice::PopulateWrite, bytes.start, bytes.len());
}

/// The process's peak resident memory, in bytes. Unlike `ru_maxrss`, it does not start at the size
/// of the parent that forked us.
pub fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some(kilobytes * 1024)
}

/// The memory limit of the process's cgroup, in bytes.
pub fn cgroup_memory() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    cgroup_limit(&memberships, Path::new("/sys/fs/cgroup"))
}

/// The tightest limit on our cgroup or any above it, in either version of the hierarchy.
fn cgroup_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

#[test]
fn a_parent_cgroup_can_be_the_limit() {
    let mount = tempfile::tempdir().unwrap();
    fs::create_dir_all(mount.path().join("jobs/nightly")).unwrap();
    fs::write(mount.path().join("jobs/memory.max"), "1048576\n").unwrap();
    fs::write(mount.path().join("jobs/nightly/memory.max"), "max\n").unwrap();
    assert_eq!(cgroup_limit("3:cpu:/x\n0::/jobs/nightly\n", mount.path()), Some(1 << 20));
    assert_eq!(cgroup_limit("0::/\n", mount.path()), None);
}
