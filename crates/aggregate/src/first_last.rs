//! Storage for the `first` and `last` states of the keys in a hash table.

use mrtools_record::{Batch, Span, Text};

use crate::item::{self, Value};
use crate::state::StateKind;

/// Texts up to this length are stored inline, so that replacing one is a fixed-size copy.
const SHORT: usize = 24;

/// A key's first or last text so far, with its position in the input.
#[derive(Default)]
struct KeptText {
    position: u64,
    len: usize,
    short: [u8; SHORT],
    long: Vec<u8>,
}

/// The kept texts of all keys in a table. A table cell holds an index plus one, or 0 for no text.
#[derive(Default)]
pub struct FirstLastTexts {
    texts: Vec<KeptText>,
    /// Approximate memory use.
    pub bytes: usize,
}

impl FirstLastTexts {
    /// Updates the kept texts of the cells at `places` with `texts`, which belong to the batch's
    /// rows from `first` on. Empty texts are skipped.
    pub fn fold(
        &mut self,
        kind: StateKind,
        cells: &mut [u128],
        places: &[usize],
        text: &Text,
        texts: &[Span],
        (batch, first): (&Batch, usize),
    ) {
        let padded = text.padded().with_padding();
        for ((&place, &span), row) in
            places.iter().zip(texts).zip(first..).filter(|((_, span), _)| !span.is_empty())
        {
            let cell = &mut cells[place];
            let position = batch.position(row);
            let kept_text = match self.texts.get_mut((*cell as usize).wrapping_sub(1)) {
                Some(kept_text) if kind.prefers(position, kept_text.position) => kept_text,
                Some(_) => continue,
                None => {
                    self.bytes += 2 * size_of::<KeptText>();
                    *cell = self.texts.len() as u128 + 1;
                    self.texts.push_mut(KeptText::default())
                }
            };
            kept_text.position = position;
            kept_text.len = span.len();
            kept_text.short.copy_from_slice(&padded[span.start as usize..][..SHORT]);
            if span.len() > SHORT {
                let held = kept_text.long.capacity();
                text[span].clone_into(&mut kept_text.long);
                self.bytes += kept_text.long.capacity() - held;
            }
        }
    }

    /// Appends the text that `cell` refers to, if any, as an item of `state`.
    #[inline]
    pub fn append_to(&self, cell: u128, state: usize, items: &mut Text) {
        if let Some(kept_text) = self.texts.get((cell as usize).wrapping_sub(1)) {
            item::write(
                items,
                state,
                &Value::Positioned(
                    kept_text.position,
                    kept_text.short.get(..kept_text.len).unwrap_or(&kept_text.long),
                ),
            );
        }
    }
}
