//! Aggregates and partial results.
//!
//! Each thread has a [`Collector`], which folds records into a hash table. A table that is full is
//! emptied into the sorter, as *items*: pieces of a key's state. The sorter brings each key's items
//! together, in key order and at any size, and a [`Grouper`] merges them and writes the key's row.
//! Among very many keys, items that are numbers are first scattered by hash and folded again.
//! Partial results are the same items as text, and `--sorted` feeds the groupers directly.

mod aggregator;
mod collector;
mod first_last;
mod flush_target;
mod group;
mod grouper;
mod hash_partitions;
mod item;
mod item_lists;
mod op;
mod partial;
mod plan;
mod records;
mod sorted;
mod state;
mod table;
mod table_policy;
mod trace;

pub use collector::{Collector, merge_partitions};
pub use grouper::{GroupOutput, Grouper, RowPrinter};
pub use op::{Op, parse_ops};
pub use plan::{ReducePlan, ReduceSpec};
pub use records::{RecordCounts, check_fields};
pub use sorted::{SortedReducer, SortedWorker, out_of_order};
