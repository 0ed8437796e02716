//! Checks that lines are in order, for `-c` and `-m`.

use mrtools_io::{Block, Discard, OrderedOutput, Resources};
use mrtools_record::{Error, Result, Span, Text, show};
use parking_lot::Mutex;

/// A sortedness check. Blocks are checked in parallel, and the boundaries between them in input
/// order.
pub struct OrderCheck<'a> {
    /// Whether equal keys are out of order too.
    is_strict: bool,
    /// Whether each input is checked separately, with no comparison to the previous input.
    is_per_input: bool,
    /// Writes nothing; it only makes the blocks finish in input order.
    block_order: OrderedOutput<'a>,
    /// The input index and the key of the last line in the blocks finished so far.
    last: Mutex<Option<(usize, Vec<u8>)>>,
}

/// The result of checking one block: its first and last keys, and its first out-of-order line.
#[derive(Default)]
pub struct BlockOrder {
    first_and_last: Option<(Vec<u8>, Vec<u8>)>,
    disorder: Option<usize>,
}

impl<'a> OrderCheck<'a> {
    /// Creates a check that has seen no lines yet.
    pub fn new(is_strict: bool, is_per_input: bool, resources: &'a Resources) -> OrderCheck<'a> {
        OrderCheck {
            is_strict,
            is_per_input,
            block_order: OrderedOutput::new(&Discard, resources),
            last: Mutex::default(),
        }
    }

    #[inline]
    fn follows(&self, previous: &[u8], key: &[u8]) -> bool {
        if self.is_strict { previous < key } else { previous <= key }
    }

    /// Checks the keys of a block's next batch of lines. `first` is the index of the batch's first
    /// line.
    pub fn add(&self, order: &mut BlockOrder, text: &Text, first: usize, keys: &[Span]) {
        let (Some(&head), Some(&tail)) = (keys.first(), keys.last()) else { return };
        let at_boundary = order
            .first_and_last
            .as_ref()
            .filter(|(_, last)| !self.follows(last, &text[head]))
            .map(|_| first);
        let within = || {
            keys.windows(2)
                .position(|pair| !self.follows(&text[pair[0]], &text[pair[1]]))
                .map(|at| first + at + 1)
        };
        order.disorder = order.disorder.or(at_boundary).or_else(within);
        order.first_and_last.get_or_insert_with(|| (text[head].to_vec(), Vec::new())).1 =
            text[tail].to_vec();
    }

    /// Waits for the earlier blocks and checks the boundary with them. Returns an error for this
    /// block's first out-of-order line, if there is one.
    pub fn finish(&self, order: BlockOrder, block: &Block<'_>) -> Result<Option<Error>> {
        let input = block.input().index;
        let is_out_of_order_at_start = self.block_order.write_chunk(block.number(), |nothing| {
            // Flushing waits for the earlier blocks.
            nothing.flush()?;
            let Some((first, last)) = order.first_and_last else { return Ok(false) };
            let before = self.last.lock().replace((input, last));
            let before = before.filter(|(other, _)| !self.is_per_input || *other == input);
            Ok(before.is_some_and(|(_, before)| !self.follows(&before, &first)))
        })?;
        let disorder = if is_out_of_order_at_start { Some(0) } else { order.disorder };
        let message =
            |index| format!("disorder: {}", show::excerpt(&block.text[block.lines.spans[index]]));
        Ok(disorder.map(|index| block.error(index, message(index))))
    }
}
