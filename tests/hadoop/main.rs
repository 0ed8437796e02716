//! Tests against real Hadoop. They run under `with-cluster`, as `make test-hadoop` has them.

#[allow(dead_code)]
#[path = "../e2e/shell.rs"]
mod shell;

mod engine;
mod streaming;
