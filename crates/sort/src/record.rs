//! The sorter's record format, in memory and on disk: a header with the key's length and the total
//! length, then the key, then the payload.

use mrtools_record::{Padded, Text, load_u64};

/// First byte of a long header, in which both lengths follow as 32-bit numbers.
const LONG: u8 = u8::MAX;

/// Size of a short header, which has one byte for each length.
const SHORT_HEADER: usize = 2;

/// Size of a long header, the largest kind.
pub const MAX_HEADER: usize = 9;

/// A borrowed record: a sort key followed by a payload.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The key, the payload and padding. A `Padded` would make a record a third larger.
    padded: &'a [u8],
    key_len: u32,
    len: u32,
}

/// Writes a record header at the start of `to`, and returns its size.
#[inline]
fn write_header(to: &mut [u8], key_len: usize, len: usize) -> usize {
    if len < usize::from(LONG) {
        to[..SHORT_HEADER].copy_from_slice(&[key_len as u8, len as u8]);
        return SHORT_HEADER;
    }
    to[0] = LONG;
    to[1..MAX_HEADER].copy_from_slice(&(key_len as u64 | (len as u64) << 32).to_le_bytes());
    MAX_HEADER
}

impl<'a> Record<'a> {
    /// Wraps `bytes`, of which the first `key_len` are the key.
    #[inline]
    pub fn new(bytes: Padded<'a>, key_len: usize) -> Record<'a> {
        Record { padded: bytes.with_padding(), key_len: key_len as u32, len: bytes.len() as u32 }
    }

    /// Returns the record stored at offset `at`, and the offset of the next one.
    #[inline]
    pub fn read(stored: Padded<'a>, at: usize) -> (Record<'a>, usize) {
        let padded = stored.with_padding();
        let (key_len, len, start) = if padded[at] == LONG {
            let lengths = load_u64(padded, at + 1);
            (lengths as u32, (lengths >> 32) as u32, at + MAX_HEADER)
        } else {
            (padded[at].into(), padded[at + 1].into(), at + SHORT_HEADER)
        };
        (Record { padded: &padded[start..], key_len, len }, start + len as usize)
    }

    /// Appends the record in its stored form.
    #[inline]
    pub fn store(self, out: &mut Text) {
        let header = write_header(out.spare(MAX_HEADER), self.key_len(), self.len());
        out.advance(header);
        out.extend_padded(self.bytes());
    }

    /// Appends a stored record whose key and payload are written by `write`.
    #[inline]
    pub fn store_with(out: &mut Text, key_len: usize, write: impl FnOnce(&mut Text)) {
        let start = out.len();
        out.extend(&[0; SHORT_HEADER]);
        write(out);
        let len = out.len() - start - SHORT_HEADER;
        if len >= usize::from(LONG) {
            out.extend(&[0; MAX_HEADER - SHORT_HEADER]);
            out.copy_within(start + SHORT_HEADER..start + SHORT_HEADER + len, start + MAX_HEADER);
        }
        write_header(&mut (**out)[start..], key_len, len);
    }

    /// As [`Record::store_with`], for a key that is at hand.
    #[inline]
    pub fn store_after_key(out: &mut Text, key: Padded<'_>, write_payload: impl FnOnce(&mut Text)) {
        Record::store_with(out, key.len(), |text| {
            text.extend_padded(key);
            write_payload(text);
        });
    }

    /// Returns the sort key.
    #[inline]
    pub fn key(self) -> Padded<'a> {
        Padded::new(self.padded, self.key_len())
    }

    /// Returns at most `limit` bytes of the key. The rest of the record need not have been read.
    pub(crate) fn key_prefix(self, limit: usize) -> &'a [u8] {
        &self.padded[..self.key_len().min(limit)]
    }

    /// Returns what follows the key.
    #[inline]
    pub fn payload(self) -> Padded<'a> {
        self.bytes().skip(self.key_len())
    }

    /// The length of the key.
    #[inline]
    pub fn key_len(self) -> usize {
        self.key_len as usize
    }

    /// The combined length of the key and the payload.
    #[inline]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Returns the key followed by the payload.
    #[inline]
    pub fn bytes(self) -> Padded<'a> {
        Padded::new(self.padded, self.len())
    }

    /// Returns `width` (at most 7) key bytes from offset `depth` as an integer that sorts as they
    /// do. The low bits hold the number of key bytes left, capped at `width + 1`, so that a shorter
    /// key sorts first and equal digits show whether their keys have ended.
    #[inline]
    pub(crate) fn digit(self, depth: usize, width: usize) -> u64 {
        let left = self.key_len() - depth;
        let kept = !(u64::MAX >> (8 * left.min(width)));
        (load_u64(self.padded, depth).swap_bytes() & kept) | left.min(width + 1) as u64
    }

    /// Returns the length of the two keys' common prefix, capped at `limit`. The first `depth`
    /// bytes are assumed to be equal.
    #[inline]
    pub(crate) fn shared_len(self, other: Record<'_>, mut depth: usize, limit: usize) -> usize {
        let limit = limit.min(self.key_len()).min(other.key_len());
        while depth < limit {
            let difference = load_u64(self.padded, depth) ^ load_u64(other.padded, depth);
            if difference != 0 {
                return limit.min(depth + difference.trailing_zeros() as usize / 8);
            }
            depth += 8;
        }
        limit
    }

    /// Compares two keys whose first `depth` bytes are known to be equal.
    #[inline]
    pub(crate) fn compare_from(self, other: Record<'_>, depth: usize) -> std::cmp::Ordering {
        let shared = self.shared_len(other, depth, usize::MAX);
        self.digit(shared, 1).cmp(&other.digit(shared, 1))
    }
}

/// A copy of the key that a consumer is currently processing, for detecting when the key changes.
#[derive(Default)]
pub struct CurrentKey {
    text: Text,
    is_open: bool,
}

impl CurrentKey {
    /// Whether `key` is the open key.
    #[inline]
    pub fn is(&self, key: Padded<'_>) -> bool {
        self.is_open && self.text.padded() == key
    }

    /// Makes `key` the open key.
    #[inline]
    pub fn open(&mut self, key: Padded<'_>) {
        self.text.clear();
        self.text.extend_padded(key);
        self.is_open = true;
    }

    /// Closes the key, and returns whether one was open.
    #[inline]
    pub fn close(&mut self) -> bool {
        std::mem::take(&mut self.is_open)
    }

    /// The open key, if there is one.
    #[inline]
    pub fn get(&self) -> Option<&[u8]> {
        self.is_open.then_some(&self.text)
    }

    /// Returns the most recently opened key, even if it has been closed.
    #[inline]
    pub fn text(&self) -> &Text {
        &self.text
    }
}
