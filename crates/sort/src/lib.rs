//! A stable, parallel, external sort of keyed records.
//!
//! Threads append records to their [`Loader`]s in no order. To sort, splitters taken from a sample
//! cut the keys into ranges that fit the cache; the threads sort a range each and pass it to a
//! [`Consumer`], whose output is written in order. All records of a key go to one consumer, so the
//! reducer is a consumer too. When memory is full the same happens into a run on disk, and the runs
//! are later merged, again a range per thread.

mod check;
mod distribute;
mod filters;
mod interleave;
mod join;
mod keys;
mod lines;
mod loader;
mod local;
mod merge;
mod pool;
mod range;
mod record;
mod runs;
mod sorter;
mod splitters;
mod top;
mod tournament;

pub use check::{BlockOrder, OrderCheck};
pub use filters::{First, Unique};
pub use interleave::{Backlog, Interleaver, SortedBlock};
pub use join::{JoinKind, Joiner, Side, load_side};
pub use keys::{Collation, KeyDefinition, KeyOptions, SortKeys, write_delimited};
pub use lines::LinePrinter;
pub use loader::Loader;
pub use local::LocalSorter;
pub use record::{OpenKey, Record};
pub use runs::PageWriter;
pub use sorter::{Consumer, Sorter};
pub use top::{Candidates, Top};
