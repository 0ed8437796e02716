//! What `mr-sort` is asked to do.

use mrtools_sort::SortKeys;

/// Sorts lines, merges them, or checks their order.
#[derive(Clone, Debug)]
pub struct Sort {
    /// The sort keys.
    pub keys: SortKeys,
    /// Whether only the first line of each key is kept.
    pub is_unique: bool,
    /// Whether to sort, merge or only check the input.
    pub mode: SortMode,
    /// Number of leading lines to print; `None` prints all.
    pub top: Option<usize>,
}

/// What a sort stage does about the order of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortMode {
    /// Sorts input that is in any order.
    Sort,
    /// Merges inputs that must each be sorted already.
    Merge,
    /// Only checks whether the input is sorted.
    Check,
}
