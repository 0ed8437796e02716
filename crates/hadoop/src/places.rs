//! Paths as Hadoop writes them, and where programs are found.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// The scheme of a URI such as `hdfs://host/logs` or `file:/logs`, and its path.
pub fn split_uri(uri: &[u8]) -> Option<(&[u8], &[u8])> {
    let (scheme, rest) = uri.split_once_str(":").filter(|(_, rest)| rest.starts_with(b"/"))?;
    let is_scheme = scheme.first()?.is_ascii_alphabetic()
        && scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    let path = rest
        .strip_prefix(b"//")
        .map_or(rest, |rest| &rest[rest.find_byte(b'/').unwrap_or(rest.len())..]);
    is_scheme.then_some((scheme, path))
}

/// The first file called `name` in one of the directories of `PATH`.
pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| OsStr::new("/usr/bin:/bin").into());
    std::env::split_paths(&path).map(|directory| directory.join(&name)).find(|file| file.is_file())
}

/// The absolute path, with `.` and `..` taken out by their names alone.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if component == std::path::Component::ParentDir {
            _ = normal.pop()
        } else {
            normal.push(component)
        }
    }
    normal
}
