//! The functions of texts and lines.

use mrtools_record::number::{Decimal, is_missing};
use mrtools_record::scan::is_whitespace;
use mrtools_record::{Span, Text};

use crate::expr::context::EvalContext;
use crate::expr::eval::{interleave, rows_where};
use crate::expr::tree::{Call, Replacement};
use crate::pattern::Matcher;

/// Maximum size of a block's text, including computed values, since spans hold 32-bit offsets.
const MAX_TEXT: usize = 3 << 30;

pub fn cols(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    let columns = &call.constants.columns;
    let within = |line: Span| line.part(columns.start.min(line.len())..columns.end.min(line.len()));
    rows.iter().map(|&row| within(context.line(row))).collect()
}

pub fn rest(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, index| match field {
        Span::ABSENT => Some(field),
        _ => Some(Span { end: context.line(rows[index]).end, ..field }),
    })
}

pub fn lower(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, _| {
        change_case(context.block.text, field, <[u8]>::make_ascii_lowercase, str::to_lowercase)
    })
}

pub fn upper(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, _| {
        change_case(context.block.text, field, <[u8]>::make_ascii_uppercase, str::to_uppercase)
    })
}

pub fn trim(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, _| Some(trimmed(context.block.text, field)))
}

pub fn len(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Decimal>> {
    let texts = context.texts(&call.arguments[0], rows);
    texts.iter().map(|text| Some((text.len() as u64).into())).collect()
}

pub fn num(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
) -> Vec<Option<Decimal>> {
    context.numbers(&call.arguments[0], rows)
}

pub fn concat(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    let columns =
        Vec::from_iter(call.arguments.iter().map(|argument| context.texts(argument, rows)));
    map_texts(context, columns[0].clone(), rows, |context, _, index| {
        let text = &mut *context.block.text;
        let start = text.len();
        columns.iter().try_for_each(|column| append(text, column[index]))?;
        Some(Span::new(start, text.len()))
    })
}

pub fn default(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    let mut texts = context.texts(&call.arguments[0], rows);
    let lacking = rows_where(rows, texts.iter().map(|&text| is_missing(&context.block.text[text])));
    let defaults = context.texts(&call.arguments[1], &lacking);
    texts.retain(|&text| !is_missing(&context.block.text[text]));
    interleave(rows, &lacking, defaults, texts)
}

pub fn replace(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, _| {
        let matcher = &mut context.matchers[call.constants.pattern];
        replaced(context.block.text, field, matcher, &call.constants.template)
    })
}

pub fn extract(context: &mut EvalContext<'_, '_, '_>, call: &Call, rows: &[u32]) -> Vec<Span> {
    map_first(context, call, rows, |context, field, _| {
        let text = &context.block.text[field];
        let matcher = context.matchers[call.constants.pattern].for_text(text);
        let wanted = matcher.groups().min(1);
        let group = matcher.find(text, 0).and_then(|_| matcher.group(wanted));
        Some(group.map_or(Span::ABSENT, |group| field.part(group)))
    })
}

pub fn file(context: &mut EvalContext<'_, '_, '_>, _: &Call, rows: &[u32]) -> Vec<Span> {
    let path = context.block.input().path.as_os_str().as_encoded_bytes();
    vec![context.block.text.build(|text| text.extend(path)); rows.len()]
}

pub fn offset(
    context: &mut EvalContext<'_, '_, '_>,
    _: &Call,
    rows: &[u32],
) -> Vec<Option<Decimal>> {
    rows.iter().map(|&row| Some(context.block.offset(context.line_index(row)).into())).collect()
}

/// As [`map_texts`], for the values of the call's first argument.
#[inline]
fn map_first(
    context: &mut EvalContext<'_, '_, '_>,
    call: &Call,
    rows: &[u32],
    change: impl FnMut(&mut EvalContext<'_, '_, '_>, Span, usize) -> Option<Span>,
) -> Vec<Span> {
    let texts = context.texts(&call.arguments[0], rows);
    map_texts(context, texts, rows, change)
}

/// Maps each text and its index through `change`. `None` from `change` means that the block's text
/// would exceed [`MAX_TEXT`], and rejects the row's line.
#[inline]
fn map_texts(
    context: &mut EvalContext<'_, '_, '_>,
    mut texts: Vec<Span>,
    rows: &[u32],
    mut change: impl FnMut(&mut EvalContext<'_, '_, '_>, Span, usize) -> Option<Span>,
) -> Vec<Span> {
    for (index, text) in texts.iter_mut().enumerate() {
        *text = change(context, *text, index).unwrap_or_else(|| {
            context.reject(rows[index], "the fields built from it pass the limit of 3 GiB".into());
            Span::ABSENT
        });
    }
    texts
}

fn append(text: &mut Text, piece: Span) -> Option<()> {
    (text.len() + piece.len() <= MAX_TEXT).then(|| text.extend_within(piece))
}

fn trimmed(text: &Text, field: Span) -> Span {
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

fn replaced(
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
