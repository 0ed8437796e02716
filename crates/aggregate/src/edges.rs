//! The first or last text of each of a table's keys.

use mrtools_record::{Batch, Span, Text};

use crate::item::{self, Value};
use crate::state::StateKind;

/// A text up to this long is replaced by a copy of fixed size.
const SHORT: usize = 24;

#[derive(Default)]
struct Edge {
    position: u64,
    len: usize,
    short: [u8; SHORT],
    long: Vec<u8>,
}

#[derive(Default)]
pub struct Edges {
    edges: Vec<Edge>,
    /// Roughly the memory that they take.
    pub bytes: usize,
}

impl Edges {
    /// Offers the `texts` of a batch's rows from `first` on to the edges that the cells at `places` name.
    pub fn fold(
        &mut self,
        kind: StateKind,
        cells: &mut [u128],
        places: &[usize],
        text: &Text,
        texts: &[Span],
        (batch, first): (&Batch, usize),
    ) {
        let padded = text.padded();
        for ((&place, &span), row) in
            places.iter().zip(texts).zip(first..).filter(|((_, span), _)| !span.is_empty())
        {
            let (cell, position) = (&mut cells[place], batch.position(row));
            let edge = match self.edges.get_mut((*cell as usize).wrapping_sub(1)) {
                Some(edge) if kind.prefers(position, edge.position) => edge,
                Some(_) => continue,
                None => {
                    self.bytes += 2 * size_of::<Edge>();
                    *cell = self.edges.len() as u128 + 1;
                    self.edges.push_mut(Edge::default())
                }
            };
            (edge.position, edge.len) = (position, span.len());
            edge.short.copy_from_slice(&padded[span.start as usize..][..SHORT]);
            if span.len() > SHORT {
                let held = edge.long.capacity();
                text[span].clone_into(&mut edge.long);
                self.bytes += edge.long.capacity() - held;
            }
        }
    }

    /// Appends, as an item of `state`, the text that `cell` names, if it names one.
    #[inline]
    pub fn append_to(&self, cell: u128, state: usize, items: &mut Text) {
        if let Some(edge) = self.edges.get((cell as usize).wrapping_sub(1)) {
            item::write(
                items,
                state,
                &Value::Placed(edge.position, edge.short.get(..edge.len).unwrap_or(&edge.long)),
            );
        }
    }
}
