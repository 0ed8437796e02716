//! Path helpers: parsing Hadoop URIs, normalizing paths and searching `PATH`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use mrtools_record::{Result, fail, show};

/// Splits a URI such as `hdfs://host/logs` or `file:/logs` into its scheme and path, dropping the
/// host. Returns `None` if it is not a URI.
pub fn split_uri(uri: &[u8]) -> Option<(&[u8], &[u8])> {
    let (scheme, rest) = uri.split_once_str(":").filter(|(_, rest)| rest.starts_with(b"/"))?;
    let is_scheme = scheme.first()?.is_ascii_alphabetic()
        && scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    let path = rest
        .strip_prefix(b"//")
        .map_or(rest, |rest| &rest[rest.find_byte(b'/').unwrap_or(rest.len())..]);
    is_scheme.then_some((scheme, path))
}

/// Returns the first file called `name` in the directories of `PATH`.
pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| OsStr::new("/usr/bin:/bin").into());
    std::env::split_paths(&path).map(|directory| directory.join(&name)).find(|file| file.is_file())
}

/// Returns the absolute path, with `.` and `..` resolved lexically (symlinks are not followed).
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

/// Returns whether `path` is a URI, such as `hdfs:///logs`, and so refers to the cluster.
pub fn is_remote(path: &Path) -> bool {
    split_uri(path.as_os_str().as_encoded_bytes()).is_some()
}

/// Returns the local path for a plain path or a `file:` URI. Fails for any other scheme.
pub fn local_path(uri: &str) -> Result<&str> {
    match split_uri(uri.as_bytes()) {
        None => Ok(uri),
        Some((b"file", path)) => Ok(&uri[uri.len() - path.len()..]),
        Some(_) => fail!(
            "{} is not a local path, and only those are supported",
            show::excerpt(uri.as_bytes())
        ),
    }
}

/// Splits a list at the commas that are not inside braces.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth <= 0
    })
}
