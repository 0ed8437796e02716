//! Detects a tab-separated table that is being split at blanks by mistake.
//!
//! Without a flag, fields are split as in awk. The output of an earlier stage has tabs, and a space
//! in its key would then shift every field after it.

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::Block;
use mrtools_record::scan::Separator;
use mrtools_record::{Dialect, Header, Result, Span, fail, show};

use super::field::Field;

const REMEDY: &str = "say which is meant, with --tsv or --blanks";

/// Fails if splitting the header at tabs instead of blanks changes the position of a named field.
pub fn check_header(header: &Header, fields: &[Field], input: &str) -> Result<()> {
    let at_tabs = Header::new(&header.line, None, &Dialect::Separated(Separator::TAB));
    for name in fields.iter().filter_map(Field::name).map(str::as_bytes) {
        let position = at_tabs.as_ref().ok().and_then(|header| header.position(name).ok());
        if position != header.position(name).ok() {
            let name = show::excerpt(name);
            fail!(
                "{input}: the header has tabs, and {name} is one column between tabs and another between blanks; {REMEDY}"
            );
        }
    }
    Ok(())
}

/// Fails if splitting at tabs instead of blanks changes one of `fields` in any line of the block.
pub fn check_lines(block: &Block<'_>, fields: &[Field]) -> Result<()> {
    let text = &*block.text;
    let lines = &block.lines.spans;
    let has_empty_field =
        || ["\t\t", "\n\t", "\t\n", "\t\r"].iter().any(|tabs| text.contains_str(tabs));
    if !text.contains(&b' ') && !has_empty_field() {
        return Ok(());
    }
    let cut = |separator: Separator, field: &Field| match *field {
        Field::Numbered(number) => separator.columns(text, lines, &[number]).remove(0),
        Field::FromEnd(back) => {
            lines.iter().map(|&line| separator.field_from_end(text, line, back)).collect_vec()
        }
        _ => Vec::new(),
    };
    let first_difference = |field| {
        let pairs = cut(Separator::TAB, field).into_iter().zip(cut(Separator::Blanks, field));
        pairs.enumerate().find(|&(index, (one, other)): &(usize, (Span, Span))| {
            text[one] != text[other] && !text[lines[index]].trim_ascii().is_empty()
        })
    };
    let Some((index, (at_tabs, at_blanks))) =
        fields.iter().filter_map(first_difference).min_by_key(|&(index, _)| index)
    else {
        return Ok(());
    };
    let [at_tabs, at_blanks] = [at_tabs, at_blanks].map(|field| show::excerpt(&text[field]));
    let doubt = format!("a field is {at_tabs} between tabs and {at_blanks} between blanks");
    Err(block
        .error(index, format_args!("the input may be a table with tabs, and {doubt}; {REMEDY}")))
}
