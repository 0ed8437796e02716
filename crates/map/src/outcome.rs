//! What a mapper made of a line.

/// What happened to an input line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineOutcome {
    /// The source found no row in the line.
    Unmatched,
    /// None of the line's rows has been emitted so far.
    Filtered,
    /// At least one of the line's rows was emitted.
    Used,
    Blank,
    Bad,
}
