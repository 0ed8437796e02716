//! Checks that lines are in order, for `-c` and `-m`.

use mrtools_io::{Block, Discard, Ordered, Resources};
use mrtools_record::{Error, Result, Span, Text, show};
use parking_lot::Mutex;

/// Threads check their blocks at once, and the seams between blocks in turn.
pub struct OrderCheck<'a> {
    /// Whether equal keys are out of order too.
    is_strict: bool,
    /// Whether each input is checked apart from the one before it.
    is_per_input: bool,
    turns: Ordered<'a>,
    /// The input and the key of the last line of the blocks so far.
    last: Mutex<Option<(usize, Vec<u8>)>>,
}

/// What is known of one block.
#[derive(Default)]
pub struct BlockOrder {
    first_and_last: Option<(Vec<u8>, Vec<u8>)>,
    disorder: Option<usize>,
}

impl<'a> OrderCheck<'a> {
    /// A check that has seen no line.
    pub fn new(is_strict: bool, is_per_input: bool, resources: &'a Resources) -> OrderCheck<'a> {
        OrderCheck {
            is_strict,
            is_per_input,
            turns: Ordered::new(&Discard, resources),
            last: Mutex::default(),
        }
    }

    #[inline]
    fn follows(&self, previous: &[u8], key: &[u8]) -> bool {
        if self.is_strict { previous < key } else { previous <= key }
    }

    /// Checks the keys of a block's next lines, of which the first has the index `first`.
    pub fn add(&self, order: &mut BlockOrder, text: &Text, first: usize, keys: &[Span]) {
        let (Some(&head), Some(&tail)) = (keys.first(), keys.last()) else { return };
        let at_seam = order
            .first_and_last
            .as_ref()
            .filter(|(_, last)| !self.follows(last, &text[head]))
            .map(|_| first);
        let within = || {
            keys.windows(2)
                .position(|pair| !self.follows(&text[pair[0]], &text[pair[1]]))
                .map(|at| first + at + 1)
        };
        order.disorder = order.disorder.or(at_seam).or_else(within);
        order.first_and_last.get_or_insert_with(|| (text[head].to_vec(), Vec::new())).1 =
            text[tail].to_vec();
    }

    /// The message for the block's first line that is out of order, if one is.
    pub fn finish(&self, order: BlockOrder, block: &Block<'_>) -> Result<Option<Error>> {
        let turn = self.turns.part(block.number());
        turn.wait_for_turn()?;
        let mut disorder = order.disorder;
        if let Some((first, last)) = order.first_and_last {
            let input = block.input().index;
            let before = self
                .last
                .lock()
                .replace((input, last))
                .filter(|(other, _)| !self.is_per_input || *other == input);
            disorder =
                before.filter(|(_, before)| !self.follows(before, &first)).map(|_| 0).or(disorder);
        }
        turn.finish()?;
        let message =
            |index| format!("disorder: {}", show::excerpt(&block.text[block.lines.spans[index]]));
        Ok(disorder.map(|index| block.error(index, message(index))))
    }
}
