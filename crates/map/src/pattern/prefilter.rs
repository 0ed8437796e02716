//! Skips lines that cannot match a regex, using one literal search across many lines.

use std::cmp::Reverse;

use memchr::memmem::Finder;
use mrtools_record::{Span, Text};
use regex_syntax::hir::{Hir, HirKind};

/// Number of batches after which the rarest literal is chosen again.
const CHOOSE_EVERY: usize = 256;

/// Returns searchers for up to eight literals that every match contains, longest first.
pub fn required_literals(hir: &Hir) -> Vec<Finder<'static>> {
    let mut literals = Vec::new();
    let mut unvisited = vec![hir];
    while let Some(hir) = unvisited.pop() {
        match hir.kind() {
            HirKind::Literal(literal) => literals.push(&*literal.0),
            HirKind::Capture(capture) => unvisited.push(&capture.sub),
            HirKind::Repetition(repetition) if repetition.min > 0 => {
                unvisited.push(&repetition.sub)
            }
            HirKind::Concat(parts) => unvisited.extend(parts),
            _ => {}
        }
    }
    literals.sort_by_key(|literal| Reverse(literal.len()));
    literals.iter().take(8).map(|literal| Finder::new(literal).into_owned()).collect()
}

/// Selects the lines that contain the rarest of a regex's required literals.
pub struct Prefilter<'a> {
    literals: &'a [Finder<'static>],
    /// The rarest literal, or `None` if there is none or even it is in over 3/4 of the lines.
    chosen: Option<&'a Finder<'static>>,
    batches: usize,
}

impl<'a> Prefilter<'a> {
    pub fn new(literals: &'a [Finder<'static>]) -> Prefilter<'a> {
        Prefilter { literals, chosen: None, batches: 0 }
    }

    /// Returns the indexes of the `lines` that may match. `lines` must be in text order.
    pub fn candidates(&mut self, text: &Text, lines: &[Span]) -> Vec<u32> {
        if self.batches.is_multiple_of(CHOOSE_EVERY) {
            let tried =
                self.literals.iter().map(|literal| (holding(literal, text, lines).len(), literal));
            let rarest = tried.min_by_key(|&(count, _)| count);
            self.chosen = rarest
                .filter(|&(count, _)| count <= lines.len() * 3 / 4)
                .map(|(_, literal)| literal);
        }
        self.batches += 1;
        self.chosen.map_or_else(
            || (0..lines.len() as u32).collect(),
            |literal| holding(literal, text, lines),
        )
    }
}

/// Returns the indexes of the lines in which an occurrence of `literal` ends.
fn holding(literal: &Finder<'_>, text: &Text, lines: &[Span]) -> Vec<u32> {
    let end = lines.last().map_or(0, |line| line.end);
    let mut found = Vec::new();
    let mut index = 0;
    while let Some(&Span { start, .. }) = lines.get(index)
        && let Some(at) = literal.find(&text[Span { start, end }])
    {
        let literal_end = start + (at + literal.needle().len()) as u32;
        while lines[index].end < literal_end {
            index += 1;
        }
        found.push(index as u32);
        index += 1;
    }
    found
}
