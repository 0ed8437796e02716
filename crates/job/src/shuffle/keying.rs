//! Encodes lines as sort records for a shuffle.
//!
//! A record's key is its partition number followed by its sort key. If the sort key is both the
//! start of the line and the group key, the rest of the line follows. Otherwise there follow an LF,
//! the length of the group key as a `u32`, and the whole line.

use mrtools_record::scan::Lines;
use mrtools_record::{Error, Result, Span, Text, marks};
use mrtools_sort::{Record, SortKeys};

use crate::grouping::Grouping;
use crate::partition::Partitioner;

/// Follows a sort key that is stored apart from its line.
pub(super) const LINE_FOLLOWS: u8 = b'\n';

/// Returns the number of bytes needed to store a partition number.
pub(super) fn prefix_len(partitions: usize) -> usize {
    (partitions.next_power_of_two().trailing_zeros() as usize).div_ceil(8)
}

/// A buffer of encoded records, ready to be added to a shuffle.
pub struct ShuffleBuffer {
    pub(super) text: Text,
    prefix_len: usize,
}

impl ShuffleBuffer {
    /// Returns an empty buffer for a shuffle with this many partitions.
    pub fn new(partitions: usize) -> ShuffleBuffer {
        ShuffleBuffer { text: Text::default(), prefix_len: prefix_len(partitions) }
    }

    /// Returns the encoded records, for [`super::ShuffleWriter::add`].
    pub fn bytes(&self) -> &[u8] {
        &self.text
    }

    /// Adds a line with the sort key `order`. Lines whose first `group_len` bytes are equal count
    /// as one group.
    #[inline]
    pub fn push(
        &mut self,
        text: &Text,
        partition: usize,
        order: Span,
        group_len: usize,
        line: Span,
    ) {
        let prefix_len = self.prefix_len;
        Record::store_with(&mut self.text, prefix_len + order.len(), |record| {
            let number = (partition as u64).unbounded_shl(64 - 8 * prefix_len as u32);
            record.spare(8)[..8].copy_from_slice(&number.to_be_bytes());
            record.advance(prefix_len);
            if order.start != line.start || order.len() != group_len {
                record.extend_from(text, order);
                record.push(LINE_FOLLOWS);
                record.extend(&(group_len as u32).to_le_bytes());
            }
            record.extend_from(text, line);
        });
    }
}

/// The rules by which lines are partitioned and sorted.
pub trait Keying: Sync {
    /// Returns the number of partitions.
    fn partitions(&self) -> usize;

    /// Adds a record for each of these whole lines.
    fn key(&self, lines: &[u8], keyed: &mut ShuffleBuffer) -> Result<()>;
}

/// The native [`Keying`], which sorts and partitions by leading tab-separated fields.
pub struct RecordKeying {
    order: SortKeys,
    /// Used only to find a line's key fields.
    key: Partitioner,
    partitioner: Partitioner,
}

impl RecordKeying {
    /// Returns a keying that sorts as `grouping` says, into this many partitions.
    pub fn new(grouping: &Grouping, partitions: usize) -> RecordKeying {
        RecordKeying {
            order: grouping.sort_keys(),
            key: Partitioner::new(1, grouping.key_fields, None),
            partitioner: Partitioner::new(
                partitions,
                grouping.key_fields,
                grouping.partition_fields,
            ),
        }
    }

    /// Calls `visit` with the text and each line's partition, sort key and span. If `is_delimited`,
    /// no sort key is a prefix of another, so more may be appended to it.
    #[inline]
    pub fn for_each(
        &self,
        text: &mut Text,
        lines: &[Span],
        is_delimited: bool,
        has_control: bool,
        mut visit: impl FnMut(&Text, usize, Span, Span),
    ) {
        let text_len = text.len();
        for lines in lines.chunks(1024) {
            let orders = self.order.of_lines(text, lines, is_delimited, has_control);
            for (order, &line) in orders.into_iter().zip(lines) {
                visit(text, self.partitioner.of_line(&text[line]), order, line);
            }
            text.truncate(text_len);
        }
    }

    /// Adds a record to `keyed` for each of `lines`.
    pub(crate) fn key_lines(
        &self,
        text: &mut Text,
        lines: &[Span],
        has_control: bool,
        keyed: &mut ShuffleBuffer,
    ) {
        self.for_each(text, lines, false, has_control, |text, partition, order, line| {
            let key = if order.start == line.start {
                &text[order]
            } else {
                self.key.hashed_fields(&text[line]).0
            };
            // Ignore trailing tabs: a missing key field is the same as an empty one.
            let group_len = key.iter().rposition(|&byte| byte != b'\t').map_or(0, |last| last + 1);
            keyed.push(text, partition, order, group_len, line);
        });
    }

    /// Copies `lines` into a `Text`. Returns it, the spans of its non-empty lines, and whether any
    /// line has a control byte.
    pub fn index(lines: &[u8]) -> (Text, Vec<Span>, bool) {
        let mut text = Text::from(&b"\n"[..]);
        let mut found = Lines::default();
        text.extend(lines);
        found.is_verbatim = true;
        found.index(&mut text, 1);
        found.spans.retain(|line| !line.is_empty());
        (text, found.spans, found.has_control)
    }
}

impl Keying for RecordKeying {
    fn partitions(&self) -> usize {
        self.partitioner.count
    }

    fn key(&self, lines: &[u8], keyed: &mut ShuffleBuffer) -> Result<()> {
        let (mut text, lines, has_control) = RecordKeying::index(lines);
        if has_control && lines.iter().any(|&line| marks::is_partial(&text[line])) {
            return Err(Error::new(format_args!(
                "a mapper's record is not for a combiner program: {}",
                marks::PARTIAL_AS_TEXT
            )));
        }
        self.key_lines(&mut text, &lines, has_control, keyed);
        Ok(())
    }
}
