//! Parses an input's preamble: the skipped lines, the header and the CSV separator.

use bstr::ByteSlice;
use mrtools_record::scan::csv::{QuoteScanner, declared_separator, header_separator};
use mrtools_record::scan::{Lines, count_lines};
use mrtools_record::{Dialect, Header, Result, Span, Text, fail, marks};

use super::file::Input;
use super::head::{Head, KEPT_NULS};
use super::plan::{LINE_MARGIN, ReadPlan, too_long};
use super::preamble::Preamble;

/// Beyond this many bytes, parsing stops waiting for the record after the preamble, and treats an
/// open quote as a stray one. Waiting could mean buffering much of the input.
const LONG: usize = 1 << 20;

impl Preamble {
    /// Reads the preamble, if the plan has one, and stores it in `input`. `read_more` appends up to
    /// the given number of bytes that follow `head`, and returns false at the end of the input.
    /// Returns an LF followed by all the bytes read.
    pub(super) fn read(
        input: &Input,
        plan: &ReadPlan,
        head: Head,
        mut read_more: impl FnMut(&mut Text, usize) -> Result<bool>,
    ) -> Result<Text> {
        let mut text = Text::from(&b"\n"[..]);
        text.extend(&head.bytes);
        if !plan.has_preamble() {
            return Ok(text);
        }
        let mut has_ended = false;
        // The end of the search for LFs, the start of the last line, and the length at the last
        // parse.
        let mut searched = 1;
        let mut line_start = 1;
        let mut tried = 1;
        loop {
            if let Some(newline) = (*text)[searched..].rfind_byte(b'\n') {
                line_start = searched + newline + 1;
            }
            searched = text.len();
            // Each parse restarts from the beginning, so a long text must first grow by a quarter.
            let has_grown = text.len() < 1 << 16 || text.len() > tried + tried / 4;
            let has_become_long = tried <= LONG && text.len() > LONG;
            if has_ended || has_become_long || (has_grown && line_start > tried) {
                if let Some(mut preamble) = Preamble::parse(input, plan, text.clone(), has_ended)? {
                    preamble.end += if preamble.end > 0 { head.skipped_nuls } else { 0 };
                    _ = input.preamble.set(preamble);
                    return Ok(text);
                }
                tried = text.len();
            }
            check_length(input, plan, &text, line_start)?;
            let most = text.len().clamp(4096, LONG);
            has_ended = !read_more(&mut text, most)?;
        }
    }

    /// Parses the preamble at the start of `text`. Returns `None` if more input is needed.
    fn parse(
        input: &Input,
        plan: &ReadPlan,
        mut text: Text,
        is_all: bool,
    ) -> Result<Option<Preamble>> {
        if is_all {
            super::position::end_last_line(&mut text, 1, true)
                .or_else(|why| fail!("{}:1: {why}", input.name()))?;
        }
        let is_long = text.len() > LONG;
        let whole = text.rfind_byte(b'\n').unwrap_or(0) + 1;
        let unfinished_has_tab = (*text)[whole..].contains(&b'\t');
        text.truncate(whole);
        // Finding the lines overwrites any BOM, which the search for quotes needs to see.
        let stored = text.clone();
        let mut lines = Lines::default();
        lines.index(&mut text, 1);

        let mut preamble = Preamble::default();
        let mut dialect = plan.dialect.clone();
        let mut quotes = QuoteScanner::new(1);
        let mut skipped = plan.skip_lines;
        if let Dialect::Csv(separator) = &mut dialect {
            let mut physical = lines.spans.iter().map(|&line| &text[line]);
            // Excel writes `sep=` as the first line, and users may or may not count it in --skip.
            let first = physical.clone().next().and_then(declared_separator);
            let after_skipped = physical.nth(skipped).and_then(declared_separator);
            skipped += usize::from(after_skipped.is_some());
            let declared = first.or(after_skipped);
            preamble.has_separator_line = declared.is_some();
            if plan.finds_separator {
                let start = lines.spans.get(skipped).map_or(whole, |line| line.start as usize);
                let shown = match declared {
                    None if plan.has_header => header_separator(&(*text)[start..]),
                    _ => Ok(declared),
                };
                match shown {
                    Ok(shown) => preamble.csv_separator = shown,
                    Err(doubt) if doubt.has_seen_record || is_all || is_long => {
                        fail!("{}:{}: {doubt}", input.name(), skipped + 1)
                    }
                    Err(_) => return Ok(None),
                }
            }
            *separator = preamble.csv_separator.unwrap_or(*separator);
            quotes.scan(&stored, whole, *separator);
            if is_all || is_long {
                quotes.finish(&stored, *separator);
            }
            lines.spans.retain(|line| (line.start as usize) < quotes.whole);
            lines.join_at(&quotes.quoted_newlines);
        }

        let (skipped_lines, rest) = lines.spans.split_at(skipped.min(lines.spans.len()));
        let mut filled = rest.iter().copied().filter(|&line| !dialect.is_blank(&text[line]));
        let first = filled.next();
        let second = filled.next();
        let has_all_skipped = skipped_lines.len() == skipped;
        let is_complete = if plan.has_header {
            second.is_some() || (is_long && first.is_some())
        } else {
            has_all_skipped && (first.is_some() || is_long)
        };
        if !is_complete && !is_all {
            return Ok(None);
        }
        preamble.starts_with_tab = plan.notes_first_tab
            && first.map_or(unfinished_has_tab, |line| text[line].contains(&b'\t'));
        let header = first.filter(|_| plan.has_header);
        // Index 1 is offset 0, so a line's end is the offset after its first terminating byte.
        preamble.end = header.or(skipped_lines.last().copied()).map_or(0, |line| line.end.into());
        // A failed stage's abort line is not a header. It is reported when its block is read.
        if let Some(line) = header.filter(|&line| !text[line].starts_with(marks::ABORT)) {
            let number = count_lines(&(*text)[..line.start as usize]);
            let header = read_header(&text, line, second, &quotes, &dialect);
            preamble.header =
                Some(header.or_else(|why| fail!("{}:{number}: {why}", input.name()))?);
        }
        Ok(Some(preamble))
    }
}

/// Fails if the unfinished line at `line_start`, or the text before it, exceeds the length limit.
fn check_length(input: &Input, plan: &ReadPlan, text: &Text, line_start: usize) -> Result<()> {
    let max_line = plan.max_line;
    let nuls = mrtools_record::scan::leading_nuls(&(**text)[line_start..]).min(4 * KEPT_NULS);
    if text.len() - line_start - nuls > max_line + LINE_MARGIN {
        let number = count_lines(&(**text)[..line_start]);
        fail!("{}:{number}: {}", input.name(), too_long(max_line));
    }
    if line_start > max_line + LONG {
        fail!(
            "{}:1: what stands before the records is longer than the limit of {max_line} bytes; --max-line raises it",
            input.name()
        );
    }
    Ok(())
}

fn read_header(
    text: &Text,
    line: Span,
    record: Option<Span>,
    quotes: &QuoteScanner,
    dialect: &Dialect,
) -> Result<Header, String> {
    if marks::is_partial(&text[line]) {
        return Err(
            "this is a partial result, not a header; leave out -H, or give it to mr-combine too"
                .into(),
        );
    }
    let record = record.map(|record| &text[record]).filter(|record| !record.contains(&marks::MARK));
    let header = Header::new(&text[line], record, dialect)?;
    if quotes.malformed_fields.iter().any(|flaw| (line.start..line.end).contains(flaw)) {
        return Err("a quote in the header is not closed at the end of its field".into());
    }
    Ok(header)
}
