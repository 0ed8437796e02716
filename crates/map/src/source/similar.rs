//! Detects misspelt field names, as opposed to fields that the input simply lacks.

/// Whether two names differ, but only in letter case or by a swap of two adjacent letters.
#[inline]
pub fn is_similar(one: &[u8], other: &[u8]) -> bool {
    // Cheap checks first: both typos preserve the length and, for ASCII, the case-folded byte sum.
    let sum = |name: &[u8]| name.iter().map(|&byte| usize::from(byte | 0x20)).sum::<usize>();
    one.len() == other.len()
        && (sum(one) == sum(other) || !one.is_ascii())
        && one != other
        && has_same_letters(one, other)
}

fn has_same_letters(one: &[u8], other: &[u8]) -> bool {
    let [mut one, other] = [one, other]
        .map(|name| Vec::from_iter(String::from_utf8_lossy(name).to_lowercase().chars()));
    let differs_at = one.iter().zip(&other).position(|(a, b)| a != b);
    // Only swapped letters count as a typo: `p59` and `p95` are different names.
    if let Some([a, b]) = differs_at.and_then(|at| one.get_mut(at..at + 2))
        && a.is_alphabetic()
        && b.is_alphabetic()
    {
        std::mem::swap(a, b);
    }
    one == other
}
