//! Lines, fields, numbers and statistics: what a record is, with no I/O.
//!
//! Everything works on batches of records. A [`Text`] holds a block of input, a [`Span`] is a byte
//! range in it, and a column of fields is a slice of spans, so nothing is allocated per record.

pub mod marks;
pub mod number;
pub mod scan;
pub mod show;
pub mod stats;

mod batch;
mod error;
mod header;
mod padded;
mod reject;
mod text;

pub use batch::{Batch, Layout, RecordSink, Records, TextColumn};
pub use error::{Context, Error, Result};
pub use header::{Dialect, Header};
pub use padded::{PAD, Padded, load_u64};
pub use reject::Reject;
pub use text::{Span, Text};
