//! PCRE2's JIT as an accelerator for capture groups, which it finds several times faster.
//!
//! PCRE2 never sees the user's pattern. It gets a translation of the parsed regex, and only if the
//! two engines agree on every construct in it. Whenever PCRE2 gives up, the search falls back to
//! `regex-automata`.

use std::fmt::Write;
use std::time::{Duration, Instant};

use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// Longest text given to the JIT. PCRE2 limits backtracking only per starting position, so a longer
/// text could take too long.
const MAX_TEXT: usize = 2048;

/// Roughly the automaton's worst-case time per byte. A thread on which the JIT is slower than this
/// stops using it.
const ALLOWANCE_PER_BYTE: Duration = Duration::from_nanos(100);

/// Reading the clock is not free, so only one search in this many is timed.
const TIMED_EVERY: u32 = 31;

/// Compiles `hir` with PCRE2. Returns `None` if it cannot be translated exactly or fails to
/// compile.
pub fn compile(hir: &Hir, groups: usize) -> Option<Regex> {
    let mut pattern = String::from("(*LIMIT_MATCH=5000)(*LF)");
    let mut groups_seen = 0;
    translate(hir, &mut pattern, &mut groups_seen)?;
    (groups_seen as usize == groups).then(|| RegexBuilder::new().jit(true).build(&pattern).ok())?
}

/// Appends `hir` to `out` in PCRE2 syntax, counting its capture groups. Returns `None` for an
/// unsupported construct.
fn translate(hir: &Hir, out: &mut String, groups: &mut u32) -> Option<()> {
    match hir.kind() {
        HirKind::Empty => {}
        HirKind::Literal(literal) => {
            literal.0.iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}"))
        }
        HirKind::Class(Class::Unicode(class)) => {
            translate(&Hir::class(Class::Bytes(class.to_byte_class()?)), out, groups)?;
        }
        HirKind::Class(Class::Bytes(class)) => {
            let ranges: Vec<_> = class.iter().map(|range| (range.start(), range.end())).collect();
            match ranges[..] {
                [] => return None,
                [(0, 9), (11, 255)] => out.push('.'),
                _ => {
                    out.push('[');
                    ranges
                        .iter()
                        .for_each(|(low, high)| _ = write!(out, "\\x{low:02x}-\\x{high:02x}"));
                    out.push(']');
                }
            }
        }
        HirKind::Look(look) => out.push_str(match look {
            Look::Start => "\\A",
            Look::End => "\\z",
            Look::WordAscii => "\\b",
            Look::WordAsciiNegate => "\\B",
            _ => return None,
        }),
        HirKind::Repetition(repetition) => {
            // The engines differ on when to leave a loop whose body matched nothing.
            if repetition.max != Some(1) && repetition.sub.properties().minimum_len()? == 0 {
                return None;
            }
            let is_atom = match repetition.sub.kind() {
                HirKind::Literal(literal) => literal.0.len() == 1,
                kind => matches!(kind, HirKind::Class(_)),
            };
            out.push_str(if is_atom { "" } else { "(?:" });
            translate(&repetition.sub, out, groups)?;
            out.push_str(if is_atom { "" } else { ")" });
            let max = repetition.max.map_or(String::new(), |max| max.to_string());
            _ = write!(
                out,
                "{{{},{max}}}{}",
                repetition.min,
                if repetition.greedy { "" } else { "?" }
            );
        }
        HirKind::Capture(capture) => {
            *groups += 1;
            // Parsing drops a group that can never match, which would shift PCRE2's numbers.
            if capture.index != *groups {
                return None;
            }
            out.push('(');
            translate(&capture.sub, out, groups)?;
            out.push(')');
        }
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| translate(part, out, groups))?,
        HirKind::Alternation(choices) => {
            for (index, choice) in choices.iter().enumerate() {
                out.push_str(if index == 0 { "(?:" } else { "|" });
                translate(choice, out, groups)?;
            }
            out.push(')');
        }
    }
    Some(())
}

/// Per-thread search state for a PCRE2 regex.
pub struct Jit<'a> {
    regex: &'a Regex,
    pub groups: CaptureLocations,
    searches: u32,
    /// Remaining time budget: each timed search adds its allowance and subtracts its duration.
    /// `None` once the budget runs out, which disables the JIT.
    time_budget: Option<Duration>,
}

impl<'a> Jit<'a> {
    pub fn new(regex: &'a Regex) -> Jit<'a> {
        Jit {
            regex,
            groups: regex.capture_locations(),
            searches: 0,
            time_budget: Some(Duration::from_millis(20)),
        }
    }

    /// Returns whether there is a match at or after `start`, or `None` if the caller must fall back
    /// to the automaton.
    #[inline]
    pub fn search(&mut self, text: &[u8], start: usize) -> Option<bool> {
        let time_budget = self.time_budget.filter(|_| text.len() - start <= MAX_TEXT)?;
        self.searches = self.searches.wrapping_add(1);
        let clock = self.searches.is_multiple_of(TIMED_EVERY).then(Instant::now);
        let found = self.regex.captures_read_at(&mut self.groups, text, start);
        if let Some(clock) = clock {
            let allowance = ALLOWANCE_PER_BYTE * (text.len() - start + 16) as u32;
            self.time_budget = (time_budget + allowance).checked_sub(clock.elapsed());
        }
        found.ok().map(|found| found.is_some())
    }
}
