//! A hash table from keys to a few 128-bit cells of state, built for batched lookups.
//!
//! A slot holds its key cells and state cells side by side, so a lookup touches one place in
//! memory, which is prefetched while the rest of the batch is hashed.

mod keys;
pub mod scalar;

use mrtools_io::{Pages, prefetch};
use mrtools_record::{PAD, Padded, Result, Span};

use keys::Keys;

/// The maximum number of keys in one lookup. Their slots should all fit the L1 cache.
pub const MAX_BATCH: usize = 256;

/// The memory limit of one table, since long keys are addressed by 32-bit offsets.
pub const MAX_MEMORY: usize = 1 << 31;

/// Up to this size a table is kept sparse, since a collision costs a mispredicted branch.
const SPARSE_BYTES: usize = 256 << 10;

/// The number of cells that a growing table pre-faults at a time.
const POPULATED_CELLS: usize = 1 << 17;

/// An open-addressing hash table with linear probing. It grows only in [`Table::make_room`].
pub struct Table {
    /// Slots of `stride` cells. An empty slot is all zeros.
    cells: Pages<u128>,
    /// The key cells per slot: one, or two if that lets many more keys be stored inline.
    key_cells: usize,
    stride: usize,
    /// The number of slots is two to this power.
    slot_bits: u32,
    len: usize,
    keys: Keys,
}

impl Table {
    /// Creates a table with room for one batch and `state_cells` cells for each key. The number of
    /// key cells is chosen from the key lengths in `sample`.
    pub fn new(state_cells: usize, sample: impl ExactSizeIterator<Item = usize>) -> Result<Table> {
        let key_cells = Keys::cells_for(sample);
        let stride = key_cells + state_cells;
        let slot_bits = (2 * MAX_BATCH).ilog2();
        let cells = Pages::zeroed(stride << slot_bits)?;
        cells.populate(0..cells.len());
        Ok(Table { cells, key_cells, stride, slot_bits, len: 0, keys: Keys::default() })
    }

    /// Returns the number of keys.
    pub fn keys(&self) -> usize {
        self.len
    }

    /// Returns the size of the slot array in bytes.
    pub fn slot_bytes(&self) -> usize {
        size_of_val(&*self.cells)
    }

    /// Makes room for one more batch, or returns false if the table must be flushed instead.
    ///
    /// The table grows if that helps, as long as its slots stay within `allowance` and its total
    /// size within `memory`. `attached` is the size of the outside data that its cells refer to.
    pub fn make_room(&mut self, memory: usize, allowance: usize, attached: usize) -> Result<bool> {
        let slots = self.slot_bytes();
        let attached = self.keys.bytes() + attached;
        // While it grows, the old slots and the new ones are both mapped.
        if self.is_crowded() && 2 * slots <= allowance && 3 * slots + attached <= memory {
            return self.grow().map(|()| true);
        }
        Ok(self.has_room() && attached <= allowance.min(memory.saturating_sub(slots)))
    }

    /// Whether a larger table would be faster.
    fn is_crowded(&self) -> bool {
        // Growing for speed is worth its cost only for a table that gets many lookups.
        let is_busy = self.keys.lookups > 16 << self.slot_bits;
        !self.has_room()
            || (is_busy
                && self.slot_bytes() <= SPARSE_BYTES
                && self.len > 1 << (self.slot_bits - 5))
    }

    /// Whether another batch of new keys would fit.
    fn has_room(&self) -> bool {
        self.len + MAX_BATCH <= 5 << (self.slot_bits - 3)
    }

    /// Returns all cells. [`Table::find`] gives indexes into them.
    #[inline]
    pub fn cells(&mut self) -> &mut [u128] {
        &mut self.cells
    }

    /// Looks up `keys`, inserting new ones, and sets each of `places` to the index of that key's
    /// first state cell. The table must have room.
    pub fn find(&mut self, padded: Padded<'_>, keys: &[Span], places: &mut [usize]) {
        self.keys.lookups += keys.len();
        if keys.len() > 1 && are_equal(padded, keys) {
            self.find(padded, &keys[..1], &mut places[..1]);
            return places.fill(places[0]);
        }
        if self.key_cells == 1 {
            self.find_in::<1>(padded, keys, places)
        } else {
            self.find_in::<2>(padded, keys, places)
        }
    }

    fn find_in<const N: usize>(&mut self, padded: Padded<'_>, keys: &[Span], places: &mut [usize]) {
        let cells = &mut *self.cells;
        let stride = self.stride;
        let slot_bits = self.slot_bits;
        let hasher = self.keys.hasher();
        let mut signatures = [[0; N]; MAX_BATCH];
        for ((&key, signature), place) in keys.iter().zip(&mut signatures).zip(&mut *places) {
            *signature = hasher.signature(padded, key);
            *place = hasher.home(signature, slot_bits) * stride;
            prefetch(cells, *place);
            if stride > 2 {
                prefetch(cells, *place + stride - 1);
            }
        }
        if self.keys.are_out_of_cache() {
            places.iter().for_each(|&place| self.keys.fetch_long(cells[place]));
        }
        // Most keys are in their home slot, but which ones is unpredictable. The others are
        // collected without a branch and probed afterwards, which also leaves time to prefetch
        // their next slots.
        let mut unsettled = [0; MAX_BATCH];
        let mut count = 0;
        for (row, (signature, place)) in signatures.iter().zip(&mut *places).enumerate() {
            unsettled[count % MAX_BATCH] = row;
            count += usize::from(!Keys::is_whole_in(&cells[*place..*place + N], signature));
            *place += N;
        }
        unsettled[..count].iter().for_each(|&row| prefetch(cells, places[row] + stride));
        for &row in &unsettled[..count] {
            let key = keys[row];
            let signature = &signatures[row];
            let mut at = places[row] - N;
            while !self.keys.is_in(&cells[at..at + N], signature, padded, key) {
                if cells[at] == 0 {
                    cells[at..at + N].copy_from_slice(signature);
                    self.keys.store(&mut cells[at], padded, key);
                    self.len += 1;
                    break;
                }
                at = if at + stride == cells.len() { 0 } else { at + stride };
            }
            places[row] = at + N;
        }
    }

    /// Doubles the number of slots.
    fn grow(&mut self) -> Result<()> {
        self.slot_bits += 1;
        let old = std::mem::replace(&mut self.cells, Pages::zeroed(self.stride << self.slot_bits)?);
        let stride = self.stride;
        let hasher = self.keys.hasher();
        let len = self.cells.len();
        // A slot's index is the top bits of its hash, so rehashing writes nearly in order, and new
        // pages can be faulted in as old ones are freed. The exception is keys that wrapped around
        // from the end of the table to its first slots.
        self.cells.populate(len - stride..len);
        let mut reached = 0;
        let mut populated = 0;
        old.consume(CHUNK_SLOTS * stride, |slots| {
            reached += 2 * slots.len();
            if reached + POPULATED_CELLS / 2 > populated && populated < len {
                self.cells.populate(populated..populated + POPULATED_CELLS);
                populated += POPULATED_CELLS;
            }
            let cells = &mut *self.cells;
            for &from in filled(slots, stride, &mut [0; CHUNK_SLOTS]) {
                let slot = &slots[from..from + stride];
                let mut at =
                    hasher.home_of_stored(&slot[..self.key_cells], self.slot_bits) * stride;
                while cells[at] != 0 {
                    at = if at + stride == cells.len() { 0 } else { at + stride };
                }
                cells[at..at + stride].iter_mut().zip(slot).for_each(|(to, from)| *to = *from);
            }
            Ok(())
        })
    }

    /// Empties the table, calling `visit` with each key and its state cells.
    #[inline]
    pub fn drain(&mut self, visit: impl FnMut(Padded<'_>, &[u128]) -> Result<()>) -> Result<()> {
        let mut read = reader(&self.keys, self.key_cells, self.stride, visit);
        for slots in self.cells.chunks_mut(CHUNK_SLOTS * self.stride) {
            if read(slots)? {
                slots.fill(0);
            }
        }
        drop(read);
        self.len = 0;
        self.keys.clear();
        Ok(())
    }

    /// Like [`Table::drain`], but frees the table's memory as it goes.
    pub fn consume(self, visit: impl FnMut(Padded<'_>, &[u128]) -> Result<()>) -> Result<()> {
        let mut read = reader(&self.keys, self.key_cells, self.stride, visit);
        self.cells.consume(CHUNK_SLOTS * self.stride, |slots| read(slots).map(drop))
    }
}

/// Returns a closure that calls `visit` for each key in a chunk of slots, and returns whether the
/// chunk had any.
#[inline]
fn reader(
    keys: &Keys,
    key_cells: usize,
    stride: usize,
    mut visit: impl FnMut(Padded<'_>, &[u128]) -> Result<()>,
) -> impl FnMut(&[u128]) -> Result<bool> {
    let mut places = [0; CHUNK_SLOTS];
    let mut spelled = [[0; 32 + PAD]; CHUNK_SLOTS];
    move |slots| {
        let places = filled(slots, stride, &mut places);
        // A separate pass gives the prefetches time to complete.
        for (&at, bytes) in places.iter().zip(&mut spelled) {
            keys.fetch(&slots[at..at + key_cells], bytes);
        }
        for (&at, bytes) in places.iter().zip(&spelled) {
            visit(keys.read(slots[at], bytes), &slots[at + key_cells..at + stride])?;
        }
        Ok(!places.is_empty())
    }
}

/// Whether all `keys` are equal, as under `-K 0` or in a long run of one key. Starts from the last
/// key, which rules out most batches at once.
#[inline]
fn are_equal(padded: Padded<'_>, keys: &[Span]) -> bool {
    let first = padded.slice(keys[0].range());
    keys.iter().rev().all(|key| padded.slice(key.range()) == first)
}

/// The number of slots scanned at a time when draining or growing.
const CHUNK_SLOTS: usize = 64;

/// Returns the offsets of the occupied slots. Listing them first avoids a mispredicted branch for
/// each slot.
#[inline]
fn filled<'a>(slots: &[u128], stride: usize, places: &'a mut [usize; CHUNK_SLOTS]) -> &'a [usize] {
    let mut count = 0;
    for at in (0..slots.len()).step_by(stride) {
        places[count] = at;
        count += usize::from(slots[at] != 0);
    }
    &places[..count]
}
