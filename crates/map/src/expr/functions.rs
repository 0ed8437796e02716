//! The functions that yield text.

use mrtools_record::scan::is_whitespace;
use mrtools_record::{Span, Text};

use super::{EvalContext, Expr, Function, Replacement};
use crate::pattern::Matcher;

/// Maximum size of a block's text, including computed values, since spans hold 32-bit offsets.
const MAX_TEXT: usize = 3 << 30;

impl EvalContext<'_, '_, '_> {
    /// Evaluates a text function for each of `rows`.
    pub(super) fn call(
        &mut self,
        function: &Function,
        arguments: &[Expr],
        rows: &[u32],
    ) -> Vec<Span> {
        let mut columns: Vec<_> =
            arguments.iter().map(|argument| self.texts(argument, rows)).collect();
        match function {
            &Function::Cols(from, to) => {
                let cut = |line: Span| line.part(from.min(line.len())..to.min(line.len()));
                rows.iter().map(|&row| cut(self.line(row))).collect()
            }
            Function::File => {
                let path = self.block.input().path.as_os_str().as_encoded_bytes();
                vec![self.block.text.build(|text| text.extend(path)); rows.len()]
            }
            Function::Rest => {
                self.each(columns.remove(0), rows, |scope, field, index| match field {
                    Span::ABSENT => Some(field),
                    _ => Some(Span { end: scope.line(rows[index]).end, ..field }),
                })
            }
            Function::Trim => self.each(columns.remove(0), rows, |scope, field, _| {
                Some(trim(scope.block.text, field))
            }),
            Function::Lower => self.each(columns.remove(0), rows, |scope, field, _| {
                change_case(
                    scope.block.text,
                    field,
                    <[u8]>::make_ascii_lowercase,
                    str::to_lowercase,
                )
            }),
            Function::Upper => self.each(columns.remove(0), rows, |scope, field, _| {
                change_case(
                    scope.block.text,
                    field,
                    <[u8]>::make_ascii_uppercase,
                    str::to_uppercase,
                )
            }),
            Function::Concat => self.each(columns[0].clone(), rows, |scope, _, index| {
                let text = &mut *scope.block.text;
                let start = text.len();
                columns.iter().try_for_each(|column| append(text, column[index]))?;
                Some(Span::new(start, text.len()))
            }),
            Function::Extract(pattern) => self.each(columns.remove(0), rows, |scope, field, _| {
                let matcher = scope.matchers[*pattern].for_text(&scope.block.text[field]);
                let wanted = matcher.groups().min(1);
                let group =
                    matcher.find(&scope.block.text[field], 0).and_then(|_| matcher.group(wanted));
                Some(group.map_or(Span::ABSENT, |group| field.part(group)))
            }),
            Function::Replace(pattern, pieces) => {
                self.each(columns.remove(0), rows, |scope, field, _| {
                    replace(scope.block.text, field, &mut scope.matchers[*pattern], pieces)
                })
            }
            _ => {
                unreachable!("`texts` and `numbers` evaluate the others")
            }
        }
    }

    /// Maps each field and its index through `change`. `None` from `change` means that the text
    /// would exceed [`MAX_TEXT`], and rejects the row's line.
    fn each(
        &mut self,
        mut fields: Vec<Span>,
        rows: &[u32],
        mut change: impl FnMut(&mut Self, Span, usize) -> Option<Span>,
    ) -> Vec<Span> {
        for (index, field) in fields.iter_mut().enumerate() {
            *field = change(self, *field, index).unwrap_or_else(|| {
                self.reject(rows[index], "the fields built from it pass the limit of 3 GiB".into());
                Span::ABSENT
            });
        }
        fields
    }
}

fn append(text: &mut Text, piece: Span) -> Option<()> {
    (text.len() + piece.len() <= MAX_TEXT).then(|| text.extend_within(piece))
}

fn trim(text: &Text, field: Span) -> Span {
    let bytes = &text[field];
    let end = bytes.iter().rposition(|&byte| !is_whitespace(byte)).map_or(0, |last| last + 1);
    field.part(bytes[..end].iter().take_while(|&&byte| is_whitespace(byte)).count()..end)
}

#[inline]
fn change_case(
    text: &mut Text,
    field: Span,
    ascii: impl Fn(&mut [u8]),
    unicode: fn(&str) -> String,
) -> Option<Span> {
    let start = text.len();
    // Fast path: convert a short ASCII field as one 16-byte word, along with the bytes after it.
    let mut word = text.padded().load_u128(field.start as usize).to_le_bytes();
    if field.len() <= word.len() && word.is_ascii() && start < MAX_TEXT {
        ascii(&mut word);
        text.spare(word.len())[..word.len()].copy_from_slice(&word);
        text.advance(field.len());
        return Some(Span::new(start, text.len()));
    }
    append(text, field)?;
    if text[field].is_ascii() {
        ascii(&mut (**text)[start..]);
    } else {
        text.truncate(start);
        for chunk in text[field].to_vec().utf8_chunks() {
            text.extend(unicode(chunk.valid()).as_bytes());
            text.extend(chunk.invalid());
        }
    }
    Some(Span::new(start, text.len()))
}

fn replace(
    text: &mut Text,
    field: Span,
    matcher: &mut Matcher<'_>,
    pieces: &[Replacement],
) -> Option<Span> {
    let matcher = matcher.for_text(&text[field]);
    let start = text.len();
    let mut at = 0;
    let mut last_end = None;
    while let Some(found) = matcher.find(&text[field], at) {
        at = found.end + usize::from(found.is_empty());
        // As in sed, an empty match straight after another match does not count.
        if last_end == Some(found.end) {
            continue;
        }
        append(text, field.part(last_end.unwrap_or(0)..found.start))?;
        last_end = Some(found.end);
        for piece in pieces {
            match piece {
                Replacement::Text(literal) => text.extend(literal),
                Replacement::Group(group) => {
                    append(text, field.part(matcher.group(*group).unwrap_or(0..0)))?
                }
            }
        }
    }
    let Some(last_end) = last_end else { return Some(field) };
    append(text, field.part(last_end..field.len()))?;
    Some(Span::new(start, text.len()))
}
