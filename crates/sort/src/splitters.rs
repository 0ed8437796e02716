//! Finds a key's bucket by searching a trie of the splitters, which avoids most full key
//! comparisons.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

use itertools::Itertools;

use crate::Record;

/// Key bytes per trie level. See [`Record::digit`].
const DIGIT_WIDTH: usize = 7;

/// The maximum number of records in one call to [`Splitters::find`].
pub const SEARCH_BATCH: usize = 32;

/// Sorted, distinct keys that divide the key space into buckets. Bucket `2i` holds the keys between
/// splitters `i - 1` and `i`. Bucket `2i + 1` holds those equal to splitter `i`, so a very frequent
/// key needs neither sorting nor the memory for sorting.
pub struct Splitters<'a> {
    keys: Vec<Record<'a>>,
    nodes: Vec<Node>,
}

/// A trie node: splitters that share their first `depth` bytes, indexed by their digit at `depth`.
struct Node {
    members: Range<usize>,
    /// Length of the prefix that any key reaching this node is known to share with its splitters.
    known: usize,
    depth: usize,
    digits: Vec<u64>,
    /// For each digit, the index of its first splitter, and its child node if the keys continue
    /// past the digit. A sentinel entry follows.
    branches: Vec<(usize, Option<usize>)>,
}

impl<'a> Splitters<'a> {
    /// Chooses splitters that divide `sample` into about `ranges` equal parts.
    pub fn from_sample(mut sample: Vec<Record<'a>>, ranges: usize) -> Splitters<'a> {
        sample.sort_unstable_by(|a, b| a.compare_from(*b, 0));
        let ranges = ranges.min(sample.len());
        let picked = (1..ranges).map(|cut| sample[cut * sample.len() / ranges]);
        let keys = picked.dedup_by(|a, b| a.key() == b.key()).collect_vec();

        let mut nodes = Vec::new();
        let mut wanted = Vec::from_iter((!keys.is_empty()).then_some((0..keys.len(), 0)));
        while let Some((members, known)) = wanted.get(nodes.len()).cloned() {
            let depth = keys[members.start].shared_len(keys[members.end - 1], known, usize::MAX);
            let mut digits = Vec::new();
            let mut branches = Vec::new();
            let mut first = members.start;
            let all_digits = keys[members.clone()].iter().map(|key| key.digit(depth, DIGIT_WIDTH));
            for (count, digit) in all_digits.dedup_with_count() {
                let key_continues = digit & 0xFF > DIGIT_WIDTH as u64;
                digits.push(digit);
                branches.push((first, key_continues.then_some(wanted.len())));
                wanted.extend(key_continues.then_some((first..first + count, depth + DIGIT_WIDTH)));
                first += count;
            }
            branches.push((first, None));
            nodes.push(Node { members, known, depth, digits, branches });
        }
        Splitters { keys, nodes }
    }

    /// How many buckets there are.
    pub fn buckets(&self) -> usize {
        2 * self.keys.len() + 1
    }

    /// Sets `buckets[i]` to the bucket of `records[i]`. The binary searches at the root are
    /// interleaved to hide the latency of their loads.
    #[inline]
    pub fn find(&self, records: &[Record<'_>], buckets: &mut [usize; SEARCH_BATCH]) {
        *buckets = [0; SEARCH_BATCH];
        let Some(root) = self.nodes.first() else { return };
        let mut digits = [0; SEARCH_BATCH];
        for (record, digit) in records.iter().zip(&mut digits) {
            *digit = record.digit(root.depth.min(record.key_len()), DIGIT_WIDTH);
        }
        for (digits, places) in digits.as_chunks().0.iter().zip(buckets.as_chunks_mut().0) {
            *places = lower_bounds::<8>(&root.digits, digits);
        }
        for ((&record, digit), bucket) in records.iter().zip(digits).zip(buckets) {
            *bucket = self.descend(record, root, digit, *bucket);
        }
    }

    /// Walks down from `node` and returns the record's bucket. `at` is the lower bound of the
    /// record's `digit` in `node.digits`.
    #[inline]
    fn descend<'s>(
        &'s self,
        record: Record<'_>,
        mut node: &'s Node,
        mut digit: u64,
        mut at: usize,
    ) -> usize {
        loop {
            if node.depth > node.known {
                let member = self.keys[node.members.start];
                let shared = record.shared_len(member, node.known, node.depth);
                if shared < node.depth {
                    return match record.digit(shared, 1).cmp(&member.digit(shared, 1)) {
                        Ordering::Less => 2 * node.members.start,
                        _ => 2 * node.members.end,
                    };
                }
            }
            let (first, child) = node.branches[at];
            let is_equal = node.digits.get(at) == Some(&digit);
            let Some(child) = child.filter(|_| is_equal) else {
                return 2 * first + usize::from(is_equal);
            };
            node = &self.nodes[child];
            digit = record.digit(node.depth.min(record.key_len()), DIGIT_WIDTH);
            [at] = lower_bounds(&node.digits, &[digit]);
        }
    }
}

/// Returns, for each of `wanted`, how many elements of `sorted` are smaller, by branch-free binary
/// search. `sorted` must not be empty.
#[inline]
fn lower_bounds<const N: usize>(sorted: &[u64], wanted: &[u64; N]) -> [usize; N] {
    let mut places = [0; N];
    let mut len = sorted.len();
    while len > 1 {
        let half = len / 2;
        for (place, &wanted) in places.iter_mut().zip(wanted) {
            *place = select_unpredictable(sorted[*place + half] < wanted, *place + half, *place);
        }
        len -= half;
    }
    std::array::from_fn(|lane| places[lane] + usize::from(sorted[places[lane]] < wanted[lane]))
}
