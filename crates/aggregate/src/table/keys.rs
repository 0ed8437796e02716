//! Key storage and hashing for [`Table`](super::Table).
//!
//! Keys are compared by a fixed-size *signature*. A short key is stored inline and is its own
//! signature: the first cell holds up to 15 bytes, with the length plus one in its top byte, and
//! the second cell, if slots have one, holds 16 more. A long key's signature is its hash, with 0xFF
//! in the top byte. Its cell also holds the offset of the full key in a separate buffer.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use mrtools_io::prefetch;
use mrtools_record::{Padded, Span, Text};

const FIRST_CELL_BYTES: usize = 15;
const LONG: u128 = 0xFF << 120;
const LONG_SIGNATURE: u128 = LONG | u64::MAX as u128;

const fn inline_bytes(cells: usize) -> usize {
    16 * cells - 1
}

/// For each inline key length, the mask of the key's bytes in each cell, and the top byte.
const INLINE_MASKS: [([u128; 2], u128); inline_bytes(2) + 1] = {
    const fn low_bytes(count: usize) -> u128 {
        if count >= 16 { u128::MAX } else { (1 << (8 * count)) - 1 }
    }
    let mut forms = [([0; 2], 0); inline_bytes(2) + 1];
    let mut len = 0;
    while len < forms.len() {
        let filled = [
            low_bytes(len) & low_bytes(FIRST_CELL_BYTES),
            low_bytes(len.saturating_sub(FIRST_CELL_BYTES)),
        ];
        forms[len] = (filled, (len as u128 + 1) << 120);
        len += 1;
    }
    forms
};

/// A table's hasher, and its storage for keys that are too long to be inline.
#[derive(Default)]
pub struct Keys {
    /// The long keys, each preceded by its length as a `u32`.
    long: Text,
    hasher: KeyHasher,
    pub lookups: usize,
}

/// Computes signatures and home slots. Randomly seeded, so that input cannot be crafted to collide.
#[derive(Clone, Default)]
pub struct KeyHasher(RandomState);

impl KeyHasher {
    #[inline(always)]
    pub fn signature<const N: usize>(&self, padded: Padded<'_>, key: Span) -> [u128; N] {
        let start = key.start as usize;
        let mut signature = [0; N];
        match INLINE_MASKS[..=inline_bytes(N)].get(key.len()) {
            Some((filled, top)) => {
                signature = std::array::from_fn(|cell| {
                    padded.load_u128(start + cell * FIRST_CELL_BYTES) & filled[cell]
                });
                signature[0] |= top;
            }
            None => signature[0] = LONG | u128::from(self.0.hash_one(&padded[key.range()])),
        }
        signature
    }

    /// Returns the home slot of a signature: the slot at which probing starts.
    #[inline(always)]
    pub fn home(&self, signature: &[u128], slot_bits: u32) -> usize {
        let mut hasher = self.0.build_hasher();
        signature.iter().for_each(|&cell| hasher.write_u128(cell));
        // The multiplication mixes every bit of the hash into the top bits, which select the slot.
        (hasher.finish().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - slot_bits)) as usize
    }

    /// Returns the home slot of the key stored in a slot's key `cells`.
    #[inline]
    pub fn home_of_stored(&self, cells: &[u128], slot_bits: u32) -> usize {
        let first = if cells[0] >= LONG { cells[0] & LONG_SIGNATURE } else { cells[0] };
        match *cells {
            [_, second] => self.home(&[first, second], slot_bits),
            _ => self.home(&[first], slot_bits),
        }
    }
}

impl Keys {
    /// Returns the number of key cells per slot, 1 or 2, for keys of these lengths. Even a few keys
    /// that need two cells cost more in mispredicted branches than the second cell does.
    pub fn cells_for(lengths: impl ExactSizeIterator<Item = usize>) -> usize {
        let count = lengths.len();
        let needing_two =
            lengths.filter(|len| (inline_bytes(1) + 1..=inline_bytes(2)).contains(len)).count();
        if needing_two * 16 > count { 2 } else { 1 }
    }

    pub fn hasher(&self) -> KeyHasher {
        self.hasher.clone()
    }

    pub fn bytes(&self) -> usize {
        self.long.len()
    }

    pub fn clear(&mut self) {
        self.long.clear();
    }

    /// Whether `signature` is an inline key and a slot's key `cells` hold it.
    #[inline(always)]
    pub fn is_whole_in<const N: usize>(cells: &[u128], signature: &[u128; N]) -> bool {
        let difference = (0..N).fold(0, |bits, cell| bits | (cells[cell] ^ signature[cell]));
        (difference == 0) & (signature[0] < LONG)
    }

    /// Whether a slot's key cells hold `key`.
    #[inline(always)]
    pub fn is_in<const N: usize>(
        &self,
        cells: &[u128],
        signature: &[u128; N],
        padded: Padded<'_>,
        key: Span,
    ) -> bool {
        if signature[0] < LONG {
            return Keys::is_whole_in(cells, signature);
        }
        cells[0] & LONG_SIGNATURE == signature[0] && {
            self.long_key(cells[0]) == padded.slice(key.range())
        }
    }

    /// Stores a new key whose signature is already in `cell`. A long key is copied to the buffer
    /// and its offset is added to `cell`; an inline key needs nothing more.
    #[inline]
    pub fn store(&mut self, cell: &mut u128, padded: Padded<'_>, key: Span) {
        if *cell >= LONG {
            *cell |= (self.long.len() as u128) << 64;
            self.long.extend(&(key.len() as u32).to_le_bytes());
            self.long.extend_padded(padded.slice(key.range()));
        }
    }

    #[inline]
    fn long_key(&self, cell: u128) -> Padded<'_> {
        let stored = self.long.padded();
        stored.slice(stored.after_length(offset_in(cell)))
    }

    /// Prepares for [`Keys::read`]: copies an inline key to `spelled`, or prefetches a long one.
    #[inline]
    pub fn fetch(&self, cells: &[u128], spelled: &mut [u8]) {
        for (index, cell) in cells.iter().enumerate() {
            spelled[index * FIRST_CELL_BYTES..][..16].copy_from_slice(&cell.to_le_bytes());
        }
        self.fetch_long(cells[0]);
    }

    /// Prefetches the long key that a slot's first `cell` refers to, if any.
    #[inline]
    pub fn fetch_long(&self, cell: u128) {
        let at = if cell >= LONG { offset_in(cell) } else { 0 };
        [0, 64, 128]
            .into_iter()
            .for_each(|line| prefetch(self.long.padded().with_padding(), at + line));
    }

    /// Whether the long keys take enough memory that prefetching them helps.
    pub fn are_out_of_cache(&self) -> bool {
        self.long.len() > 512 << 10
    }

    /// Returns the key in a slot's first `cell`. [`Keys::fetch`] must have filled `spelled`.
    #[inline]
    pub fn read<'a>(&'a self, cell: u128, spelled: &'a [u8]) -> Padded<'a> {
        if cell >= LONG {
            self.long_key(cell)
        } else {
            Padded::new(spelled, (cell >> 120) as usize - 1)
        }
    }
}

#[inline]
fn offset_in(cell: u128) -> usize {
    (cell >> 64) as u32 as usize
}
