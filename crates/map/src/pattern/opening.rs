//! Extracts the prefix of byte classes that every match of a regex starts with. Searching for that
//! prefix is much faster than running the regex.

use mrtools_record::scan::{ByteClass, MAX_SEQUENCE, Sequence};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// Minimum useful prefix length. A shorter prefix would match almost anywhere.
const SHORTEST: usize = 3;

/// Each range costs a comparison, so a class with more ranges than this is widened to any byte.
const MOST_RANGES: usize = 4;

/// Returns the regex's prefix, or `None` if it is too short or the regex is anchored at the start.
pub fn opening(hir: &Hir) -> Option<Sequence> {
    let mut classes = Vec::new();
    push_classes(hir, &mut classes);
    let is_anchored = hir.properties().look_set_prefix().contains(Look::Start);
    (classes.len() >= SHORTEST && !is_anchored).then(|| Sequence::new(classes))
}

/// Appends a class for each leading byte that `hir` must match. Returns `None` if the prefix cannot
/// be extended past that point.
fn push_classes(hir: &Hir, classes: &mut Vec<ByteClass>) -> Option<()> {
    let mut push = |class: ByteClass| {
        let class = if class.len() > MOST_RANGES { vec![(0, u8::MAX)] } else { class };
        (classes.len() < MAX_SEQUENCE).then(|| classes.push(class))
    };
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Some(()),
        HirKind::Literal(literal) => {
            literal.0.iter().try_for_each(|&byte| push(vec![(byte, byte)]))
        }
        HirKind::Class(Class::Bytes(class)) => {
            push(class.iter().map(|range| (range.start(), range.end())).collect())
        }
        HirKind::Capture(capture) => push_classes(&capture.sub, classes),
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| push_classes(part, classes)),
        HirKind::Repetition(repetition) => {
            let sure = repetition.min.min(MAX_SEQUENCE as u32);
            (0..sure).try_for_each(|_| push_classes(&repetition.sub, classes))?;
            (repetition.max == Some(sure)).then_some(())
        }
        HirKind::Class(Class::Unicode(_)) | HirKind::Alternation(_) => None,
    }
}
