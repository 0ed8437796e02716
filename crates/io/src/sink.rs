//! The interface of anything that bytes can be written to.

use mrtools_record::Result;

/// A byte destination that any thread may write to.
pub trait Sink: Sync {
    /// Writes all of `bytes`, with no other thread's in between.
    fn write(&self, bytes: &[u8]) -> Result<()>;
}

impl<F: Fn(&[u8]) -> Result<()> + Sync> Sink for F {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        self(bytes)
    }
}

/// A sink that keeps nothing.
pub struct Discard;

impl Sink for Discard {
    fn write(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
