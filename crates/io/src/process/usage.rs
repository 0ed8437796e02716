//! What the process has used, for `--stats`.

use crate::linux;

/// Returns the process's peak resident memory in bytes and its CPU time in seconds.
#[allow(unsafe_code)]
pub fn peak_memory_and_cpu_time() -> (u64, f64) {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let peak = linux::peak_memory().unwrap_or(usage.ru_maxrss as u64);
    (peak, seconds(usage.ru_utime) + seconds(usage.ru_stime))
}
