//! Cooperative cancellation: threads poll a flag, and give up once it is set.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// How often a waiting thread checks [`CancellationToken::is_cancelled`].
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Tells the threads of some work to stop, such as when one of them has failed.
#[derive(Debug)]
pub struct CancellationToken {
    /// The flags of this token's ancestors, followed by its own.
    flags: Vec<Arc<AtomicBool>>,
}

impl Default for CancellationToken {
    fn default() -> CancellationToken {
        CancellationToken { flags: vec![Arc::default()] }
    }
}

impl CancellationToken {
    /// Returns a token that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> CancellationToken {
        CancellationToken { flags: self.flags.iter().cloned().chain([Arc::default()]).collect() }
    }

    /// Cancels the work: threads that are waiting for input or to write output give up.
    pub fn cancel(&self) {
        self.flags.last().inspect(|own| own.store(true, Relaxed));
    }

    /// Whether this token or one of its ancestors has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Relaxed))
    }
}
