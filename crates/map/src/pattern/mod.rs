//! Regexes. `regex-automata` defines what they mean; the rest only makes them faster.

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

/// The size of automaton beyond which a regex is refused.
const MAX_BYTES: usize = 10 << 20;

/// How many times a regex may hold `\w` or a class of its size, with its repetitions written out.
/// Each takes about 50 kB.
const MAX_LARGE_CLASSES: u64 = 1100;

/// A compiled regex, shared by all threads.
///
/// With all the world's letters, `\w` and `\b` are large and slow. A regex that has them is so
/// compiled twice: for text that is all ASCII, and for any other once such text is met.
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

    /// The engine that is right for any text.
    fn general_engine(&self) -> &RegexEngine {
        let Some((hir, engine)) = &self.beyond_ascii else { return &self.engine };
        engine
            .get_or_init(|| RegexEngine::new(hir.clone(), None).expect("its size has been checked"))
    }
}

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

/// A pattern with one thread's working memory.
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

    /// The searcher for this text.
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
