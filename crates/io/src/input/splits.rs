//! Byte ranges of files: how `mr-split --ranges` finds them, and how `--splits` reads their list.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;
use mrtools_record::scan::leading_nuls;
use mrtools_record::{Context, Result, fail};

use super::encoding::is_encoded;
use super::file::Input;
use super::plan::{LINE_MARGIN, too_long};
use super::reader::Reader;

impl Input {
    /// Fails unless another process could reopen this input from its path in a list of ranges.
    pub fn check_listable(&self) -> Result<()> {
        if self.is_stdin() || self.is_live() {
            fail!("{} is not a file, so it has no ranges that could be read later", self.name());
        }
        if self.path.as_os_str().as_bytes().contains(&b'\n') {
            fail!("{} has a newline in its name, which a list of ranges cannot hold", self.name());
        }
        if !self.open_file()?.is_at(&self.path).context(|| self.cannot_read())? {
            fail!("{} was renamed after the job began; run the job again", self.name());
        }
        Ok(())
    }

    /// Splits the input into inputs of about `size` bytes, or returns it whole if it cannot be
    /// split.
    pub fn cut(&self, size: u64, max_line: usize) -> Result<Vec<Input>> {
        if self.range.is_some() || self.size().is_none_or(|len| len <= size) {
            return Ok(vec![self.alone()]);
        }
        let mut splits = Vec::new();
        self.for_each_range(size, max_line, |range| {
            splits.push(self.within(0, range));
            Ok(())
        })?;
        Ok(if splits.len() > 1 { splits } else { vec![self.alone()] })
    }

    /// Cuts the file into ranges of whole lines, each but the last of at least `size` bytes. It
    /// reads only near the cuts. A file that must be decoded is one range.
    pub fn for_each_range(
        &self,
        size: u64,
        max_line: usize,
        mut visit: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let cannot_read = || self.cannot_read();

        let file = self.open_file()?;
        let len = file.size();
        self.check_has_data(&file, max_line)?;
        let mut window = [0; 4096];
        let count = file.read_at(&mut window, 0).context(cannot_read)?;
        let size = if is_encoded(&window[..count]) { len } else { size };
        let mut start = 0;
        while start < len {
            let mut cut = start.saturating_add(size - 1);
            let mut end = cut;
            while end < len {
                if end - cut > (max_line + LINE_MARGIN) as u64 {
                    fail!("{}, at byte {cut}: {}", self.name(), too_long(max_line));
                }
                let count = file.read_at(&mut window, end).context(cannot_read)?;
                let newline = window[..count].find_byte(b'\n');
                // A run of NULs does not count towards the length of the line after it.
                if count > 0 && leading_nuls(&window[..count]) == count {
                    end = file.next_data(end + count as u64);
                    cut = end;
                    continue;
                }
                end = if count == 0 { len } else { end + newline.unwrap_or(count) as u64 };
                if newline.is_some() {
                    break;
                }
            }
            let end = len.min(end.saturating_add(1));
            visit(start..end)?;
            start = end;
        }
        Ok(())
    }
}

/// Reads lines of `file<TAB>start<TAB>length` as the inputs that they name.
pub fn read_splits(list: &Reader<'_>) -> Result<Vec<Input>> {
    let mut workers = [(Vec::new(), HashMap::<PathBuf, Input>::new())];
    list.read_all(&mut workers, |(inputs, files), block| {
        for (index, &line) in
            block.lines.spans.iter().enumerate().filter(|(_, line)| !line.is_empty())
        {
            let Some((path, range)) = parse_split(&block.text[line]) else {
                return Err(block.error(
                    index,
                    "expected a file, a start and a length, as mr-split --ranges prints them",
                ));
            };
            // Snapshot each path once, so that all its ranges refer to the same file.
            let file = match files.entry(path.into()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Input::of_path(path.as_ref())?),
            };
            if file.is_live() {
                fail!("{} is not a file, so it has no ranges", file.name());
            }
            inputs.push(file.within(inputs.len(), range));
        }
        Ok(())
    })?;
    let [(inputs, _)] = workers;
    Ok(inputs)
}

fn parse_split(line: &[u8]) -> Option<(&OsStr, Range<u64>)> {
    let mut fields = line.rsplitn_str(3, "\t");
    let mut number = || fields.next()?.to_str().ok()?.parse::<u64>().ok();
    let length = number()?;
    let start = number()?;
    Some((OsStr::from_bytes(fields.next()?), start..start.checked_add(length)?))
}
