//! Hadoop in both directions. [`streaming`] runs a Hadoop Streaming command line on our own tasks
//! and shuffle, and [`engine`] runs one of our jobs on a cluster through Hadoop Streaming.

pub mod engine;
pub mod streaming;

mod places;
