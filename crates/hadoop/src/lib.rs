//! Hadoop compatibility. [`streaming`] runs a Hadoop Streaming command line locally, on our own
//! tasks and shuffle. [`engine`] runs one of our jobs on a cluster through Hadoop Streaming.

pub mod engine;
pub mod streaming;

mod paths;
