//! The options that say which records belong together.

use mrtools_sort::{KeyDefinition, KeyOptions, SortKeys};

use crate::partition::Partitioner;

/// How records are grouped by key, sorted and partitioned.
#[derive(Clone, Debug)]
pub struct Grouping {
    /// How many fields make the key.
    pub key_fields: usize,
    /// The secondary sort within each key. Ties keep their input order.
    pub sort_by: Vec<KeyDefinition>,
    /// How many part files or reducer programs there are.
    pub partitions: usize,
    /// Number of leading key fields to partition by; `None` uses the whole key.
    pub partition_fields: Option<usize>,
}

impl Grouping {
    /// Returns a grouping with one partition and a key of `key_fields` fields.
    pub fn by(key_fields: usize) -> Grouping {
        Grouping { key_fields, sort_by: Vec::new(), partitions: 1, partition_fields: None }
    }

    /// Returns the partitioner for this grouping.
    pub fn partitioner(&self) -> Partitioner {
        Partitioner::new(self.partitions, self.key_fields, self.partition_fields)
    }

    /// Returns the order of the records: by the bytes of their key, and then by `sort_by`.
    pub fn sort_keys(&self) -> SortKeys {
        SortKeys::leading(Some(self.key_fields), KeyOptions::default(), b'\t').then(&self.sort_by)
    }
}
