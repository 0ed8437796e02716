//! A sort-merge join of two inputs that share one sorter. The right side is loaded first, so a
//! key's right records come out first. They are buffered, on disk if necessary, and paired with
//! each left record.

use mrtools_io::{Block, OutputBuffer, Resources, Spool};
use mrtools_record::{Result, Text, marks};

use crate::{Consumer, CurrentKey, KeyOptions, Loader, Record, SortKeys};

/// Which records a join prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// Matching pairs.
    Inner,
    /// Matching pairs, and left records without a match.
    Left,
    /// Matching pairs, and right records without a match.
    Right,
    /// Matching pairs, and all records without a match.
    Full,
    /// Only the left records that have a match.
    Semi,
    /// Only the left records that have no match.
    Anti,
}

/// One of the two inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The first input.
    Left,
    /// The second input.
    Right,
}

/// Loads a block's lines as records: the key, a byte for the side, and the value fields with a tab
/// before each. Returns the largest number of value fields in any line.
pub fn load_side(
    block: &mut Block<'_>,
    side: Side,
    key_fields: usize,
    loader: &mut Loader,
) -> Result<usize> {
    let order = SortKeys::leading(Some(key_fields), KeyOptions::default(), b'\t');
    loader.set_order(block.number())?;
    let mut widest = 0;
    order.for_each_batch(block, false, |block, batch, keys| {
        for (index, &key) in batch.zip(keys) {
            let line = block.lines.spans[index];
            if line.is_empty() {
                block.counts.blank += 1;
            } else if block.lines.has_control && marks::is_partial(&block.text[line]) {
                block.reject(index, marks::PARTIAL_AS_TEXT)?;
            } else {
                let text = &*block.text;
                let values = line.part(key.len().min(line.len())..line.len());
                widest = widest.max(count_tabs(&text[values]) + usize::from(key_fields == 0));
                loader.build(text.slice(key), |rest| {
                    rest.extend(&[side as u8, b'\t'][..1 + usize::from(key_fields == 0)]);
                    rest.extend_from(text, values);
                })?;
                block.counts.used += 1;
            }
        }
        Ok(())
    })?;
    Ok(widest)
}

#[inline]
fn count_tabs(values: &[u8]) -> usize {
    values.iter().filter(|&&byte| byte == b'\t').count()
}

/// A consumer that pairs each key's left and right records, and prints the joined rows.
#[repr(align(128))]
pub struct Joiner<'a> {
    kind: JoinKind,
    has_key: bool,
    /// Number of value fields on the left and on the right.
    widths: [usize; 2],
    key: CurrentKey,
    /// The values of the current key's right records, one record per line.
    rights: Spool<'a>,
    has_left: bool,
    has_right: bool,
}

impl<'a> Joiner<'a> {
    /// Creates a joiner. `widths` is the number of value fields on the left and on the right.
    pub fn new(
        kind: JoinKind,
        key_fields: usize,
        widths: [usize; 2],
        resources: &'a Resources,
    ) -> Self {
        let rights = Spool::new(resources, resources.budget.thread_share() / 2);
        Joiner {
            kind,
            has_key: key_fields > 0,
            widths,
            key: CurrentKey::default(),
            rights,
            has_left: false,
            has_right: false,
        }
    }

    /// Prints a row for each buffered right record: the key, the left values padded to their width,
    /// and the right values.
    fn print_pairs(&self, left: &[u8], out: &mut OutputBuffer<'_>) -> Result<()> {
        let padding = self.widths[0] - count_tabs(left);
        self.rights.replay(|rights| {
            let mut start = 0;
            memchr::memchr_iter(b'\n', rights).try_for_each(|end| {
                let right = std::mem::replace(&mut start, end + 1)..end;
                self.print(left, padding, &rights[right], out)
            })
        })
    }

    #[inline]
    fn print(
        &self,
        left: &[u8],
        padding: usize,
        right: &[u8],
        out: &mut OutputBuffer<'_>,
    ) -> Result<()> {
        let text: &mut Text = &mut out.text;
        let key = self.key.text();
        let start = text.len();
        text.extend_padded(key.padded());
        text.extend(left);
        (0..padding).for_each(|_| text.push(b'\t'));
        text.extend(right);
        if !self.has_key && text.len() > start {
            text.copy_within(start + 1.., start);
            text.truncate(text.len() - 1);
        }
        text.end_line();
        out.flush_if_full()
    }
}

impl Consumer for Joiner<'_> {
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        use JoinKind::*;
        if !self.key.is(record.key()) {
            self.end_range(out)?;
            self.key.open(record.key());
        }
        let values = record.payload().skip(1);
        if record.payload()[0] == Side::Right as u8 {
            self.has_right = true;
            if !matches!(self.kind, Semi | Anti) {
                self.rights.text.extend_padded(values);
                self.rights.text.push(b'\n');
            }
            return self.rights.spill_if_full();
        }
        self.has_left = true;
        let values = values.bytes();
        match (self.kind, self.has_right) {
            (Semi, true) | (Anti, false) => self.print(values, 0, &[], out),
            (Left | Full, false) => {
                self.print(values, self.widths[0] + self.widths[1] - count_tabs(values), &[], out)
            }
            (Inner | Left | Right | Full, true) => self.print_pairs(values, out),
            _ => Ok(()),
        }
    }

    #[inline]
    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        if self.has_right && !self.has_left && matches!(self.kind, JoinKind::Right | JoinKind::Full)
        {
            self.print_pairs(&[], out)?;
        }
        self.key.close();
        self.rights.clear();
        self.has_left = false;
        self.has_right = false;
        Ok(())
    }
}
