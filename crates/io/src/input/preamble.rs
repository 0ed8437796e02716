//! What stands before an input's records: lines to skip, and the header.

use mrtools_record::scan::Lines;
use mrtools_record::scan::csv::Quotes;
use mrtools_record::{Dialect, Header, Result, Text, fail, marks};

use super::{Input, ReadPlan};

#[derive(Clone, Debug, Default)]
pub struct Preamble {
    /// The offset at which it ends.
    pub end: u64,
    pub header: Option<Header>,
}

impl Preamble {
    /// Reads the input's preamble, if the plan has one. `head` is an LF and the start of the input;
    /// `read_more` appends to it, and returns false at the end.
    pub fn read(
        input: &Input,
        plan: &ReadPlan,
        head: &mut Text,
        mut read_more: impl FnMut(&mut Text) -> Result<bool>,
    ) -> Result<()> {
        if plan.skip_lines == 0 && !plan.has_header {
            return Ok(());
        }
        let (mut tried, mut has_ended) = (1, false);
        loop {
            if head.len() > 2 * plan.max_line + (1 << 20) {
                let quote = if let Dialect::Csv(_) = plan.dialect {
                    ", or a quote is not closed"
                } else {
                    ""
                };
                fail!(
                    "{}:1: what stands before the records is longer than the limit of {} bytes{quote}; --max-line raises it",
                    input.name(),
                    plan.max_line
                );
            }
            // Each try starts from the top, so a long head must have grown by some share.
            let has_grown = head.len() < 1 << 16 || head.len() > tried + tried / 4;
            if has_ended || (has_grown && (**head)[tried..].contains(&b'\n')) {
                if let Some(preamble) = Preamble::parse(input, plan, head.clone(), has_ended)? {
                    _ = input.preamble.set(preamble);
                    return Ok(());
                }
                tried = head.len();
            }
            has_ended = !read_more(head)?;
        }
    }

    /// `None` if more of the input is needed.
    fn parse(
        input: &Input,
        plan: &ReadPlan,
        mut head: Text,
        is_all: bool,
    ) -> Result<Option<Preamble>> {
        if is_all {
            super::place::end_last_line(&mut head, 1, true)
                .or_else(|why| fail!("{}:1: {why}", input.name()))?;
        }
        let mut quotes = Quotes::new(1);
        let mut whole = memchr::memrchr(b'\n', &head).unwrap_or(0) + 1;
        if let Dialect::Csv(separator) = plan.dialect {
            quotes.scan(&head, whole, separator);
            if is_all {
                quotes.finish(&head, separator);
            }
            whole = quotes.whole;
        }
        head.truncate(whole);
        let mut lines = Lines::default();
        lines.index(&mut head, 1);
        lines.join_at(&quotes.quoted_newlines);

        let (skipped, rest) = lines.spans.split_at(plan.skip_lines.min(lines.spans.len()));
        let mut filled = rest.iter().filter(|&&line| !plan.dialect.is_blank(&head[line]));
        let (header, record) = (filled.next().filter(|_| plan.has_header), filled.next());
        let is_complete =
            if plan.has_header { record.is_some() } else { skipped.len() == plan.skip_lines };
        if !is_complete && !is_all {
            return Ok(None);
        }
        // Index 1 is offset 0, so a line's end is the offset after its first terminating byte.
        let end = header.or(skipped.last()).map_or(0, |line| u64::from(line.end));
        // A failed stage's abort line is no header, and its block will say so.
        let is_data = |line: &[u8]| !line.contains(&marks::MARK);
        let Some(&line) = header.filter(|&&line| !head[line].starts_with(marks::ABORT)) else {
            return Ok(Some(Preamble { end, header: None }));
        };
        let record = record.map(|&record| &head[record]).filter(|record| is_data(record));
        let header = if marks::is_partial(&head[line]) {
            Err("this is a partial result, not a header; leave out -H, or give it to mr-combine too".into())
        } else if quotes.flaws.first().is_some_and(|&flaw| (line.start..line.end).contains(&flaw)) {
            Header::new(&head[line], record, &plan.dialect)
                .and(Err("a quote in the header is not closed at the end of its field".into()))
        } else {
            Header::new(&head[line], record, &plan.dialect)
        };
        let number = memchr::memchr_iter(b'\n', &(*head)[..line.start as usize]).count();
        let header = header.or_else(|why| fail!("{}:{number}: {why}", input.name()))?;
        Ok(Some(Preamble { end, header: Some(header) }))
    }
}
