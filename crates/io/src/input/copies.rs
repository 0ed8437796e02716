//! Detects a log rotation in progress, which would make a job read the same lines twice.
//!
//! logrotate's `copytruncate` and `compress` write a copy before they remove the original. For a
//! large log, that takes longer than a job that reads both.

use std::collections::HashMap;
use std::io;

use mrtools_record::{Context, Result, fail};

use super::file::Input;
use super::rotation::logs_of;
use crate::Codec;

/// Fails if one input is being written as a copy of another.
pub fn check_no_copy_in_progress(inputs: &[Input]) -> Result<()> {
    let files = inputs.iter().filter(|input| !input.is_live());
    let by_path =
        HashMap::<_, _>::from_iter(files.clone().map(|file| (file.path.as_os_str(), file)));
    for copy in files {
        let is_compressed = Codec::of_extension(&copy.path).is_some();
        let originals = if is_compressed {
            vec![copy.path.with_extension("")]
        } else {
            logs_of(&copy.path).into_iter().map(|(log, _)| log).collect()
        };
        for original in originals.iter().filter_map(|path| by_path.get(path.as_os_str())) {
            if is_being_copied(original, copy, is_compressed).context(|| copy.cannot_read())? {
                fail!(
                    "{} is being copied to {}, so its lines would count twice; run the job again when the rotation is over",
                    original.name(),
                    copy.name()
                );
            }
        }
    }
    Ok(())
}

fn is_being_copied(original: &Input, copy: &Input, is_compressed: bool) -> io::Result<bool> {
    let (Some(original), Some(copy)) = (original.snapshot(), copy.snapshot()) else {
        return Ok(false);
    };
    let may_be_copy = is_compressed || original.starts_with(copy)?;
    Ok(may_be_copy && copy.open()?.is_being_written())
}
