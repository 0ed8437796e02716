//! Finds a key's place among the splitters, without comparing it with many of them in full.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

use itertools::Itertools;

use crate::Record;

const DIGIT_WIDTH: usize = 7;

/// The most records in one search.
pub const MAX_FOUND: usize = 32;

/// Sorted, distinct keys that cut all keys into buckets. Bucket `2i` holds the keys between
/// splitters `i - 1` and `i`. Bucket `2i + 1` holds those equal to splitter `i`, so a key that makes
/// up much of the input needs no sorting and no memory for it.
pub struct Splitters<'a> {
    keys: Vec<Record<'a>>,
    nodes: Vec<Node>,
}

/// Some splitters that agree up to `depth`, told apart by their digit there.
struct Node {
    members: Range<usize>,
    /// How far a key that reaches this node is known to agree with them.
    known: usize,
    depth: usize,
    digits: Vec<u64>,
    /// For each digit, its first splitter and its node, if its keys go on. Then a closing entry.
    branches: Vec<(usize, Option<usize>)>,
}

impl<'a> Splitters<'a> {
    /// Splitters that cut `sample` into about `ranges` equal parts.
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
                let goes_on = digit & 0xFF > DIGIT_WIDTH as u64;
                digits.push(digit);
                branches.push((first, goes_on.then_some(wanted.len())));
                wanted.extend(goes_on.then_some((first..first + count, depth + DIGIT_WIDTH)));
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

    /// Sets each of `buckets` to that of a record. The searches at the root take their steps side
    /// by side, so none waits for its own loads.
    #[inline]
    pub fn find(&self, records: &[Record<'_>], buckets: &mut [usize; MAX_FOUND]) {
        *buckets = [0; MAX_FOUND];
        let Some(root) = self.nodes.first() else { return };
        let mut digits = [0; MAX_FOUND];
        for (record, digit) in records.iter().zip(&mut digits) {
            *digit = record.digit(root.depth.min(record.key_len()), DIGIT_WIDTH);
        }
        for (digits, places) in digits.as_chunks().0.iter().zip(buckets.as_chunks_mut().0) {
            *places = places_among::<8>(&root.digits, digits);
        }
        for ((&record, digit), bucket) in records.iter().zip(digits).zip(buckets) {
            *bucket = self.descend(record, root, digit, *bucket);
        }
    }

    /// The bucket of a record whose `digit` has the place `at` among those of `node`.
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
            [at] = places_among(&node.digits, &[digit]);
        }
    }
}

/// For each of `wanted`, how many of `sorted` are less. There must be some.
#[inline]
fn places_among<const N: usize>(sorted: &[u64], wanted: &[u64; N]) -> [usize; N] {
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
