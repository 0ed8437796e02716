//! Tests of the regex conventions, and that the fast paths agree with `regex-automata`.

use mrtools_record::{Span, Text};

use regex_automata::Input;

use super::*;

fn random_regex(rng: &mut fastrand::Rng, depth: u32) -> String {
    let atoms = [
        "a", "b", "ab", " ", ".", "\\d", "\\S", "[^a]", "[ab]", "\\xff", "é", "(?i:A)", "\\w",
        "[^\\w1]",
    ];
    let mut regex = String::new();
    for _ in 0..rng.usize(1..4) {
        let atom = match rng.u8(..if depth == 0 { 7 } else { 11 }) {
            0 => {
                regex += ["^", "$", "\\b", "\\B"][rng.usize(..4)];
                continue;
            }
            1..7 => atoms[rng.usize(..atoms.len())].to_owned(),
            7 | 8 => format!("({})", random_regex(rng, depth - 1)),
            9 => format!("({}|)", random_regex(rng, depth - 1)),
            _ => format!("(?:{}|{})", random_regex(rng, depth - 1), random_regex(rng, depth - 1)),
        };
        let repeats = ["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0}"];
        regex += &(atom + repeats[rng.usize(..repeats.len())]);
    }
    regex
}

#[test]
fn the_shortcuts_agree_with_the_plain_engine() {
    let pieces: [&[u8]; 8] = [b"a", b"b", b"ab", b" ", b"1", b"\xff", b"\xc3\xa9", b"\r"];
    let mut answered_by_jit = 0;
    let mut with_opening = 0;
    for seed in 0..1500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let regex = random_regex(&mut rng, 2);
        let pattern = Pattern::new(regex.as_bytes()).unwrap();
        let mut matcher = Matcher::new(&pattern);
        with_opening += usize::from(pattern.engine.opening.is_some());
        let mut text = Text::default();
        let mut random_line =
            |text: &mut Text| (0..rng.usize(..9)).for_each(|_| text.extend(pieces[rng.usize(..8)]));
        let lines: Vec<Span> = (0..20).map(|_| text.build(&mut random_line)).collect();
        let candidates = matcher.prefilter.candidates(&text, &lines);
        let automaton = &pattern.general_engine().automaton;
        let mut plain = automaton.create_captures();
        for (&span, index) in lines.iter().zip(0..) {
            let line = &text[span];
            assert_eq!(matcher.is_match(line), automaton.is_match(line), "{regex}");
            assert!(!matcher.is_match(line) || candidates.contains(&index), "{regex}");
            let matcher = matcher.for_text(line);
            for start in [0, line.len() / 2] {
                automaton.search_captures(&Input::new(line).range(start..), &mut plain);
                assert_eq!(
                    matcher.find_in_line(&text, span, start).is_some(),
                    plain.is_match(),
                    "{regex} {line:?}"
                );
                for group in (0..=pattern.groups()).filter(|_| plain.is_match()) {
                    let expected = plain.get_group(group).map(|span| span.range());
                    assert_eq!(matcher.group(group), expected, "{regex} on {line:?} from {start}");
                    answered_by_jit += usize::from(matcher.jit_matched);
                }
            }
        }
    }
    assert!(with_opening > 50, "{with_opening}");
    assert!(answered_by_jit > 10_000 || !pcre2::is_jit_available());
}

#[test]
fn a_match_behind_heavy_backtracking_is_found() {
    let pattern = Pattern::new(b"(?:(a+)+b|(a+)c)").unwrap();
    let text = "a".repeat(500) + "c";
    let mut matcher = Matcher::new(&pattern);
    let matcher = matcher.for_text(text.as_bytes());
    assert_eq!(matcher.find(text.as_bytes(), 0), Some(0..501));
    assert_eq!(matcher.group(2), Some(0..500));
}

#[test]
fn classes_are_bytes_unless_they_name_other_characters() {
    let found = |regex: &str, text: &[u8]| {
        Matcher::new(&Pattern::new(regex.as_bytes()).unwrap()).for_text(text).find(text, 0)
    };
    assert_eq!(found("\\S+", b"a\xffb c"), Some(0..3));
    assert_eq!(found("\\w+", "caé".as_bytes()), Some(0..4));
    assert_eq!(found("[a-zé]+", "caé!".as_bytes()), Some(0..4));
    assert_eq!(found("(?i)É+", "céé".as_bytes()), Some(1..5));
    assert_eq!(found("\\p{Greek}", "aβ".as_bytes()), Some(1..3));
    assert!(Pattern::new("[^é]".as_bytes()).err().unwrap().message.contains("(?u)"));
}
