//! Detects an input's encoding from its first bytes.

use std::io::{self, Read};

use mrtools_record::scan::binary::{has_non_text_bytes, is_binary};
use mrtools_record::scan::leading_nuls;
use mrtools_record::{Result, Text, fail, show};

use super::encoding::{Encoding, is_utf_16};
use super::exclusions;
use super::file::Input;
use crate::codec::Codec;
use crate::file_formats::describe_format;
use crate::output::is_written_by_jobs;

/// The number of bytes sampled, after any leading NULs.
const SAMPLE: usize = 4096;

/// How many leading NULs a head keeps. A disk image has its signature after 32 KiB of them.
pub const KEPT_NULS: usize = 64 << 10;

/// Extensions of compressed files that have no [`Codec`]. Not all of those have a signature.
const OTHER_EXTENSIONS: [&str; 9] = ["7z", "br", "lz", "lzma", "lzo", "snappy", "tgz", "z", "zip"];

/// A sample of the first bytes of an input.
#[derive(Default)]
pub struct Head {
    /// How many NULs came before `bytes`, and were not kept.
    pub skipped_nuls: u64,
    pub bytes: Text,
    /// Whether the sample reaches the end of the input.
    pub is_all: bool,
}

impl Head {
    /// Reads a sample, skipping at most `max_nuls` leading NULs. If `is_live`, it stops at the
    /// first whole line, so that a single short line from a pipe is not held up.
    pub fn read(source: &mut dyn Read, is_live: bool, max_nuls: u64) -> io::Result<Head> {
        let mut head = Head::default();
        loop {
            let nuls = leading_nuls(&head.bytes);
            let may_skip = nuls == head.bytes.len() && head.skipped_nuls < max_nuls;
            if may_skip && nuls > KEPT_NULS {
                head.skipped_nuls += (nuls - KEPT_NULS) as u64;
                head.bytes.truncate(KEPT_NULS);
            }
            let is_enough = head.bytes.len() >= nuls.min(2 * KEPT_NULS) + SAMPLE
                || (is_live && head.bytes.contains(&b'\n') && !Codec::is_undecided(&head.bytes));
            if is_enough || head.is_all {
                return Ok(head);
            }
            let room = head.bytes.len().max(SAMPLE);
            let count = source.read(&mut head.bytes.spare(room)[..room])?;
            head.bytes.advance(count);
            head.is_all = count == 0;
        }
    }

    /// Detects the encoding, or fails if the data is neither text nor a supported encoding of it.
    /// If `is_decoded`, a layer has already been decoded, so the file extension is ignored.
    pub fn encoding(&self, input: &Input, is_decoded: bool) -> Result<Encoding> {
        let nuls = leading_nuls(&self.bytes);
        let head = &(*self.bytes)[..self.bytes.len().min(nuls + SAMPLE)];
        if let Some(codec) = Codec::of_content(head) {
            return Ok(Encoding::Compressed(codec));
        }
        if is_utf_16(head) {
            return Ok(Encoding::Utf16);
        }
        if let Some(codec) = Codec::of_truncated(head, &input.path).filter(|_| !is_decoded) {
            fail!("{}", input.cannot_decode(codec));
        }
        let leave_out = || {
            let name = input.path.file_name().unwrap_or_default().as_encoded_bytes();
            let name = exclusions::escape(&String::from_utf8_lossy(name));
            format!("leave it out with --exclude {}", show::word(name.as_bytes()))
        };
        if let Some(format) = describe_format(head) {
            let remedy = if input.is_walked { format!(", or {}", leave_out()) } else { "".into() };
            fail!("{} is {format}{remedy}", input.name());
        }
        if !is_decoded && has_non_text_bytes(head) {
            check_extension(input)?;
        }
        // Keys may be any bytes, so a job's own output is never rejected as binary.
        let is_part =
            input.path.file_name().and_then(|name| name.to_str()).is_some_and(is_written_by_jobs);
        if input.is_walked && !is_part && is_binary(&head[nuls..]) {
            fail!("{} is a binary file; {}", input.name(), leave_out());
        }
        Ok(Encoding::Plain)
    }
}

/// For an input that is not text, fails if its extension is that of a compressed format.
fn check_extension(input: &Input) -> Result<()> {
    let extension = input.path.extension().unwrap_or_default().to_ascii_lowercase();
    match Codec::of_extension(&input.path) {
        Some(Codec::Lz4) => fail!(
            "{}, or in Hadoop's own framing, which hadoop fs -text reads",
            input.cannot_decode(Codec::Lz4)
        ),
        Some(codec) => fail!("{}", input.cannot_decode(codec)),
        None if OTHER_EXTENSIONS.iter().any(|other| extension == *other) => fail!(
            "{} is damaged, or compressed as .{}, which cannot be read; unpack it first",
            input.name(),
            extension.display()
        ),
        None => Ok(()),
    }
}
