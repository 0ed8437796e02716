//! A record as the sorter stores it, in memory and on disk: two lengths, the key, and the rest.

use mrtools_record::{Text, equal_padded, load_u64};

/// In place of the key's length: both lengths follow as 32-bit numbers.
const LONG: u8 = u8::MAX;

const SHORT_HEADER: usize = 2;

/// The most bytes that the lengths take.
pub const MAX_HEADER: usize = 9;

/// A key and what goes with it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The key, the rest, and at least `PAD` more bytes.
    padded: &'a [u8],
    key_len: u32,
    len: u32,
}

/// Writes the lengths at the start of `to`, and returns how many bytes they took.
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
    /// The record in the first `len` bytes of `padded`, of which the first `key_len` are the key.
    #[inline]
    pub fn new(padded: &'a [u8], key_len: usize, len: usize) -> Record<'a> {
        Record { padded, key_len: key_len as u32, len: len as u32 }
    }

    /// The record stored at `at`, and where the next one is.
    #[inline]
    pub fn read(padded: &'a [u8], at: usize) -> (Record<'a>, usize) {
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
    pub(crate) fn store(self, out: &mut Text) {
        let header = write_header(out.spare(MAX_HEADER), self.key_len(), self.len());
        out.advance(header);
        out.extend_padded(self.padded, self.len());
    }

    /// Appends, in its stored form, the record that `write` appends.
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

    /// As [`Record::store_with`], for a key that is the first `key_len` bytes of `padded`.
    #[inline]
    pub fn store_after_key(
        out: &mut Text,
        padded: &[u8],
        key_len: usize,
        write_rest: impl FnOnce(&mut Text),
    ) {
        Record::store_with(out, key_len, |text| {
            text.extend_padded(padded, key_len);
            write_rest(text);
        });
    }

    /// The bytes that it is ordered by.
    #[inline]
    pub fn key(self) -> &'a [u8] {
        &self.padded[..self.key_len()]
    }

    /// The length of the key.
    #[inline]
    pub fn key_len(self) -> usize {
        self.key_len as usize
    }

    /// The length of the key and the rest.
    #[inline]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// The key, the rest, and at least `PAD` more bytes.
    #[inline]
    pub fn padded(self) -> &'a [u8] {
        self.padded
    }

    /// The key's `width` bytes from `depth` on, as a number that orders as they do. `width` is at
    /// most 7. The low bits hold how many bytes are left, up to `width + 1`, so that a shorter key
    /// comes first and equal digits tell whether their keys have ended.
    #[inline]
    pub(crate) fn digit(self, depth: usize, width: usize) -> u64 {
        let left = self.key_len() - depth;
        let kept = !(u64::MAX >> (8 * left.min(width)));
        (load_u64(self.padded, depth).swap_bytes() & kept) | left.min(width + 1) as u64
    }

    /// Where the two keys first differ or one ends, looking from `depth` to at most `limit`.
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

    /// Orders two keys that are equal before `depth`.
    #[inline]
    pub(crate) fn compare_from(self, other: Record<'_>, depth: usize) -> std::cmp::Ordering {
        let shared = self.shared_len(other, depth, usize::MAX);
        self.digit(shared, 1).cmp(&other.digit(shared, 1))
    }
}

/// A copy of the key whose records a consumer is taking.
#[derive(Default)]
pub struct OpenKey {
    text: Text,
    is_open: bool,
}

impl OpenKey {
    /// Whether the first `len` bytes of `padded` are the open key.
    #[inline]
    pub fn is(&self, padded: &[u8], len: usize) -> bool {
        self.is_open && self.text.len() == len && equal_padded(self.text.padded(), padded, len)
    }

    /// Makes them the open key.
    #[inline]
    pub fn open(&mut self, padded: &[u8], len: usize) {
        self.text.clear();
        self.text.extend_padded(padded, len);
        self.is_open = true;
    }

    /// Returns whether a key was open.
    #[inline]
    pub fn close(&mut self) -> bool {
        std::mem::take(&mut self.is_open)
    }

    /// The open key, if there is one.
    #[inline]
    pub fn get(&self) -> Option<&[u8]> {
        self.is_open.then_some(&self.text)
    }

    /// The key that was opened last.
    #[inline]
    pub fn text(&self) -> &Text {
        &self.text
    }
}
