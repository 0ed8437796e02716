//! How a step reports a row that it cannot use.

/// A row that cannot be used, and why.
#[derive(Clone, Debug)]
pub struct Reject {
    /// Its index in the batch.
    pub row: usize,
    /// The cause, for the user.
    pub reason: String,
}
