//! Tells a misspelt name of a field from one that the input just does not have.

/// Whether two names differ, but only in letter case or by two neighbours that are swapped.
#[inline]
pub fn is_similar(one: &[u8], other: &[u8]) -> bool {
    // Either mistake leaves the length as it is, and among ASCII names the sum of the letters too.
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
    // `p59` and `p95` are two names, and no slip.
    if let Some([a, b]) = differs_at.and_then(|at| one.get_mut(at..at + 2))
        && a.is_alphabetic()
        && b.is_alphabetic()
    {
        std::mem::swap(a, b);
    }
    one == other
}
