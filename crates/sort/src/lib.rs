//! A stable, parallel, external sort of keyed records.
//!
//! Threads append records to their [`Loader`]s in no order. To sort, splitters taken from a sample
//! cut the keys into ranges that fit the cache; the threads sort a range each and pass it to a
//! [`Consumer`], whose output is written in order. All records of a key go to one consumer, so the
//! reducer is a consumer too. When memory is full the same happens into a run on disk, and the runs
//! are later merged, again a range per thread.

mod distribute;
mod lines;
mod loader;
mod merge;
mod range;
mod record;
mod runs;
mod sorter;
mod splitters;
mod top;

pub use lines::{LinePrinter, load_lines};
pub use loader::Loader;
pub use record::Record;
pub use sorter::{Consumer, Sorter};
pub use top::{Candidates, Top};
