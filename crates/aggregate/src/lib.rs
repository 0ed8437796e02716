//! Grouped aggregation and partial results.
//!
//! There are three ways to bring each key's records together. [`HashAggregation`] takes them in any
//! order, [`SortedAggregation`] takes them in key order, and [`GroupedSort`] also orders the
//! records within a key. Each ends in a *grouper*, which merges a key's state and passes its
//! [`Row`] to a [`RowOutput`].
//!
//! Between the two, state travels as *items*: encoded pieces of a key's state, such as a sum so
//! far. Partial results are the same items as text.

mod aggregator;
mod boundary;
mod collector;
mod first_last;
mod flush_target;
mod group;
mod grouped_sort;
mod grouper;
mod hash_aggregation;
mod hash_partitions;
mod interning;
mod item;
mod item_lists;
mod op;
mod partial;
mod plan;
mod records;
mod row;
mod sorted;
mod state;
mod table;
mod table_policy;
mod trace;

pub use collector::Collector;
pub use grouped_sort::{GroupedSort, SortCollector};
pub use hash_aggregation::HashAggregation;
pub use op::{Op, parse_ops};
pub use plan::{ReducePlan, ReduceSpec};
pub use records::RecordCounts;
pub use row::{Cell, Row, RowBuffer, RowDecoder, RowOutput, RowSink};
pub use sorted::{SortedAggregation, SortedWorker, out_of_order};
