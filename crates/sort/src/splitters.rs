//! Finds a key's place among the splitters, without comparing it with many of them in full.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::Itertools;

use crate::Record;

const DIGIT_WIDTH: usize = 7;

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
            let (mut digits, mut branches) = (Vec::new(), Vec::new());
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

    /// The bucket of a record.
    #[inline]
    pub fn bucket(&self, record: Record<'_>) -> usize {
        let Some(mut node) = self.nodes.first() else { return 0 };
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
            let digit = record.digit(node.depth, DIGIT_WIDTH);
            let at = node.digits.partition_point(|&other| other < digit);
            match node.branches[at] {
                (first, _) if node.digits.get(at) != Some(&digit) => return 2 * first,
                (first, None) => return 2 * first + 1,
                (_, Some(child)) => node = &self.nodes[child],
            }
        }
    }
}
