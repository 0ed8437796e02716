//! Input for all commands: splits the inputs into blocks of whole records and gives them to
//! threads.
//!
//! A large plain file is read by all threads at once, each with `pread` on a range of its own.
//! Anything else is a stream, which one thread reads at a time.

mod bad;
mod block;
mod context;
mod copies;
mod decoded;
mod encoding;
mod exclusions;
mod file;
mod framing;
mod growth;
mod head;
mod line_counts;
mod list;
mod lookahead;
mod names;
mod plan;
mod position;
mod preamble;
mod preamble_parser;
mod ranged;
mod raw;
mod reader;
mod reread;
mod rotation;
mod scheduler;
mod snapshot;
mod splits;
mod stream;
mod walk;

pub use block::Block;
pub use encoding::is_encoded;
pub use exclusions::Exclusions;
pub use file::Input;
pub use list::{list_inputs, names_input};
pub use plan::{BadLines, MAX_MAX_LINE, Order, ReadPlan};
pub use preamble::Preamble;
pub use reader::Reader;
pub use rotation::sort_oldest_first;
pub use snapshot::{OpenFile, Snapshot};
pub use splits::read_splits;
pub use walk::is_hidden;
