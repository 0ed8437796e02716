//! The command's name and failure status, for the code that ends the process without `main`.

use std::sync::OnceLock;

static IDENTITY: OnceLock<(&str, u8)> = OnceLock::new();

pub fn set_identity(name: &'static str, failure: u8) {
    _ = IDENTITY.set((name, failure));
}

/// Returns the command's name, and the status with which it fails.
pub fn identity() -> (&'static str, u8) {
    *IDENTITY.get().unwrap_or(&("mrtools", 2))
}
