//! A compiled regex and the per-thread state for searching with it.

use std::ops::Range;
use std::sync::OnceLock;

use mrtools_record::scan::Sequence;
use mrtools_record::{Span, Text};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, meta};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::jit::{self, Jit};
use super::opening::opening;

/// A `regex-automata` regex and its fast paths, shared by all threads.
pub struct RegexEngine {
    hir: Hir,
    pub automaton: meta::Regex,
    /// The PCRE2 version, compiled on the first search for groups. Holds `None` if PCRE2 cannot be
    /// used for this regex.
    jit: OnceLock<Option<pcre2::bytes::Regex>>,
    /// The byte classes that every match starts with, used to skip ahead.
    pub opening: Option<Sequence>,
    /// A lookup table of the matching bytes, if the whole regex is one byte class.
    byte_class: Option<Box<[bool; 256]>>,
}

impl RegexEngine {
    /// Compiles `hir`. Returns `None` if the automaton would take more than `max_bytes`.
    pub fn new(hir: Hir, max_bytes: Option<usize>) -> Option<RegexEngine> {
        let config = meta::Config::new().utf8_empty(false).nfa_size_limit(max_bytes);
        let automaton = meta::Builder::new().configure(config).build_from_hir(&hir).ok()?;
        let byte_class = match hir.kind() {
            HirKind::Class(Class::Bytes(class)) => Some(Box::new(std::array::from_fn(|byte| {
                class.iter().any(|range| (range.start()..=range.end()).contains(&(byte as u8)))
            }))),
            _ => None,
        };
        Some(RegexEngine {
            opening: opening(&hir),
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
}

/// Per-thread search state for a [`RegexEngine`].
pub struct Searcher<'a> {
    engine: &'a RegexEngine,
    cache: meta::Cache,
    captures: Captures,
    jit: Option<Option<Jit<'a>>>,
    /// Whether the latest match came from the JIT rather than the automaton.
    pub(super) jit_matched: bool,
}

impl<'a> Searcher<'a> {
    pub fn new(engine: &'a RegexEngine) -> Searcher<'a> {
        Searcher {
            engine,
            cache: engine.automaton.create_cache(),
            captures: engine.automaton.create_captures(),
            jit: None,
            jit_matched: false,
        }
    }

    /// How many groups the regex has.
    pub fn groups(&self) -> usize {
        self.engine.groups()
    }

    #[inline]
    pub fn is_match(&mut self, text: &[u8]) -> bool {
        if let Some(class) = &self.engine.byte_class {
            return text.iter().any(|&byte| class[usize::from(byte)]);
        }
        self.engine
            .automaton
            .search_half_with(&mut self.cache, &Input::new(text).earliest(true))
            .is_some()
    }

    /// Returns the first match at or after `start`. [`Searcher::group`] then gives its groups.
    #[inline]
    pub fn find(&mut self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let engine = self.engine;
        // No length is known if any alternative cannot match, though the others still can.
        if start + engine.hir.properties().minimum_len().unwrap_or(0) > text.len() {
            return None;
        }
        let compiled = || engine.jit.get_or_init(|| jit::compile(&engine.hir, engine.groups()));
        let jit = self.jit.get_or_insert_with(|| compiled().as_ref().map(Jit::new));
        match jit.as_mut().and_then(|jit| jit.search(text, start)) {
            Some(false) => return None,
            Some(true) => self.jit_matched = true,
            None => {
                self.jit_matched = false;
                let input = Input::new(text).range(start..);
                engine.automaton.search_captures_with(&mut self.cache, &input, &mut self.captures);
            }
        }
        self.group(0)
    }

    /// Like [`Searcher::find`] on a line of `text`, but first skips to where a match could start.
    #[inline]
    pub fn find_in_line(
        &mut self,
        text: &Text,
        line: Span,
        mut start: usize,
    ) -> Option<Range<usize>> {
        if let Some(opening) = &self.engine.opening {
            let first = line.start as usize;
            start = opening.find(text.padded(), first + start..line.end as usize)? - first;
        }
        self.find(&text[line], start)
    }

    /// Returns the range of a capture group in the latest match, if it took part.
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
