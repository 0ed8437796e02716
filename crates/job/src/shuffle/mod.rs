//! The shuffle: partitions and stably sorts records, so that a program gets each key's together.

mod combining;
mod keying;
mod partitions;
mod printer;
mod sorter;
mod writer;

pub use combining::combining;
pub use keying::{Keying, RecordKeying, ShuffleBuffer};
pub use partitions::{Feed, Partition};
pub use sorter::Shuffle;
pub use writer::ShuffleWriter;
