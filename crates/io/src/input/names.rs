//! How inputs are named, on the command line and in messages.

use std::path::Path;

use mrtools_record::show;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Returns the name used in messages for the input at `path`.
pub fn name_of(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { show::path(path) }
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name_of(path))
}
