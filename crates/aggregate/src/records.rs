//! Parses input blocks into raw records and partial results, for `mr-combine` and `mr-reduce`.

use std::ops::Range;

use mrtools_io::{Block, Input};
use mrtools_record::stats::{Counter, FieldFinding, Stats};
use mrtools_record::{Batch, Layout, Records, Reject, Result, Span, Text, fail, marks};

use crate::partial::{PartialReader, Unreadable};
use crate::plan::ReducePlan;

/// The size of a batch, in bytes of input lines.
const BATCH: usize = 16 << 10;

/// Valid records from a block: a batch of raw records, or one partial result.
pub enum RecordSlice {
    /// Raw records, with the index of each one's line.
    Raw(Batch, LineIndexes),
    /// A partial result: its line's index, its key, and its items in the block's text.
    Partial(usize, Span, Span),
}

/// Maps a batch's rows to the indexes of their lines in the block.
pub enum LineIndexes {
    /// Consecutive lines, starting at this index.
    From(usize),
    /// One index per row, used when blank or bad lines were left out.
    Listed(Vec<usize>),
}

impl LineIndexes {
    pub fn of(&self, row: usize) -> usize {
        match self {
            LineIndexes::From(first) => first + row,
            LineIndexes::Listed(indexes) => indexes[row],
        }
    }
}

/// Counts of the input records and missing values of a combine or reduce stage.
#[derive(Clone, Debug, Default)]
pub struct RecordCounts {
    records: u64,
    missing: u64,
    /// For each field that an op reads, the number of records that lack it.
    absent: Vec<u64>,
}

impl RecordCounts {
    fn add_batch(&mut self, batch: &Batch) {
        self.records += batch.keys.len() as u64;
        self.absent.resize(batch.numbers.len() + batch.texts.len(), 0);
        for (total, (missing, absent)) in self.absent.iter_mut().zip(batch.gaps()) {
            self.missing += missing as u64;
            *total += absent as u64;
        }
    }

    /// Returns the number of records.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Adds the number of records to `stats` as `counter`, with the missing values and which of the
    /// ops' fields have occurred.
    pub fn report(&self, plan: &ReducePlan, counter: Counter, stats: &mut Stats) {
        stats.add(counter, self.records);
        stats.add(Counter::MissingValues, self.missing);
        let fields = plan.layout.number_fields.iter().chain(&plan.layout.text_fields);
        for (index, &number) in fields.enumerate().filter(|_| self.records > 0) {
            let is_seen = self.absent.get(index).is_none_or(|&absent| absent < self.records);
            stats.findings.add_op_field(FieldFinding { number, is_seen });
        }
    }
}

/// One thread's parser of input blocks, in which raw records and partial results may be mixed.
pub struct RecordReader<'a> {
    plan: &'a ReducePlan,
    /// The index of the input whose header `layout` and `partials` are bound to.
    input: Option<usize>,
    layout: Layout,
    partials: PartialReader<'a>,
    accepts_partials: bool,
    /// The next record's position in the input.
    position: u64,
    pub counts: RecordCounts,
}

impl<'a> RecordReader<'a> {
    pub fn new(plan: &'a ReducePlan) -> RecordReader<'a> {
        RecordReader {
            plan,
            input: None,
            layout: plan.layout.clone(),
            partials: PartialReader::new(plan, plan.ops.iter().map(|op| op.field).collect()),
            accepts_partials: true,
            position: 0,
            counts: RecordCounts::default(),
        }
    }

    /// Makes it treat a partial result as a bad line.
    pub fn without_partials(self) -> RecordReader<'a> {
        RecordReader { accepts_partials: false, ..self }
    }

    pub fn start(&mut self, block: &Block<'_>) {
        self.position = block.first_position();
    }

    /// Cuts a mapper's records into a batch for each element of `records`. Returns the batches, and
    /// the rows that the ops cannot use.
    pub fn cut(&self, text: &mut Text, records: &[Records]) -> (Vec<Batch>, Vec<Reject>) {
        let mut batches =
            Vec::from_iter(records.iter().map(|records| self.plan.layout.cut(text, records)));
        let rejects = batches.iter_mut().flat_map(|batch| batch.rejects.drain(..)).collect();
        (batches, rejects)
    }

    /// Counts the batches that [`RecordReader::cut`] returned, and numbers their records in the
    /// order of the input: row by row, and within a row, batch by batch.
    pub fn accept(&mut self, batches: &mut [Batch]) {
        let step = batches.len() as u64;
        for (batch, position) in batches.iter_mut().zip(self.position..) {
            batch.positions = (position, step);
            self.position += batch.keys.len() as u64;
            self.counts.add_batch(batch);
        }
    }

    /// Looks up the ops' fields again if `input` is a different input and has a header.
    fn bind(&mut self, input: &Input) -> Result<()> {
        if input.header().is_some() && self.input.replace(input.index) != Some(input.index) {
            let binding =
                self.plan.bind(input.header()).or_else(|why| fail!("{}: {why}", input.name()))?;
            self.layout = binding.layout;
            self.partials = PartialReader::new(self.plan, binding.fields);
        }
        Ok(())
    }

    /// Returns the block's valid records, as [`RecordReader::read`] finds them.
    pub fn read_all(&mut self, block: &mut Block<'_>) -> Result<Vec<RecordSlice>> {
        let mut slices = Vec::new();
        self.start(block);
        self.read(block, |_, slice| {
            slices.push(slice);
            Ok(())
        })?;
        Ok(slices)
    }

    /// Passes the block's valid records to `take`, in order. Counts every line as used, blank or
    /// rejected.
    pub fn read(
        &mut self,
        block: &mut Block<'_>,
        mut take: impl FnMut(&Block<'_>, RecordSlice) -> Result<()>,
    ) -> Result<()> {
        self.bind(block.input())?;
        let lines = block.lines;
        block.counts.blank += lines.empty as u64;
        for batch in block.batches(BATCH) {
            let mut start = batch.start;
            for index in batch.clone().filter(|_| lines.has_control) {
                let line = lines.spans[index];
                let Some(field) = marks::marked_field(&block.text[line]) else { continue };
                let field = line.part(line.len() - field.len()..line.len());
                if start < index {
                    let piece = self.raw(block, start..index)?;
                    take(block, piece)?;
                }
                if let Some((key, items)) = self.partial(block, index, field)? {
                    take(block, RecordSlice::Partial(index, key, items))?;
                }
                start = index + 1;
            }
            if start < batch.end {
                let piece = self.raw(block, start..batch.end)?;
                take(block, piece)?;
            }
        }
        Ok(())
    }

    /// Parses the lines in `stretch` as raw records, skipping blank lines and rejecting bad ones.
    fn raw(&mut self, block: &mut Block<'_>, stretch: Range<usize>) -> Result<RecordSlice> {
        let layout = &self.layout;
        let first = stretch.start;
        let lines = &block.lines.spans[stretch];
        let mut batch = layout.cut_lines(block.text, lines);
        let mut indexes = LineIndexes::From(first);
        if !batch.rejects.is_empty()
            || (block.lines.empty > 0 && lines.iter().any(|line| line.is_empty()))
        {
            let mut is_good: Vec<bool> = lines.iter().map(|line| !line.is_empty()).collect();
            batch.rejects.iter().for_each(|reject: &Reject| is_good[reject.row] = false);
            block.reject_all(first, batch.rejects)?;
            let good = (0..lines.len()).filter(|&row| is_good[row]);
            batch = layout
                .cut_lines(block.text, &good.clone().map(|row| lines[row]).collect::<Vec<_>>());
            indexes = LineIndexes::Listed(good.map(|row| first + row).collect());
        }
        batch.positions = (self.position, 1);
        self.position += batch.keys.len() as u64;
        if let Some(op) = self
            .plan
            .ops
            .iter()
            .find(|op| !batch.keys.is_empty() && !op.admits(op.field, self.plan.key_fields()))
        {
            let message = format!(
                "this raw record follows partial results of {}; name the field that you mean",
                op.label
            );
            return Err(block.error(indexes.of(0), message));
        }
        block.counts.used += batch.keys.len() as u64;
        self.counts.add_batch(&batch);
        Ok(RecordSlice::Raw(batch, indexes))
    }

    /// Parses the line at `index` as a partial result whose marked field is `field`. Returns its
    /// key and items, or `None` if the line is damaged and has been rejected.
    #[inline]
    fn partial(
        &mut self,
        block: &mut Block<'_>,
        index: usize,
        field: Span,
    ) -> Result<Option<(Span, Span)>> {
        let line = block.lines.spans[index];
        if !self.accepts_partials && marks::is_partial(&block.text[line]) {
            return block.reject(index, marks::PARTIAL_AS_TEXT).map(|()| None);
        }
        self.position += 1;
        match self.partials.read(block.text, line, field, self.position - 1) {
            Ok((key_len, items)) => {
                block.counts.used += 1;
                self.counts.records += 1;
                let items = block.text.build(|text| text.extend_padded(items.padded()));
                Ok(Some((line.part(0..key_len), items)))
            }
            Err(Unreadable::Damaged) => {
                block.reject(
                    index,
                    "its last field starts with byte 0x1F but is no whole partial result",
                )?;
                Ok(None)
            }
            Err(Unreadable::Unsuitable(why)) => Err(block.error(index, why)),
        }
    }
}
