//! The process's limits on memory and file descriptors.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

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

fn cgroup_memory() -> Option<u64> {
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
