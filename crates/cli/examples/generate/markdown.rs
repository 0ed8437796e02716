//! Sections of the docs as parts of a man page.

use std::mem::take;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use roff::{Inline, Roff, bold, italic, roman};

/// The text under a second-level heading of a page in `docs/`, or with no heading, before the first.
pub fn section(page: &str, heading: &str) -> String {
    let path = crate::project().join("docs").join(page).with_extension("md");
    let text = std::fs::read_to_string(path).expect("the page exists");
    let mut sections = text.split("\n## ").map(|section| section.split_once('\n'));
    let found = sections.find_map(|section| {
        section.filter(|(title, _)| heading.is_empty() || *title == heading).map(|(_, body)| body)
    });
    found.unwrap_or_else(|| panic!("{page} has no section {heading}")).into()
}

/// Appends lines as they stand.
pub fn example(page: &mut Roff, lines: &str) {
    page.control("IP", ["\"\"", "4"]).control("EX", []);
    lines.lines().for_each(|line| _ = page.text([roman(line)]));
    page.control("EE", []);
}

/// Appends Markdown after a heading. A table becomes a list, since its cells are sentences.
pub fn append(page: &mut Roff, markdown: &str) {
    let (mut run, mut columns) = <(Vec<Inline>, Vec<Vec<Inline>>)>::default();
    let mut is_first = true;
    let mut is_emphasized = false;
    let mut is_code = false;
    let mut column = 0;
    let mut in_head = false;
    let mut opens_with_table = false;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Paragraph) if !is_first => _ = page.control("PP", []),
            Event::Start(Tag::Item) => _ = page.control("IP", ["\\(bu", "2"]),
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::Start(Tag::Emphasis | Tag::Strong) => is_emphasized = true,
            Event::End(TagEnd::Emphasis | TagEnd::Strong) => is_emphasized = false,
            Event::Start(Tag::Table(_)) => opens_with_table = is_first,
            Event::Start(Tag::TableHead) => (in_head, columns) = (true, Vec::new()),
            Event::End(TagEnd::TableHead) if columns.len() == 2 && !columns[0].is_empty() => {
                if !opens_with_table {
                    page.control("PP", []);
                }
                page.text([&columns[0][..], &[roman(" → ")], &columns[1]].concat());
            }
            Event::Start(Tag::TableRow) => {
                in_head = false;
                column = 0;
                page.control("TP", []);
            }
            Event::End(TagEnd::TableCell) if in_head => columns.push(take(&mut run)),
            Event::End(TagEnd::TableCell) => {
                let cell = take(&mut run);
                if column > 0 && columns.len() > 2 && !cell.is_empty() {
                    if column > 1 {
                        page.control("br", []);
                    }
                    page.text([columns[column].clone(), vec![roman(": ")], cell].concat());
                } else if !cell.is_empty() {
                    page.text(cell);
                }
                column += 1;
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item) | Event::SoftBreak if !run.is_empty() => {
                page.text(take(&mut run));
            }
            Event::Text(text) if take(&mut is_code) => example(page, &text),
            Event::Text(text) => {
                run.push(if is_emphasized { italic(&*text) } else { roman(&*text) })
            }
            Event::Code(code) => run.push(bold(&*code)),
            _ => {}
        }
        is_first = false;
    }
}
