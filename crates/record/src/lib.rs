//! Lines, fields, numbers and counters: what a record is, with no I/O.
//!
//! Everything works on batches of records. A [`Text`] holds a block of input, a [`Span`] is a byte
//! range in it, and a column of fields is a slice of spans, so nothing is allocated per record.

pub mod counters;
pub mod marks;
pub mod number;
pub mod scan;
pub mod show;

mod batch;
mod error;
mod header;
mod padded;
mod text;

pub use batch::{Batch, Layout, RecordSink, Records, Reject, TextColumn};
pub use error::{Context, Error, Result};
pub use header::{Dialect, Header};
pub use padded::{PAD, Padded, load_u64};
pub use text::{Span, Text};
