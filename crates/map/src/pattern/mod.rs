//! Regexes. `regex-automata` defines their semantics; the prefilter, the prefix search and the JIT
//! only make them faster.

mod engine;
mod jit;
mod opening;
mod prefilter;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use memchr::memmem::Finder;
use regex_automata::PatternID;
use regex_syntax::hir::{Class, Hir, HirKind};

use engine::{RegexEngine, Searcher};
use prefilter::Prefilter;
pub use syntax::SyntaxError;
use syntax::WordLetters;

/// Maximum size of a regex's automaton. A larger regex is rejected.
const MAX_BYTES: usize = 10 << 20;

/// Maximum number of large Unicode classes such as `\w` in a regex, with repetitions expanded. Each
/// takes about 50 kB.
const MAX_LARGE_CLASSES: u64 = 1100;

/// A compiled regex, shared by all threads.
///
/// Unicode `\w` and `\b` are large and slow, so a regex that uses them is compiled twice: up front
/// for ASCII text, and lazily for any other text.
pub struct Pattern {
    engine: RegexEngine,
    beyond_ascii: Option<(Hir, OnceLock<RegexEngine>)>,
    literals: Vec<Finder<'static>>,
}

impl Pattern {
    pub fn new(pattern: &[u8]) -> Result<Pattern, SyntaxError> {
        let too_large =
            |remedy| SyntaxError { message: format!("the regex is too large{remedy}"), at: 0 };
        let (hir, has_words) = syntax::parse(pattern, WordLetters::Ascii)?;
        let unicode =
            has_words.then(|| syntax::parse(pattern, WordLetters::Unicode)).transpose()?;
        let unicode = unicode.map(|(hir, _)| hir);
        if unicode.as_ref().is_some_and(|hir| large_classes(hir) > MAX_LARGE_CLASSES) {
            return Err(too_large(r"; write \w+, or [[:word:]] for ASCII alone"));
        }
        Ok(Pattern {
            literals: prefilter::required_literals(unicode.as_ref().unwrap_or(&hir)),
            engine: RegexEngine::new(hir, Some(MAX_BYTES)).ok_or_else(|| too_large(""))?,
            beyond_ascii: unicode.map(|hir| (hir, OnceLock::new())),
        })
    }

    /// How many groups it has, not counting the whole match.
    pub fn groups(&self) -> usize {
        self.engine.groups()
    }

    /// The name of the group with this number.
    pub fn group_name(&self, number: usize) -> Option<&str> {
        self.engine.automaton.group_info().to_name(PatternID::ZERO, number)
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.engine.automaton.group_info().to_index(PatternID::ZERO, name)
    }

    /// Returns the engine that also handles non-ASCII text, compiling it on first use.
    fn general_engine(&self) -> &RegexEngine {
        let Some((hir, engine)) = &self.beyond_ascii else { return &self.engine };
        engine
            .get_or_init(|| RegexEngine::new(hir.clone(), None).expect("its size has been checked"))
    }
}

/// Counts the Unicode classes of over 100 ranges in `hir`, with repetitions expanded.
fn large_classes(hir: &Hir) -> u64 {
    let inside = hir.kind().subs().iter().map(large_classes).fold(0, u64::saturating_add);
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => (class.ranges().len() > 100).into(),
        HirKind::Repetition(repetition) => {
            inside.saturating_mul(repetition.max.unwrap_or(repetition.min.max(1)).into())
        }
        _ => inside,
    }
}

/// Per-thread search state for a [`Pattern`].
pub struct Matcher<'a> {
    pattern: &'a Pattern,
    pub prefilter: Prefilter<'a>,
    searcher: Searcher<'a>,
    beyond_ascii: Option<Searcher<'a>>,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Matcher<'a> {
        let prefilter = Prefilter::new(&pattern.literals);
        Matcher { pattern, prefilter, searcher: Searcher::new(&pattern.engine), beyond_ascii: None }
    }

    /// Returns the ASCII or the Unicode searcher, whichever `text` needs.
    #[inline]
    pub fn for_text(&mut self, text: &[u8]) -> &mut Searcher<'a> {
        if self.pattern.beyond_ascii.is_none() || text.is_ascii() {
            return &mut self.searcher;
        }
        self.beyond_ascii.get_or_insert_with(|| Searcher::new(self.pattern.general_engine()))
    }

    #[inline]
    pub fn is_match(&mut self, text: &[u8]) -> bool {
        self.for_text(text).is_match(text)
    }
}
