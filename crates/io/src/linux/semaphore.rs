//! A POSIX semaphore, with which a signal handler can wake a thread.
//!
//! `sem_post` is async-signal-safe, which `Thread::unpark` is not promised to be, and unlike a pipe
//! it takes no file descriptor.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;

/// A semaphore that starts at zero and lives as long as the process.
pub struct Semaphore(UnsafeCell<libc::sem_t>);

// SAFETY: the value is only used through the semaphore calls, which any thread may make.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    /// Creates one at an address that never changes, as POSIX requires.
    pub fn leak() -> &'static Semaphore {
        // SAFETY: `sem_t` is plain bytes, and `sem_init` cannot fail for a private one at zero.
        unsafe {
            let semaphore = Box::leak(Box::new(Semaphore(std::mem::zeroed())));
            libc::sem_init(semaphore.0.get(), 0, 0);
            semaphore
        }
    }

    /// Wakes the waiting thread, or the next one to wait.
    pub fn post(&self) {
        // SAFETY: it was initialised, and is never destroyed.
        unsafe { libc::sem_post(self.0.get()) };
    }

    /// Waits for a post. A signal can end the wait early.
    pub fn wait(&self) {
        // SAFETY: it was initialised, and is never destroyed.
        unsafe { libc::sem_wait(self.0.get()) };
    }
}
