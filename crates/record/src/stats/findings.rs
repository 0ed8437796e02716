//! What the steps learn about the input that can be judged only once all of it has been read.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Facts about some of the input, such as whether a field occurred. They are merged over all
/// threads and tasks, and then checked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Filtered lines in which the source found no record, even before `-w` was applied.
    pub lines_without_record: u64,
    /// The names that the expressions use, if the source takes its names from the data.
    pub names: Vec<NameFinding>,
    /// The fields that ops read, if there was any record.
    pub op_fields: Vec<FieldFinding>,
    /// The current times, in Unix seconds, at which the years that were inferred for timestamps
    /// would be the same. `None` if no built-in mapper ran.
    pub valid_times: Option<Range<i64>>,
    /// Keys that were merged in hash partitions. Tests use it to show that they took that path.
    pub hash_partitioned_keys: u64,
}

/// Whether any line had a field of this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NameFinding {
    /// The name in the user's expression.
    pub name: String,
    /// Whether a line had it.
    pub is_seen: bool,
    /// A name in the input that it may be a misspelling of.
    pub similar: Option<String>,
}

/// Whether any record had a field at this position.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FieldFinding {
    /// The field's number, from 1.
    pub number: usize,
    /// Whether a record had it.
    pub is_seen: bool,
}

impl Findings {
    /// Adds a finding. Of several similar names it keeps the least, whichever thread was first.
    pub fn add_name(&mut self, new: NameFinding) {
        let Some(known) = self.names.iter_mut().find(|known| known.name == new.name) else {
            return self.names.push(new);
        };
        known.is_seen |= new.is_seen;
        known.similar = known.similar.take().into_iter().chain(new.similar).min();
    }

    /// Adds a finding.
    pub fn add_op_field(&mut self, new: FieldFinding) {
        match self.op_fields.iter_mut().find(|known| known.number == new.number) {
            Some(known) => known.is_seen |= new.is_seen,
            None => self.op_fields.push(new),
        }
    }

    /// Adds the findings about another part of the input.
    pub fn merge(&mut self, other: &Findings) {
        self.lines_without_record += other.lines_without_record;
        self.hash_partitioned_keys += other.hash_partitioned_keys;
        other.names.iter().for_each(|name| self.add_name(name.clone()));
        other.op_fields.iter().for_each(|&field| self.add_op_field(field));
        let ranges = self.valid_times.take().into_iter().chain(other.valid_times.clone());
        self.valid_times = ranges.reduce(|a, b| a.start.max(b.start)..a.end.min(b.end));
    }

    /// Returns the names that the expressions use and no line had.
    pub fn unseen_names(&self) -> impl Iterator<Item = &NameFinding> {
        self.names.iter().filter(|name| !name.is_seen)
    }
}
