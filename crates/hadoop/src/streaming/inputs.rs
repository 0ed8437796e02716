//! `-input`: expands globs, lists the files and computes the splits as Hadoop does.

use std::cmp::Reverse;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use itertools::Itertools;
use mrtools_io::{Codec, Snapshot, is_hidden};
use mrtools_record::{Context, Result, fail, show};

use super::reading::FileSplit;
use super::spec::{InputFormat, StreamingSpec};
use crate::paths::{normalized, split_list};

/// Hadoop's default block size for the local file system.
const BLOCK_SIZE: u64 = 32 << 20;

/// The last split of a file may be up to this many times the split size.
const MAX_LAST_SPLIT_RATIO: f64 = 1.1;

/// Expands the first outermost `{a,b}` in `pattern` if an alternative contains a `/`, because globs
/// are matched one path component at a time. Otherwise returns `None`.
fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let (before, rest) = pattern.split_once('{')?;
    let mut depth = 1;
    let (inner, after) = rest.split_once(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    })?;
    inner
        .contains('/')
        .then(|| split_list(inner).map(|choice| format!("{before}{choice}{after}")).collect())
}

fn children(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory)
        .and_then(|entries| entries.map_ok(|entry| entry.path()).collect::<Result<Vec<_>, _>>());
    Ok(entries
        .context(|| format!("cannot read {}", show::path(directory)))?
        .into_iter()
        .sorted()
        .collect())
}

/// Returns the existing, non-hidden paths that match a glob.
fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    if let Some(patterns) = expand_braces(pattern) {
        return patterns.iter().map(|pattern| matches(pattern)).flatten_ok().collect();
    }
    let mut found = vec![normalized(Path::new(if pattern.starts_with('/') { "/" } else { "." }))];
    for component in pattern.split('/') {
        if !component.contains(['*', '?', '[', '{', '\\']) {
            found.iter_mut().for_each(|path| *path = normalized(&path.join(component)));
            continue;
        }
        let glob =
            GlobBuilder::new(component).empty_alternates(true).backslash_escape(true).build();
        let glob = glob.map_err(std::io::Error::other).context(|| "-input")?.compile_matcher();
        let all = found
            .iter()
            .filter(|path| path.is_dir())
            .map(|directory| children(directory))
            .flatten_ok();
        found = all
            .filter_ok(|path| path.file_name().is_some_and(|name| glob.is_match(name)))
            .try_collect()?;
    }
    found.retain(|path| path.exists() && !is_hidden(path));
    Ok(found)
}

/// Adds `path` to `files`, or the files in it if it is a directory. `is_named` means that `-input`
/// matched it directly; other directories are read only if the `recursive` property is set.
fn add_files(
    path: PathBuf,
    is_named: bool,
    spec: &StreamingSpec,
    files: &mut Vec<PathBuf>,
) -> Result<()> {
    let flag =
        |name| spec.conf.flag(&format!("mapreduce.input.fileinputformat.input.dir.{name}"), false);
    if !path.is_dir() {
        files.push(path);
    } else if is_named || flag("recursive") {
        children(&path)?
            .into_iter()
            .filter(|child| !is_hidden(child))
            .try_for_each(|child| add_files(child, false, spec, files))?;
    } else if !flag("nonrecursive.ignore.subdirs") {
        fail!(
            "the input holds the directory {}; to read it, add -D mapreduce.input.fileinputformat.input.dir.recursive=true",
            show::path(&path)
        );
    }
    Ok(())
}

/// Returns one split for the whole file, with the codec that its extension implies.
fn whole(path: PathBuf) -> Result<FileSplit> {
    let cannot_read = || format!("cannot read {}", show::path(&path));
    let is_file = fs::metadata(&path).context(cannot_read)?.is_file();
    let codec = match path.extension().and_then(|extension| extension.to_str()) {
        _ if !is_file => fail!("{} is no regular file", show::path(&path)),
        Some("gz") => Some(Codec::Gzip),
        Some("bz2") => Some(Codec::Bzip2),
        Some("zst") => Some(Codec::Zstd),
        Some("deflate") => Some(Codec::Zlib),
        Some(other @ ("snappy" | "lz4" | "xz")) => {
            fail!("{}: the codec {other} is not supported", show::path(&path))
        }
        _ => None,
    };
    let file = Snapshot::of_path(&path).context(cannot_read)?;
    Ok(FileSplit { path, range: 0..file.size(), file, codec })
}

/// Divides a file into ranges of about `size` bytes. A compressed file is not divided.
fn by_size(file: &FileSplit, size: u64) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let end = file.range.end;
    while file.codec.is_none() && (end - start) as f64 / size as f64 > MAX_LAST_SPLIT_RATIO {
        ranges.push(start..start + size);
        start += size;
    }
    ranges.push(start..end);
    ranges
}

/// Divides a file into ranges of `lines` lines each, as `NLineInputFormat` does.
fn by_lines(file: &FileSplit, lines: u64, spec: &StreamingSpec) -> Result<Vec<Range<u64>>> {
    if file.codec.is_some() {
        fail!("NLineInputFormat cannot cut {}, which is compressed", show::path(&file.path));
    }
    let mut starts = Vec::new();
    let mut count = 0_u64;
    file.for_each_chunk(&spec.delimiter, |offset, chunk| {
        for (start, _) in spec.delimiter.records(offset, chunk) {
            starts.extend(count.is_multiple_of(lines).then_some(start));
            count += 1;
        }
        Ok(())
    })?;
    // Each split starts on the last byte of the previous line, because its reader skips one line.
    let cuts = starts.into_iter().chain([file.range.end]).map(|start| start.saturating_sub(1));
    Ok(cuts.tuple_windows().map(|(start, end)| start..end).collect())
}

/// Returns the splits in order of task number, which is largest first.
pub fn splits(spec: &StreamingSpec) -> Result<Vec<FileSplit>> {
    let mut files = Vec::new();
    for pattern in &spec.inputs {
        let found = matches(pattern)?;
        if found.is_empty() {
            fail!(
                "the input path {} does not exist, or its name starts with _ or a dot",
                show::visible(pattern.as_bytes())
            );
        }
        found.into_iter().try_for_each(|path| add_files(path, true, spec, &mut files))?;
    }
    let files: Vec<FileSplit> = files.into_iter().map(whole).try_collect()?;
    let conf = &spec.conf;
    let goal = files.iter().map(|file| file.range.end).sum::<u64>()
        / conf.number("mapreduce.job.maps", 1)?.max(1);
    let least = conf.number("mapreduce.input.fileinputformat.split.minsize", 1)?.max(1);
    let size = goal.min(conf.number("fs.local.block.size", BLOCK_SIZE)?).max(least);
    let mut splits = Vec::new();
    for file in files {
        let ranges = if let InputFormat::Lines(lines) = spec.format {
            by_lines(&file, lines, spec)?
        } else {
            by_size(&file, size)
        };
        splits.extend(ranges.into_iter().map(|range| FileSplit { range, ..file.clone() }));
    }
    splits.sort_by_key(|split| Reverse(split.range.end - split.range.start));
    Ok(splits)
}
