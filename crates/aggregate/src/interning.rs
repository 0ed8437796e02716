//! Numbering the distinct items of a short list.

/// Returns the index of `item`, appending it first if it is new.
pub fn index_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
