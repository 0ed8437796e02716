//! Runs a [`MapPlan`] over input blocks, and counts each line as used, filtered, blank or bad.

use std::ops::Range;

use mrtools_io::Block;
use mrtools_record::stats::{Counter, NameFinding, Stats};
use mrtools_record::{RecordSink, Records, Reject, Result, Span, Text, marks};

use crate::expr::{EvalContext, Expr};
use crate::outcome::LineOutcome;
use crate::pattern::Matcher;
use crate::plan::{Column, Emit, Escape, MapPlan};
use crate::source::{Field, LineChunk, Rows, SourceParser};
use crate::time::Clock;
use crate::trace;

/// Target size of a batch of lines, in bytes.
const BATCH: usize = 32 << 10;

/// Maximum number of rows sent to the sink at a time when expanding repeated rows.
const REPEATS_AT_ONCE: usize = 4096;

/// Per-thread state of a map stage: its parser, regex matchers, buffers and counts.
#[repr(align(128))]
pub struct Mapper<'a> {
    plan: &'a MapPlan,
    clock: &'a Clock,
    parser: Box<dyn SourceParser + 'a>,
    matchers: Vec<Matcher<'a>>,
    rows: Rows,
    /// The outcome of each line in the current batch.
    outcomes: Vec<LineOutcome>,
    /// Whether any line in the batch is blank or bad.
    has_unusable: bool,
    rejects: Vec<Reject>,
    /// For each counter, the lines of the batch that meet its condition.
    hits: Vec<Vec<u32>>,
    counts: Vec<u64>,
    emitted: u64,
    unmatched: u64,
    /// For each field in the plan, whether any row has contained it.
    has_occurred: Vec<bool>,
}

impl<'a> Mapper<'a> {
    /// Creates a mapper for `plan`, with all counts at zero. `clock` is a copy of the plan's, in
    /// which the mappers of one input note the years that they infer.
    pub fn new(plan: &'a MapPlan, clock: &'a Clock) -> Mapper<'a> {
        Mapper {
            plan,
            clock,
            parser: plan.source.parser(&plan.fields, clock),
            matchers: plan.patterns.iter().map(Matcher::new).collect(),
            rows: Rows { fields: vec![Vec::new(); plan.fields.len()], ..Rows::default() },
            outcomes: Vec::new(),
            has_unusable: false,
            rejects: Vec::new(),
            hits: vec![Vec::new(); plan.counters.len()],
            counts: vec![0; plan.counters.len()],
            emitted: 0,
            unmatched: 0,
            has_occurred: vec![false; plan.fields.len()],
        }
    }

    /// Maps a block and sends its records to `sink`, in order. A line emits all its records or
    /// none.
    pub fn map(&mut self, block: &mut Block<'_>, sink: &mut dyn RecordSink) -> Result<()> {
        self.parser.start(block)?;
        for batch in block.batches(BATCH) {
            self.start_batch(block, batch.clone());
            let first_len = block.lines.spans[batch.start].len();
            if first_len > BATCH && self.plan.source.has_many_rows() {
                // A long line is parsed in pieces, twice: the first pass only validates, so that
                // nothing is committed if a later piece is bad.
                for commits in [false, true] {
                    let mut next = Some(0);
                    while let Some(start) = next.filter(|_| self.outcomes[0] != LineOutcome::Bad) {
                        let piece = LineChunk { start, len: BATCH.max(first_len / 64) };
                        next = self.map_rows(block, batch.clone(), Some(piece), sink, commits)?;
                    }
                }
            } else {
                self.map_rows(block, batch.clone(), None, sink, true)?;
            }
            self.finish_batch(block, batch)?;
        }
        Ok(())
    }

    /// Adds this thread's counts and findings to `stats`.
    pub fn report(&self, stats: &mut Stats) {
        stats.add(Counter::MapOutputRecords, self.emitted);
        for (counter, &count) in self.plan.counters.iter().zip(&self.counts) {
            stats.user.add(&counter.spec.group, &counter.spec.name, count as i64);
        }
        stats.findings.lines_without_record += self.unmatched;
        if !self.plan.source.has_dynamic_fields() {
            return;
        }
        let names = Vec::from_iter(self.plan.fields.iter().filter_map(Field::name));
        // A similar name is not a typo if the job uses it too: `default($level, $Level)`.
        let is_used = |similar: &String| {
            let mut rests = names.iter().filter_map(|name| name.strip_prefix(similar));
            rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        for (index, (name, &is_seen)) in names.iter().zip(&self.has_occurred).enumerate() {
            let similar =
                self.parser.similar_name(index).filter(|similar| !is_seen && !is_used(similar));
            stats.findings.add_name(NameFinding { name: name.to_string(), is_seen, similar });
        }
    }

    /// Resets the line outcomes, marks blank lines, rejects lines that look like partial results,
    /// and evaluates the counters that use no field.
    fn start_batch(&mut self, block: &mut Block<'_>, batch: Range<usize>) {
        let plan = self.plan;
        let lines = &block.lines.spans[batch.clone()];
        let text = &*block.text;
        self.outcomes.clear();
        let outcome = if plan.source.may_find_no_row() {
            LineOutcome::Unmatched
        } else {
            LineOutcome::Filtered
        };
        self.outcomes.resize(lines.len(), outcome);
        self.has_unusable = false;
        let [separator, quote] = plan.source.blank_starts(block.csv_separator);
        for (&line, outcome) in lines.iter().zip(&mut self.outcomes) {
            let first = text.padded().with_padding()[line.start as usize];
            if (first <= b' ' || first == separator || first == quote)
                && plan.source.is_blank(&text[line], block.csv_separator)
            {
                *outcome = LineOutcome::Blank;
                self.has_unusable = true;
            }
        }
        if block.lines.has_control {
            let passes_lines = matches!(plan.emits[..], [Emit::Line]);
            for (row, line) in lines.iter().map(|&line| &text[line]).enumerate() {
                if marks::is_partial(line) {
                    self.rejects.push(Reject { row, reason: marks::PARTIAL_AS_TEXT.into() });
                } else if passes_lines && marks::marked_field(line).is_some() {
                    let reason = "its last field starts with byte 0x1F, so it would pass for a partial result";
                    self.rejects.push(Reject { row, reason: reason.into() });
                }
            }
        }
        self.mark_bad_lines();
        if plan.counters.iter().any(|counter| counter.is_about_line) {
            self.rows.lines.clear();
            self.rows.lines.extend(0..lines.len() as u32);
            self.count(block, batch, true);
        }
    }

    /// Parses and filters a batch, or one piece of a long line, and emits its records if `commits`
    /// is set. Returns the offset of the line's next piece, if any.
    fn map_rows(
        &mut self,
        block: &mut Block<'_>,
        batch: Range<usize>,
        piece: Option<LineChunk>,
        sink: &mut dyn RecordSink,
        commits: bool,
    ) -> Result<Option<usize>> {
        let plan = self.plan;
        let text_len = block.text.len();
        let next = self.parse_rows(block, batch.clone(), piece);
        self.count(block, batch.clone(), false);
        let mut kept = self.usable_rows();
        for filter in &plan.filters {
            kept = self.context(block, batch.clone()).select(filter, &kept);
        }
        let records = loop {
            let mut context = self.context(block, batch.clone());
            let records: Vec<_> =
                plan.emits.iter().map(|emit| records_of(emit, &mut context, &kept)).collect();
            let line_of = |reject: Reject| Reject {
                row: self.rows.lines[kept[reject.row] as usize] as usize,
                ..reject
            };
            self.rejects.extend(sink.check(block.text, &records).into_iter().map(line_of));
            if !self.mark_bad_lines() {
                break records;
            }
            kept.retain(|&row| {
                self.outcomes[self.rows.lines[row as usize] as usize] != LineOutcome::Bad
            });
        };
        if commits {
            if plan.spec().trace {
                let lines = kept.iter().map(|&row| self.rows.lines[row as usize] as usize);
                trace::show(block, batch, &self.outcomes, lines, &records);
            }
            if self.rows.repeats.is_empty() {
                sink.commit(block.text, &records)?;
                self.emitted += (kept.len() * records.len()) as u64;
            } else {
                self.commit_repeated(block.text, &kept, &records, sink)?;
            }
            if kept.len() == self.rows.lines.len() {
                self.rows
                    .lines
                    .iter()
                    .for_each(|&line| self.outcomes[line as usize] = LineOutcome::Used);
            } else {
                kept.iter().for_each(|&row| {
                    self.outcomes[self.rows.lines[row as usize] as usize] = LineOutcome::Used
                });
            }
        }
        block.text.truncate(text_len);
        Ok(next)
    }

    /// Commits the records of the `kept` rows, each as many times as its row is repeated.
    fn commit_repeated(
        &mut self,
        text: &mut Text,
        kept: &[u32],
        records: &[Records],
        sink: &mut dyn RecordSink,
    ) -> Result<()> {
        let repeats = &self.rows.repeats;
        let count =
            |row| repeats.binary_search_by_key(row, |&(row, _)| row).map_or(1, |at| repeats[at].1);
        let mut indexes =
            kept.iter().enumerate().flat_map(|(index, row)| std::iter::repeat_n(index, count(row)));
        let text_len = text.len();
        // A sink may copy each record's fields, so send fewer rows at a time if they are long.
        let longest = records.iter().map(Records::longest).sum::<usize>();
        let at_once = REPEATS_AT_ONCE.min(8 * BATCH / longest.max(1)).max(1);
        while let some @ [_, ..] = &Vec::from_iter(indexes.by_ref().take(at_once))[..] {
            let copies = Vec::from_iter(records.iter().map(|records| records.select(some)));
            // These rows already passed `check`, but a sink commits only the batch it checked last.
            sink.check(text, &copies);
            sink.commit(text, &copies)?;
            self.emitted += (some.len() * records.len()) as u64;
            text.truncate(text_len);
        }
        Ok(())
    }

    /// Parses lines into `self.rows` and updates their outcomes. Returns the offset of the line's
    /// next piece, if any.
    fn parse_rows(
        &mut self,
        block: &mut Block<'_>,
        batch: Range<usize>,
        piece: Option<LineChunk>,
    ) -> Option<usize> {
        self.rows.lines.clear();
        self.rows.repeats.clear();
        self.rows.fields.iter_mut().for_each(Vec::clear);
        let next = self.parser.parse_lines(block, &block.lines.spans[batch], piece, &mut self.rows);
        for &line in self.rows.lines.iter().take_while(|_| self.plan.source.may_find_no_row()) {
            let outcome = &mut self.outcomes[line as usize];
            *outcome =
                if *outcome == LineOutcome::Unmatched { LineOutcome::Filtered } else { *outcome };
        }
        self.rejects.extend(
            self.rows
                .rejects
                .drain(..)
                .filter(|reject| self.outcomes[reject.row] != LineOutcome::Blank),
        );
        self.mark_bad_lines();
        for (has_occurred, column) in self.has_occurred.iter_mut().zip(&self.rows.fields) {
            *has_occurred = *has_occurred || column.iter().any(|&field| field != Span::ABSENT);
        }
        next
    }

    fn context<'s, 'b>(
        &'s mut self,
        block: &'s mut Block<'b>,
        batch: Range<usize>,
    ) -> EvalContext<'s, 'b, 'a> {
        EvalContext {
            block,
            batch,
            rows: &self.rows,
            clock: self.clock,
            matchers: &mut self.matchers,
            rejects: &mut self.rejects,
        }
    }

    /// Returns the indexes of the rows whose line is neither blank nor bad.
    fn usable_rows(&self) -> Vec<u32> {
        let mut rows: Vec<u32> = (0..self.rows.lines.len() as u32).collect();
        if self.has_unusable {
            rows.retain(|&row| {
                matches!(
                    self.outcomes[self.rows.lines[row as usize] as usize],
                    LineOutcome::Unmatched | LineOutcome::Filtered | LineOutcome::Used
                )
            });
        }
        rows
    }

    /// Evaluates the counters whose `is_about_line` equals `about_line`. Counters see rows before
    /// `-w` filters them.
    fn count(&mut self, block: &mut Block<'_>, batch: Range<usize>, about_line: bool) {
        for (index, counter) in self.plan.counters.iter().enumerate() {
            if counter.is_about_line == about_line {
                let rows = self.usable_rows();
                let chosen = self.context(block, batch.clone()).select(&counter.condition, &rows);
                self.hits[index].extend(chosen.iter().map(|&row| self.rows.lines[row as usize]));
                self.hits[index].dedup();
            }
        }
    }

    /// Marks every rejected line as bad. Returns whether any was not already marked.
    fn mark_bad_lines(&mut self) -> bool {
        let mut has_new = false;
        for reject in &self.rejects {
            has_new |= std::mem::replace(&mut self.outcomes[reject.row], LineOutcome::Bad)
                != LineOutcome::Bad;
        }
        self.has_unusable |= has_new;
        has_new
    }

    /// Reports the batch's bad lines, and adds its outcomes and counter hits to the totals.
    fn finish_batch(&mut self, block: &mut Block<'_>, batch: Range<usize>) -> Result<()> {
        block.reject_all(batch.start, std::mem::take(&mut self.rejects))?;
        let count =
            |wanted| self.outcomes.iter().filter(|&&outcome| outcome == wanted).count() as u64;
        block.counts.blank += count(LineOutcome::Blank);
        let unmatched = count(LineOutcome::Unmatched);
        self.unmatched += unmatched;
        block.counts.filtered += unmatched + count(LineOutcome::Filtered);
        block.counts.used += count(LineOutcome::Used);
        for (hits, count) in self.hits.iter_mut().zip(&mut self.counts) {
            *count += hits
                .drain(..)
                .filter(|&line| self.outcomes[line as usize] != LineOutcome::Bad)
                .count() as u64;
        }
        Ok(())
    }
}

/// Evaluates `emit` for `rows`, escaping the columns that may need it.
fn records_of(emit: &Emit, context: &mut EvalContext<'_, '_, '_>, rows: &[u32]) -> Records {
    let has_control = context.block.lines.has_control;
    let has_tab = context.block.lines.has_tab;
    match emit {
        Emit::Line => Records::Lines(context.texts(&Expr::Line, rows)),
        Emit::Record(record) => Records::Lines(context.texts(record, rows)),
        Emit::Columns(columns) => {
            let evaluate = |column: &Column| {
                let mut fields: Vec<Span> = context.texts(&column.value, rows);
                let may_need_escaping = match column.escape {
                    Escape::Never => false,
                    Escape::IfLinesHaveControls => has_control,
                    Escape::IfLinesHaveControlsOrTabs => has_control || has_tab,
                    Escape::Always => true,
                };
                if may_need_escaping {
                    marks::escape_all(context.block.text, &mut fields);
                }
                fields
            };
            Records::Columns(columns.iter().map(evaluate).collect())
        }
    }
}
