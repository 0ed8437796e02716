//! Implements Hadoop's partitioners and comparators for our shuffle.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_job::shuffle::{Keying, ShuffleBuffer};
use mrtools_job::{java_hash, partition_of};
use mrtools_record::{Result, Span, Text};

use super::fields::KeyFields;
use super::step::Step;
use super::syntax::Syntax;

/// How a job's keys are partitioned and ordered.
#[derive(Clone, Debug)]
pub struct KeyRules {
    pub partitions: usize,
    pub hash: Hash,
    /// The comparator's key fields. With `None`, text keys are compared bytewise.
    pub order: Option<KeyFields>,
    /// Whether the keys are byte offsets of lines, which are hashed and compared as numbers.
    pub are_offsets: bool,
}

/// How a key is hashed to choose its partition.
#[derive(Clone, Debug)]
pub enum Hash {
    /// `HashPartitioner`, which hashes the whole key.
    Bytes,
    /// `KeyFieldBasedPartitioner` without options, which hashes the key as a Java string.
    String,
    /// `KeyFieldBasedPartitioner` with options, which hashes the selected key fields.
    Fields(KeyFields),
}

impl KeyRules {
    #[inline]
    fn partition(&self, key: &[u8]) -> usize {
        let hash = match &self.hash {
            _ if self.partitions == 1 => 0,
            Hash::Bytes if self.are_offsets => offset_of(key) as i32,
            Hash::Bytes => java_hash(1, key),
            Hash::String => String::from_utf8_lossy(key)
                .encode_utf16()
                .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())),
            Hash::Fields(fields) => {
                fields.of(String::from_utf8_lossy(key).as_bytes()).fold(0, java_hash)
            }
        };
        partition_of(hash, self.partitions)
    }
}

/// Parses a key that is a decimal byte offset.
fn offset_of(key: &[u8]) -> u64 {
    key.iter()
        .fold(0, |offset: u64, digit| offset.wrapping_mul(10).wrapping_add((digit & 15).into()))
}

/// Converts one step's output lines to the next step's input syntax, and computes each record's
/// partition and sort key for the shuffle.
pub struct StepConnector<'a> {
    rules: &'a KeyRules,
    from: &'a Syntax,
    to: &'a Syntax,
    /// A fixed partition for all records. A combiner's output stays in its input's partition.
    partition: Option<usize>,
    /// The total size of the keys and values as Hadoop would serialize them.
    pub bytes: AtomicU64,
}

impl<'a> StepConnector<'a> {
    pub fn new(
        rules: &'a KeyRules,
        from: &'a Step,
        to: &'a Step,
        partition: Option<usize>,
    ) -> Self {
        StepConnector { rules, from: &from.prints, to: &to.reads, partition, bytes: 0.into() }
    }
}

/// Returns the serialized size of a Hadoop `Text` of `len` bytes, including its length prefix.
#[inline]
fn serialized(len: usize) -> u64 {
    (len + if len < 128 { 1 } else { 2 + len.ilog2() as usize / 8 }) as u64
}

impl Keying for StepConnector<'_> {
    fn partitions(&self) -> usize {
        self.rules.partitions
    }

    fn key(&self, lines: &[u8], keyed: &mut ShuffleBuffer) -> Result<()> {
        let rules = self.rules;
        let mut text = Text::from(lines);
        let mut scratch = Text::default();
        let mut start = 0;
        let mut bytes = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            let printed = Span::new(std::mem::replace(&mut start, end + 1), end);
            let (line, key_len, value_len) =
                self.to.convert(self.from, &mut text, printed, &mut scratch);
            let key = line.part(0..key_len);
            bytes += if rules.are_offsets { 8 } else { serialized(key_len) }
                + value_len.map_or(0, serialized);
            let order = match &rules.order {
                None if !rules.are_offsets => key,
                order => {
                    scratch.clear();
                    match order {
                        Some(fields) => fields.write_order(&text[key], &mut scratch),
                        None => scratch.extend(&offset_of(&text[key]).to_be_bytes()),
                    }
                    text.build(|text| text.extend(&scratch))
                }
            };
            keyed.push(
                &text,
                self.partition.unwrap_or_else(|| rules.partition(&text[key])),
                order,
                key_len,
                line,
            );
            text.truncate(lines.len());
        }
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }
}
