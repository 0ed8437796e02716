//! What the two threads that serve a child tell each other.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Flags shared by the thread that feeds a child and the thread that reads its output.
#[derive(Default)]
pub struct ChildActivity {
    pub has_read: AtomicBool,
    pub has_ended: AtomicBool,
    pub is_cancelled: AtomicBool,
}

impl ChildActivity {
    /// Records that the child has accepted input, which resets the idle timeout.
    pub fn note(&self) {
        self.has_read.store(true, Relaxed);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}
