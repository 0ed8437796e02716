//! The sources with a row for each word or each match.

use mrtools_io::Block;
use mrtools_record::Span;
use mrtools_record::scan::{Words, is_whitespace};

use super::field::Field;
use super::parser::{LineChunk, Rows, SourceParser};
use crate::pattern::{Matcher, Pattern};

/// Produces a row for each whitespace-separated word.
#[derive(Default)]
pub struct WordParser(Words);

impl SourceParser for WordParser {
    fn parse_lines(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        piece: Option<LineChunk>,
        rows: &mut Rows,
    ) -> Option<usize> {
        let text = &*block.text;
        let line = lines[0];
        // Extend the piece to the end of its last word.
        let stretch = piece.map(|piece| {
            let cut = line.len().min(piece.start + piece.len);
            line.part(
                piece.start
                    ..cut
                        + text[line][cut..]
                            .iter()
                            .take_while(|&&byte| !is_whitespace(byte))
                            .count(),
            )
        });
        let found = self.0.find(
            text,
            stretch.as_ref().map_or(lines, std::slice::from_ref),
            &mut rows.lines,
        );
        rows.fields.iter_mut().for_each(|column| column.extend_from_slice(found));
        stretch
            .filter(|stretch| stretch.end < line.end)
            .map(|stretch| (stretch.end - line.start) as usize)
    }
}

/// Produces a row for each non-empty regex match, with capture groups as its fields.
pub struct MatchParser<'a> {
    matcher: Matcher<'a>,
    groups: Vec<usize>,
}

impl<'a> MatchParser<'a> {
    pub fn new(pattern: &'a Pattern, fields: &[Field]) -> MatchParser<'a> {
        MatchParser {
            matcher: Matcher::new(pattern),
            groups: fields.iter().filter_map(Field::number).collect(),
        }
    }
}

impl SourceParser for MatchParser<'_> {
    fn parse_lines(
        &mut self,
        block: &mut Block<'_>,
        lines: &[Span],
        piece: Option<LineChunk>,
        rows: &mut Rows,
    ) -> Option<usize> {
        let text = &*block.text;
        let matcher = &mut self.matcher;
        let piece = piece.unwrap_or(LineChunk { start: 0, len: usize::MAX });
        for index in matcher.prefilter.candidates(text, lines) {
            let line = lines[index as usize];
            let mut at = piece.start;
            let matcher = matcher.for_text(&text[line]);
            while let Some(found) = matcher.find_in_line(text, line, at) {
                at = found.end + usize::from(found.is_empty());
                if !found.is_empty() {
                    rows.lines.push(index);
                    for (&group, column) in self.groups.iter().zip(&mut rows.fields) {
                        column.push(
                            matcher.group(group).map_or(Span::ABSENT, |group| line.part(group)),
                        );
                    }
                }
                if at - piece.start >= piece.len {
                    return Some(at);
                }
            }
        }
        None
    }
}
