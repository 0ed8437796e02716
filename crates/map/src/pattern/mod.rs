//! Regexes. `regex-automata` defines what they mean; the rest only makes them faster.

mod jit;
mod opening;
mod sieve;
mod syntax;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem::Finder;
use mrtools_record::scan::Sequence;
use mrtools_record::{Span, Text};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, PatternID, meta};
use regex_syntax::hir::{Class, Hir, HirKind};

use jit::Jit;
use sieve::Sieve;
pub use syntax::SyntaxError;

/// A compiled regex, shared by all threads.
pub struct Pattern {
    hir: Hir,
    automaton: meta::Regex,
    /// Compiled when groups are first wanted.
    jit: OnceLock<Option<pcre2::bytes::Regex>>,
    literals: Vec<Finder<'static>>,
    opening: Option<Sequence>,
    /// If the regex is one class of bytes, which bytes.
    byte_class: Option<Box<[bool; 256]>>,
}

impl Pattern {
    pub fn new(pattern: &[u8]) -> Result<Pattern, SyntaxError> {
        let hir = syntax::parse(pattern)?;
        let automaton = meta::Builder::new()
            .configure(meta::Config::new().utf8_empty(false))
            .build_from_hir(&hir);
        let automaton = automaton
            .map_err(|_| SyntaxError { message: "the regex is too large".into(), at: 0 })?;
        let byte_class = match hir.kind() {
            HirKind::Class(Class::Bytes(class)) => Some(Box::new(std::array::from_fn(|byte| {
                class.iter().any(|range| (range.start()..=range.end()).contains(&(byte as u8)))
            }))),
            _ => None,
        };
        Ok(Pattern {
            literals: sieve::required_literals(&hir),
            opening: opening::opening(&hir),
            hir,
            automaton,
            jit: OnceLock::new(),
            byte_class,
        })
    }

    /// How many groups it has, not counting the whole match.
    pub fn groups(&self) -> usize {
        self.automaton.captures_len() - 1
    }

    /// The name of the group with this number.
    pub fn group_name(&self, number: usize) -> Option<&str> {
        self.automaton.group_info().to_name(PatternID::ZERO, number)
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.automaton.group_info().to_index(PatternID::ZERO, name)
    }
}

/// A pattern with one thread's working memory.
pub struct Matcher<'a> {
    pub pattern: &'a Pattern,
    pub sieve: Sieve<'a>,
    cache: meta::Cache,
    captures: Captures,
    jit: Option<Option<Jit<'a>>>,
    /// Whether the latest match is the JIT's.
    jit_matched: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Matcher<'a> {
        Matcher {
            pattern,
            sieve: Sieve::new(&pattern.literals),
            cache: pattern.automaton.create_cache(),
            captures: pattern.automaton.create_captures(),
            jit: None,
            jit_matched: false,
        }
    }

    #[inline]
    pub fn is_match(&mut self, text: &[u8]) -> bool {
        if let Some(class) = &self.pattern.byte_class {
            return text.iter().any(|&byte| class[usize::from(byte)]);
        }
        self.pattern
            .automaton
            .search_half_with(&mut self.cache, &Input::new(text).earliest(true))
            .is_some()
    }

    /// The first match from `start` on. [`Matcher::group`] then gives its groups.
    #[inline]
    pub fn find(&mut self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let pattern = self.pattern;
        if start + pattern.hir.properties().minimum_len()? > text.len() {
            return None;
        }
        let compiled = || pattern.jit.get_or_init(|| jit::compile(&pattern.hir, pattern.groups()));
        let jit = self.jit.get_or_insert_with(|| compiled().as_ref().map(Jit::new));
        match jit.as_mut().and_then(|jit| jit.search(text, start)) {
            Some(false) => return None,
            Some(true) => self.jit_matched = true,
            None => {
                self.jit_matched = false;
                let input = Input::new(text).range(start..);
                pattern.automaton.search_captures_with(&mut self.cache, &input, &mut self.captures);
            }
        }
        self.group(0)
    }

    /// As [`Matcher::find`], in a line of `text`.
    #[inline]
    pub fn find_in_line(
        &mut self,
        text: &Text,
        line: Span,
        mut start: usize,
    ) -> Option<Range<usize>> {
        if let Some(opening) = &self.pattern.opening {
            let first = line.start as usize;
            start = opening.find(text.padded(), first + start..line.end as usize)? - first;
        }
        self.find(&text[line], start)
    }

    /// Where a group of the latest match is, if it took part.
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        match &self.jit {
            Some(Some(jit)) if self.jit_matched => {
                jit.groups.get(number).map(|(start, end)| start..end)
            }
            _ => self.captures.get_group(number).map(|span| span.range()),
        }
    }
}
