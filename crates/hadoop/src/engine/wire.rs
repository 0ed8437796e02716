//! The format of the data that Hadoop passes to a task, and takes from a map task.
//!
//! Records go from our map tasks to our reduce tasks in Hadoop Streaming's `rawbytes` format: a
//! length-prefixed key, then a length-prefixed value.
//!
//! The value is the record's line. The key is a token that Hadoop hashes to the record's partition,
//! then the sort key, then, if order matters, the record's position in the input.

use std::io::{self, BufRead, Read};
use std::path::Path;

use mrtools_io::{Sink, is_encoded};
use mrtools_job::{java_hash, partition_of};
use mrtools_record::{Context, Result, Text, fail, show};

/// The length of the partition token at the start of each key.
pub const TOKEN_LEN: usize = 4;
/// The buffer size for copying a task's stdin.
const BUFFER_BYTES: usize = 128 << 10;

/// Returns a key prefix that Hadoop's `BinaryPartitioner` sends to `partition`. Its hash treats the
/// bytes as digits in base 31.
pub fn token(partition: usize, partitions: usize) -> [u8; TOKEN_LEN] {
    let of_zero = partition_of(java_hash(1, &[0; TOKEN_LEN]), partitions);
    let number = (partition + partitions - of_zero) % partitions;
    [3, 2, 1, 0].map(|place| (number / 31_usize.pow(place) % 31) as u8)
}

/// Appends `number` in an order-preserving, prefix-free encoding: a length byte, then big-endian
/// bytes without leading zeros.
pub fn write_number(number: u64, out: &mut Vec<u8>) {
    let digits = &number.to_be_bytes()[number.leading_zeros() as usize / 8..];
    out.push(digits.len() as u8);
    out.extend(digits);
}

/// Appends one `rawbytes` record, whose key is the concatenation of the parts of `key`.
pub fn write(key: &[&[u8]], line: &[u8], out: &mut Text) {
    for parts in [key, &[line]] {
        out.extend(&(parts.iter().map(|part| part.len() as u32).sum::<u32>()).to_be_bytes());
        parts.iter().for_each(|part| out.extend(part));
    }
}

/// Reads one `rawbytes` record and appends its value as a line, unless the value is empty. Returns
/// false at the end of the input.
fn read_line(source: &mut impl BufRead, out: &mut Text) -> Result<bool> {
    let mut read = || {
        if source.fill_buf()?.is_empty() {
            return Ok(false);
        }
        for is_value in [false, true] {
            let mut len = [0; 4];
            source.read_exact(&mut len)?;
            let len = u32::from_be_bytes(len) as usize;
            Read::read_exact(source, &mut out.spare(len)[..len])?;
            if is_value && len > 0 {
                out.advance(len);
                out.end_line();
            }
        }
        std::io::Result::Ok(true)
    };
    read().context(|| "cannot read the records from Hadoop")
}

/// Copies a map task's stdin to `pipe`. If the split starts its file (`is_first`), fails on data
/// that is still compressed or is UTF-16.
pub fn pump_lines(name: &Path, mut is_first: bool, pipe: &dyn Sink) -> Result<()> {
    let mut stdin = io::stdin().lock();
    let mut piece = Vec::new();
    while stdin
        .by_ref()
        .take(BUFFER_BYTES as u64)
        .read_to_end(&mut piece)
        .context(|| "cannot read the lines from Hadoop")?
        > 0
    {
        if std::mem::take(&mut is_first) && is_encoded(&piece) {
            fail!(
                "{} is UTF-16, or is compressed in a way that Hadoop does not know by its name",
                show::path(name)
            );
        }
        pipe.write(&piece)?;
        piece.clear();
    }
    Ok(())
}

/// Reads a reduce task's `rawbytes` records from stdin, and writes their values to `pipe` as lines.
pub fn pump_records(pipe: &dyn Sink) -> Result<()> {
    let mut stdin = io::BufReader::with_capacity(BUFFER_BYTES, io::stdin());
    let mut lines = Text::default();
    while read_line(&mut stdin, &mut lines)? {
        if lines.len() > BUFFER_BYTES {
            pipe.write(&lines)?;
            lines.clear();
        }
    }
    pipe.write(&lines)
}

#[test]
fn every_partition_has_a_token() {
    for partitions in [1, 2, 31, 1000, 100_000] {
        assert!(
            (0..partitions)
                .all(|wanted| partition_of(java_hash(1, &token(wanted, partitions)), partitions)
                    == wanted)
        );
    }
}
