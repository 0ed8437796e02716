//! The names of the files that jobs write.

use std::path::Path;

use crate::codec::Codec;

/// The suffix of an output that is not yet complete.
pub const STAGED: &str = ".mrtools-tmp";
/// The suffix of the next version of a report page.
pub const PREVIEW: &str = ".mrtools-preview";

/// The empty file that marks a job's output directory as complete.
pub const SUCCESS: &str = "_SUCCESS";

/// The name of a part file.
pub fn part_name(index: usize) -> String {
    format!("part-{index:05}")
}

/// Whether `path` names a file with no input data: `_SUCCESS`, Hadoop's checksum of it, or a
/// temporary output.
pub(crate) fn is_marker_or_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name == SUCCESS || name == "._SUCCESS.crc" || is_temporary(name.as_encoded_bytes())
}

pub fn is_temporary(name: &[u8]) -> bool {
    name.starts_with(b".") && [STAGED, PREVIEW].iter().any(|end| name.ends_with(end.as_bytes()))
}

/// Whether `name` is that of a job's output file: `_SUCCESS` or a part, including compressed parts
/// and Hadoop's `.crc` files.
pub(crate) fn is_written_by_jobs(name: &str) -> bool {
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    let stem = Codec::of_extension(name.as_ref()).and(name.rsplit_once('.'));
    let number = stem.map_or(name, |(stem, _)| stem).strip_prefix("part-");
    name == SUCCESS || number.is_some_and(|number| number.parse::<u32>().is_ok())
}
