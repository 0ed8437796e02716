//! Grouped aggregation and partial results.
//!
//! Each thread has a [`Collector`], which aggregates records in a hash table. A full table is
//! flushed to the sorter as *items*: encoded pieces of a key's state. The sorter brings each key's
//! items together in key order, spilling if necessary, and a [`Grouper`] merges them and writes the
//! key's row. With very many keys and only scalar states, the items are first partitioned by hash
//! and aggregated again. Partial results are the same items as text. With `--sorted`, records go
//! straight to the groupers.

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
