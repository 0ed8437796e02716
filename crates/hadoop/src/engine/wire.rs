//! What Hadoop passes to a task, and takes from a map task.
//!
//! Records go between our map and reduce tasks in Hadoop Streaming's `rawbytes`: a key and a
//! value, each after its length.
//!
//! The value is the record's line. The key is a token that Hadoop hashes to the record's partition,
//! what the record is sorted by, and if order matters, its place in the input.

use std::io::{self, BufRead, Read};
use std::path::Path;

use mrtools_io::{Sink, is_encoded};
use mrtools_job::{java_hash, partition_of};
use mrtools_record::{Context, Result, Text, fail, show};

pub const TOKEN_LEN: usize = 4;
const PIECE: usize = 128 << 10;

/// Bytes that BinaryPartitioner sends to `partition`. Its hash reads them as digits in base 31.
pub fn token(partition: usize, partitions: usize) -> [u8; TOKEN_LEN] {
    let of_zero = partition_of(java_hash(1, &[0; TOKEN_LEN]), partitions);
    let number = (partition + partitions - of_zero) % partitions;
    [3, 2, 1, 0].map(|place| (number / 31_usize.pow(place) % 31) as u8)
}

/// Appends a number in bytes that order as it does, whatever follows them.
pub fn write_number(number: u64, out: &mut Vec<u8>) {
    let digits = &number.to_be_bytes()[number.leading_zeros() as usize / 8..];
    out.push(digits.len() as u8);
    out.extend(digits);
}

pub fn write(key: &[&[u8]], line: &[u8], out: &mut Text) {
    for parts in [key, &[line]] {
        out.extend(&(parts.iter().map(|part| part.len() as u32).sum::<u32>()).to_be_bytes());
        parts.iter().for_each(|part| out.extend(part));
    }
}

/// Appends the next record's line, unless it is empty. Returns false at the end.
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

/// Passes on a map task's input, unless that is still encoded. It is the start of its file if `is_first`.
pub fn pump_lines(name: &Path, mut is_first: bool, pipe: &dyn Sink) -> Result<()> {
    let mut stdin = io::stdin().lock();
    let mut piece = Vec::new();
    while stdin
        .by_ref()
        .take(PIECE as u64)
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

/// Passes on a reduce task's input as lines.
pub fn pump_records(pipe: &dyn Sink) -> Result<()> {
    let mut stdin = io::BufReader::with_capacity(PIECE, io::stdin());
    let mut lines = Text::default();
    while read_line(&mut stdin, &mut lines)? {
        if lines.len() > PIECE {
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
