//! The stages of `mr-split`.

mod chunker;
mod lines;
mod parts;
mod ranges;

pub use lines::CopyLines;
pub use parts::{Division, PartFiles, PartPrograms};
pub use ranges::ListRanges;
