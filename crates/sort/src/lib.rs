//! A stable, parallel, external sort of keyed records.
//!
//! Each thread appends unsorted records to its own [`Loader`]. To sort, splitters chosen from a
//! sample divide the keys into ranges that fit the CPU cache. Each thread sorts one range at a time
//! and passes it to a [`Consumer`], and the consumers' output is written in key order. All records
//! of a key go to the same consumer, so a reducer can be a consumer. When memory is full, the
//! records are sorted in the same way into a run on disk. The runs are merged later, again with one
//! range per thread.

mod check;
mod consumer;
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
pub use consumer::Consumer;
pub use filters::{First, Unique};
pub use interleave::{PendingBlocks, SortedBlock, StreamMerger};
pub use join::{JoinKind, Joiner, Side, load_side};
pub use keys::{Collation, KeyDefinition, KeyOptions, SortKeys, write_delimited};
pub use lines::LinePrinter;
pub use loader::Loader;
pub use local::LocalSorter;
pub use record::{CurrentKey, Record};
pub use runs::PageWriter;
pub use sorter::Sorter;
pub use top::{Candidates, Top};
pub use tournament::MAX_RUNS;
