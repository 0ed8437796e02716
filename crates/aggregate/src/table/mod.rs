//! A hash table from keys to a few cells of state, built for lookups in batches.
//!
//! A slot holds its key's cell and the state's cells side by side, so that a lookup touches one
//! place in memory, which is fetched while the rest of the batch is hashed.

pub mod scalar;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrtools_io::{Pages, prefetch};
use mrtools_record::{PAD, Result, Span, Text, equal_padded, load_u64, load_u128};

/// The most keys in one lookup. Their slots should all fit the first-level cache.
pub const MAX_BATCH: usize = 256;

/// A key of up to this many bytes is its own cell, with its length plus one in the top byte.
const INLINE: usize = 15;

/// The top byte of a longer key's cell. Below it are the key's offset in `long_keys` and its hash.
const LONG: u128 = 0xFF << 120;
const LONG_SIGNATURE: u128 = LONG | u64::MAX as u128;

/// For each length of an inline key, the bits that it fills and its top byte.
const INLINE_FORMS: [(u128, u128); INLINE + 1] = {
    let mut forms = [(0, 0); INLINE + 1];
    let mut len = 0;
    while len <= INLINE {
        forms[len] = ((1 << (8 * len)) - 1, (len as u128 + 1) << 120);
        len += 1;
    }
    forms
};

/// Up to this size a table is kept sparse, since a collision costs a mispredicted branch.
const SPARSE_BYTES: usize = 128 << 10;

pub struct Table {
    /// Slots of `stride` cells. An empty slot is all zeros.
    cells: Pages<u128>,
    stride: usize,
    /// The number of slots is two to this power.
    slot_bits: u32,
    len: usize,
    /// Each has its length before it.
    long_keys: Text,
    /// Seeded at random, so that no input can be prepared to collide.
    hasher: RandomState,
}

impl Table {
    /// A table with room for one batch, and `state_cells` for each key.
    pub fn new(state_cells: usize) -> Result<Table> {
        let (stride, slot_bits) = (1 + state_cells, (2 * MAX_BATCH).ilog2());
        let cells = Pages::zeroed(stride << slot_bits)?;
        Ok(Table {
            cells,
            stride,
            slot_bits,
            len: 0,
            long_keys: Text::default(),
            hasher: RandomState::default(),
        })
    }

    pub fn keys(&self) -> usize {
        self.len
    }

    /// The memory of the slots.
    pub fn slot_bytes(&self) -> usize {
        size_of_val(&*self.cells)
    }

    /// The memory of the keys that are too long for their slots.
    pub fn key_bytes(&self) -> usize {
        self.long_keys.len()
    }

    /// Whether a larger table would be faster.
    pub fn is_crowded(&self) -> bool {
        !self.has_room()
            || (self.slot_bytes() < SPARSE_BYTES && self.len > 1 << (self.slot_bits - 4))
    }

    /// Whether another batch of new keys would fit.
    pub fn has_room(&self) -> bool {
        self.len + MAX_BATCH <= 5 << (self.slot_bits - 3)
    }

    /// All cells. [`Table::find`] gives indexes into them.
    #[inline]
    pub fn cells(&mut self) -> &mut [u128] {
        &mut self.cells
    }

    /// Sets each of `places` to the index of the first state cell of a key, which is added if it is
    /// new. The table must have room.
    pub fn find(&mut self, text: &Text, keys: &[Span], places: &mut [usize]) {
        let Table { cells, stride, slot_bits, len, long_keys, hasher } = self;
        let (cells, stride, padded) = (&mut **cells, *stride, text.padded());
        let mut signatures = [0; MAX_BATCH];
        for ((key, signature), place) in keys.iter().zip(&mut signatures).zip(&mut *places) {
            *signature = match INLINE_FORMS.get(key.len()) {
                Some((filled, top)) => (load_u128(padded, key.start as usize) & filled) | top,
                None => LONG | u128::from(hasher.hash_one(&text[*key])),
            };
            *place = home(hasher, *signature, *slot_bits) * stride;
            prefetch(cells, *place);
            if stride > 2 {
                prefetch(cells, *place + stride - 1);
            }
        }
        for ((key, &signature), place) in keys.iter().zip(&signatures).zip(places) {
            let mut at = *place;
            while cells[at] != signature || signature >= LONG {
                if cells[at] == 0 {
                    cells[at] = if signature >= LONG {
                        signature | store(long_keys, text, *key)
                    } else {
                        signature
                    };
                    *len += 1;
                    break;
                }
                if cells[at] & LONG_SIGNATURE == signature
                    && signature >= LONG
                    && is_stored(long_keys, cells[at], padded, *key)
                {
                    break;
                }
                at = if at + stride == cells.len() { 0 } else { at + stride };
            }
            *place = at + 1;
        }
    }

    /// Doubles the number of slots.
    pub fn grow(&mut self) -> Result<()> {
        self.slot_bits += 1;
        let old = std::mem::replace(&mut self.cells, Pages::zeroed(self.stride << self.slot_bits)?);
        let (cells, stride) = (&mut *self.cells, self.stride);
        // A slot's number is the top of its hash, so this writes nearly in order.
        for slot in old.chunks_exact(stride).filter(|slot| slot[0] != 0) {
            let mut at = home(&self.hasher, signature_of(slot[0]), self.slot_bits) * stride;
            while cells[at] != 0 {
                at = if at + stride == cells.len() { 0 } else { at + stride };
            }
            cells[at..at + stride].copy_from_slice(slot);
        }
        Ok(())
    }

    /// Empties the table. `visit` gets each key's bytes with padding, their count, and the
    /// state cells.
    #[inline]
    pub fn drain(
        &mut self,
        mut visit: impl FnMut(&[u8], usize, &[u128]) -> Result<()>,
    ) -> Result<()> {
        let (mut filled, mut keys) = ([0; 64], [[0; 16 + PAD]; 64]);
        for slots in self.cells.chunks_mut(filled.len() * self.stride) {
            // Listing the filled slots first avoids a mispredicted branch for each, and gives time
            // to fetch their long keys.
            let mut count = 0;
            for at in (0..slots.len()).step_by(self.stride) {
                filled[count] = at;
                keys[count][..16].copy_from_slice(&slots[at].to_le_bytes());
                count += usize::from(slots[at] != 0);
                let long_key = if slots[at] >= LONG { offset_in(slots[at]) } else { 0 };
                prefetch(self.long_keys.padded(), long_key);
            }
            for (&at, inline) in filled[..count].iter().zip(&keys) {
                let (cell, state) = (slots[at], &slots[at + 1..at + self.stride]);
                let (key, len) = if cell >= LONG {
                    let key = stored(&self.long_keys, cell);
                    (&self.long_keys.padded()[key.start as usize..], key.len())
                } else {
                    (&inline[..], (cell >> 120) as usize - 1)
                };
                visit(key, len, state)?;
            }
            if count > 0 {
                slots.fill(0);
            }
        }
        self.len = 0;
        self.long_keys.clear();
        Ok(())
    }
}

#[inline]
fn home(hasher: &RandomState, signature: u128, slot_bits: u32) -> usize {
    // The multiplication carries every bit of the hash into the top ones.
    (hasher.hash_one(signature).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - slot_bits)) as usize
}

#[inline]
fn signature_of(cell: u128) -> u128 {
    if cell >= LONG { cell & LONG_SIGNATURE } else { cell }
}

#[inline]
fn offset_in(cell: u128) -> usize {
    (cell >> 64) as u32 as usize
}

/// Keeps a long key, and returns its offset as it stands in a cell.
#[inline]
fn store(long_keys: &mut Text, text: &Text, key: Span) -> u128 {
    let offset = long_keys.len();
    long_keys.extend(&(key.len() as u32).to_le_bytes());
    long_keys.extend_from(text, key);
    (offset as u128) << 64
}

#[inline]
fn stored(long_keys: &Text, cell: u128) -> Span {
    let start = offset_in(cell) + 4;
    Span::new(start, start + load_u64(long_keys.padded(), start - 4) as u32 as usize)
}

#[inline]
fn is_stored(long_keys: &Text, cell: u128, padded: &[u8], key: Span) -> bool {
    let stored = stored(long_keys, cell);
    let (ours, theirs) =
        (&long_keys.padded()[stored.start as usize..], &padded[key.start as usize..]);
    stored.len() == key.len() && equal_padded(ours, theirs, key.len())
}
