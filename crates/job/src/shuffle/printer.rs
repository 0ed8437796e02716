//! Turns a shuffle's sorted records back into lines, and counts their groups.

use mrtools_io::OutputBuffer;
use mrtools_record::Result;
use mrtools_sort::{Consumer, CurrentKey, Record};
use parking_lot::Mutex;

use super::keying::{LINE_FOLLOWS, prefix_len};

/// One thread's consumer of sorted records. Prints their lines, and counts groups and bytes.
#[repr(align(128))]
pub struct GroupPrinter<'a> {
    prefix_len: usize,
    /// The bytes printed for each partition.
    pub sizes: Vec<u64>,
    pub groups: u64,
    open: CurrentKey,
    /// The first group key in this key range. The group may have begun in an earlier range.
    first: Option<Vec<u8>>,
    /// The last group key of the previous range, shared so that no group is counted twice.
    last_of_earlier: &'a Mutex<Option<Vec<u8>>>,
}

impl<'a> GroupPrinter<'a> {
    pub fn new(partitions: usize, last_of_earlier: &'a Mutex<Option<Vec<u8>>>) -> GroupPrinter<'a> {
        let prefix_len = prefix_len(partitions);
        let sizes = vec![0; partitions];
        GroupPrinter {
            prefix_len,
            sizes,
            groups: 0,
            open: CurrentKey::default(),
            first: None,
            last_of_earlier,
        }
    }
}

impl Consumer for GroupPrinter<'_> {
    #[inline]
    fn take(&mut self, record: Record<'_>, out: &mut OutputBuffer<'_>) -> Result<()> {
        let payload = record.payload();
        let (line, group_len) = match payload.first() {
            Some(&LINE_FOLLOWS) => (payload.skip(5), payload.load_u64(1) as u32 as usize),
            _ => (record.bytes().skip(self.prefix_len), record.key_len() - self.prefix_len),
        };
        let group = line.slice(0..group_len);
        if !self.open.is(group) {
            self.open.open(group);
            self.first.get_or_insert_with(|| group.to_vec());
            self.groups += 1;
        }
        let printed = out.text.build(|text| {
            text.extend_padded(line);
            text.end_line();
        });
        let partition =
            record.bytes().load_u64(0).swap_bytes().unbounded_shr(64 - 8 * self.prefix_len as u32);
        self.sizes[partition as usize] += printed.len() as u64;
        out.flush_if_full()
    }

    fn end_range(&mut self, out: &mut OutputBuffer<'_>) -> Result<()> {
        let Some(first) = self.first.take() else { return Ok(()) };
        out.flush()?;
        let earlier = self.last_of_earlier.lock().replace(self.open.text().to_vec());
        self.groups -= u64::from(earlier == Some(first));
        self.open.close();
        Ok(())
    }
}
