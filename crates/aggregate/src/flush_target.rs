//! The destination of a `HashAggregator`'s records, and the second aggregation pass over those that
//! were partitioned by hash.

use mrtools_record::{Padded, Result, Text};
use mrtools_sort::{Loader, Record};

use crate::hash_partitions::{HashPartitions, MergedShard};
use crate::item::Items;
use crate::plan::ReducePlan;
use crate::table::scalar::{self, OverflowNumbers};
use crate::table::{MAX_BATCH, Table};
use crate::table_policy::TablePolicy;

/// While partitioned records are moved to the sorter, they take up to this many times their size.
const PEAK_FACTOR: usize = 2;

/// Receives the records that leave or bypass the hash table. They go to the hash partitions if
/// there are any, and otherwise to the sorter.
pub struct FlushTarget {
    pub loader: Loader,
    /// Set once a table has overflowed, if its states can be aggregated again.
    pub hash_partitions: Option<HashPartitions>,
    /// The bytes of `hash_partitions` for which sorter memory has been reserved.
    reserved: usize,
}

impl FlushTarget {
    pub fn new(loader: Loader) -> FlushTarget {
        FlushTarget { loader, hash_partitions: None, reserved: 0 }
    }

    /// Adds a record with this key, whose items `write_items` appends. Reports the key to
    /// `table_policy`.
    #[inline]
    pub fn build(
        &mut self,
        key: Padded<'_>,
        table_policy: &mut TablePolicy,
        write_items: impl FnOnce(&mut Text),
    ) -> Result<()> {
        let Some(hash_partitions) = &mut self.hash_partitions else {
            table_policy.sent(&key);
            return self.loader.build(key, write_items);
        };
        table_policy
            .sent_hash(hash_partitions.build(key, write_items, |record| self.loader.push(record))?);
        if hash_partitions.bytes() > self.reserved {
            self.loader.reserve(PEAK_FACTOR * (hash_partitions.bytes() - self.reserved));
            self.reserved = hash_partitions.bytes();
        }
        Ok(())
    }

    /// Takes the partitioned records, if any, and releases the sorter memory reserved for them.
    pub fn take_partitions(&mut self) -> Option<HashPartitions> {
        self.loader.unreserve(PEAK_FACTOR * std::mem::take(&mut self.reserved));
        self.hash_partitions
            .as_mut()
            .map(std::mem::take)
            .filter(|hash_partitions| !hash_partitions.is_empty())
    }
}

/// Merges the partitioned records of each key into one record.
#[repr(align(128))]
pub struct PartitionAggregator<'a> {
    plan: &'a ReducePlan,
    table: Option<Table>,
    record: Text,
}

impl<'a> PartitionAggregator<'a> {
    /// Creates an aggregator for `plan`, whose states must all be scalar.
    pub fn new(plan: &'a ReducePlan) -> PartitionAggregator<'a> {
        PartitionAggregator { plan, table: None, record: Text::default() }
    }

    /// Calls `visit` with one merged record for each key in `gathered`, in no particular order.
    /// Returns the number of keys.
    pub fn merge_partitions(
        &mut self,
        gathered: MergedShard,
        mut visit: impl FnMut(Record<'_>) -> Result<()>,
    ) -> Result<u64> {
        let mut keys = 0;
        let states = &self.plan.states;
        for partition in gathered.partitions() {
            let mut overflow = OverflowNumbers::default();
            gathered.for_each_batch(partition, |batch| {
                let table = batch.table_with_room(&mut self.table, states.len())?;

                let places = &mut [0; MAX_BATCH][..batch.keys.len()];
                table.find(batch.padded, batch.keys, places);
                let cells = table.cells();
                for (index, &place) in places.iter().enumerate() {
                    for item in Items::new(batch.payload(index)) {
                        scalar::fold_value(
                            states[item.state].kind,
                            &mut cells[place + item.state],
                            item.value,
                            &mut overflow,
                        );
                    }
                }
                Ok(())
            })?;
            let Some(table) = &mut self.table else { continue };
            keys += table.keys() as u64;
            table.drain(|key, cells| {
                let record = &mut self.record;
                record.clear();
                record.extend_padded(key);
                cells.iter().enumerate().for_each(|(index, &cell)| {
                    scalar::write_item(record, index, cell, &mut overflow)
                });
                visit(Record::new(record.padded(), key.len()))
            })?;
        }
        Ok(keys)
    }
}
