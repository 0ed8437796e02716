//! Tests each scan against a simple reference version, on every instruction set that this machine
//! has.

use bstr::ByteSlice;
use fearless_simd::Level;

use super::*;
use crate::{Span, Text};

fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(best.as_avx2().map(Level::Avx2));
    levels
}

/// Calls `check` with seeded random blocks, the lines that the scan found, and the expected lines.
fn for_each_block(check: impl Fn(Level, &Text, &Lines, &[&[u8]])) {
    let pieces: [&[u8]; 12] = [
        b"a",
        b"bc",
        b" ",
        b"  ",
        b"\t",
        b",",
        b",,",
        b"\n",
        b"\r\n",
        b"\r",
        b"\xEF\xBB\xBF",
        b"\x0b",
    ];
    for seed in 0..400 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let kinds = rng.usize(2..=pieces.len());
        let mut input = Vec::new();
        for _ in 0..rng.usize(..200) {
            let repeats = if rng.u8(..20) == 0 { rng.usize(..130) } else { 1 };
            input.extend(pieces[rng.usize(..kinds)].repeat(repeats));
        }
        input.push(b'\n');
        let mut expected: Vec<&[u8]> = input.lines().collect();
        for line in &mut expected {
            while let Some(rest) = line.strip_prefix(b"\xEF\xBB\xBF") {
                *line = rest;
            }
        }
        for level in levels() {
            // Leftovers in the padding must not be taken for text.
            let mut text = Text::from(&[b"\n", &input[..], &b"x\n\t,\x01".repeat(20)].concat()[..]);
            text.truncate(1 + input.len());
            let mut lines = Lines::default();
            lines.index_with(level, &mut text, 1);
            check(level, &text, &lines, &expected);
        }
    }
}

fn bytes_of<'a>(text: &'a Text, spans: &[Span]) -> Vec<&'a [u8]> {
    spans.iter().map(|&span| &text[span]).collect()
}

#[test]
fn lines_match_a_plain_split() {
    for_each_block(|_, text, lines, expected| {
        assert_eq!(bytes_of(text, &lines.spans), expected);
        let bytes = expected.concat();
        assert_eq!(lines.empty, expected.iter().filter(|line| line.is_empty()).count());
        assert_eq!(lines.has_tab, bytes.contains(&b'\t'));
        assert_eq!(lines.has_control, bytes.iter().any(|&byte| byte < b' ' && byte != b'\t'));
    });
}

#[test]
fn words_match_a_plain_split() {
    for_each_block(|level, text, lines, expected| {
        let mut words = Words::default();
        let mut line_of = Vec::new();
        let found = bytes_of(text, words.find_with(level, text, &lines.spans, &mut line_of));
        let mut wanted = Vec::new();
        for (line, index) in expected.iter().zip(0..) {
            let words = line.split(|&byte| is_whitespace(byte)).filter(|word| !word.is_empty());
            wanted.extend(words.map(|word| (word, index)));
        }
        assert_eq!(found.len(), line_of.len());
        assert_eq!(found.into_iter().zip(line_of).collect::<Vec<_>>(), wanted);
    });
}

#[test]
fn fields_match_a_plain_split() {
    let separators = [Separator::Blanks, Separator::Byte(b','), Separator::Bytes(b",,".to_vec())];
    for_each_block(|level, text, lines, expected| {
        for separator in &separators {
            for wanted in [&[1][..], &[3], &[1, 2], &[2, 70], &[1, 3, 4, 9]] {
                let columns = separator.columns_with(level, text, &lines.spans, wanted);
                for (row, line) in expected.iter().enumerate() {
                    let fields: Vec<&[u8]> = match separator {
                        Separator::Blanks => {
                            let pieces = line.split(|byte| b" \t".contains(byte));
                            pieces.filter(|field| !field.is_empty()).collect()
                        }
                        Separator::Byte(byte) => line.split_str(&[*byte]).collect(),
                        Separator::Bytes(bytes) => line.split_str(bytes).collect(),
                    };
                    let all: Vec<Span> = separator.fields(text, lines.spans[row]).collect();
                    assert_eq!(bytes_of(text, &all), fields);
                    for (number, column) in wanted.iter().zip(&columns) {
                        let found = (column[row] != Span::ABSENT).then(|| &text[column[row]]);
                        assert_eq!(found, fields.get(number - 1).copied());
                        let last = separator.field_from_end(text, lines.spans[row], *number);
                        let found = (last != Span::ABSENT).then(|| &text[last]);
                        assert_eq!(found, fields.iter().nth_back(number - 1).copied());
                    }
                }
            }
        }
    });
}

#[test]
fn a_sequence_is_found_where_it_first_is() {
    let letter = vec![(b'a', b'c')];
    let blank = vec![(b' ', b' '), (9, 13)];
    let any = vec![(0, 255)];
    let long = [vec![letter.clone()], vec![any; MAX_SEQUENCE - 2], vec![blank.clone()]].concat();
    for classes in [vec![blank.clone(), letter, blank], long] {
        let is_here = |bytes: &[u8]| {
            let holds = |class: &ByteClass, byte| {
                class.iter().any(|&(low, high)| (low..=high).contains(byte))
            };
            classes.iter().zip(bytes).all(|(class, byte)| holds(class, byte))
        };
        for_each_block(|level, text, lines, _| {
            let sequence = Sequence::with_level(level, classes.clone());
            for &line in lines.spans.iter().chain([&Span::new(1, text.len())]) {
                let expected = text[line].windows(classes.len()).position(is_here);
                let found = sequence.find(text.padded(), line.range());
                assert_eq!(found, expected.map(|at| line.start as usize + at));
            }
        });
    }
}
