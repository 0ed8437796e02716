//! Finds a record's partition by Hadoop's hash of its key.

/// Returns Java's hash of `bytes`, which treats them as signed.
#[inline]
pub fn java_hash(seed: i32, bytes: &[u8]) -> i32 {
    bytes.iter().fold(seed, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()))
}

/// Returns the partition that Hadoop assigns to a hash.
#[inline]
pub fn partition_of(hash: i32, partitions: usize) -> usize {
    ((hash & i32::MAX) as u32 % partitions as u32) as usize
}

/// Finds the partition of a record.
#[derive(Clone, Copy, Debug)]
pub struct Partitioner {
    /// How many partitions there are.
    pub count: usize,
    fields: usize,
    seed: i32,
}

impl Partitioner {
    /// Returns a partitioner that matches Hadoop's `HashPartitioner`, or with `prefix`, its
    /// `KeyFieldBasedPartitioner` on that many leading fields.
    pub fn new(count: usize, key_fields: usize, prefix: Option<usize>) -> Partitioner {
        Partitioner { count, fields: prefix.unwrap_or(key_fields), seed: prefix.is_none().into() }
    }

    /// Returns the leading fields that decide a line's partition, and how many of them are missing.
    #[inline]
    pub fn hashed_fields<'a>(&self, line: &'a [u8]) -> (&'a [u8], usize) {
        let Some(mut lacking) = self.fields.checked_sub(1) else { return (&[], 0) };
        for (at, &byte) in line.iter().enumerate() {
            if byte == b'\t' {
                let Some(left) = lacking.checked_sub(1) else { return (&line[..at], 0) };
                lacking = left;
            }
        }
        (line, lacking)
    }

    /// Returns a line's partition. The line may be truncated after its key.
    #[inline]
    pub fn of_line(&self, line: &[u8]) -> usize {
        if self.count == 1 {
            return 0;
        }
        let (fields, lacking) = self.hashed_fields(line);
        let hash =
            (0..lacking).fold(java_hash(self.seed, fields), |hash, _| java_hash(hash, b"\t"));
        partition_of(hash, self.count)
    }
}
