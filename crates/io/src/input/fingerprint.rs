//! Tells that a file no longer holds what it did. Its length alone cannot, since a log that has
//! been emptied may soon be as long again.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const HEAD_LEN: usize = 256;

/// A file's first bytes, which appending does not change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint(Arc<[u8]>);

impl Fingerprint {
    pub fn of(file: &File) -> io::Result<Fingerprint> {
        let mut head = [0; HEAD_LEN];
        file.read_at(&mut head, 0).map(|count| Fingerprint(head[..count].into()))
    }

    pub fn fits(&self, file: &File) -> io::Result<bool> {
        Ok(Fingerprint::of(file)?.0.starts_with(&self.0))
    }
}
