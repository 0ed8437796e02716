//! Hands a map task's records to Hadoop's shuffle, with keys that make it sort and partition them
//! as the local engine does.

use mrtools_io::Sink;
use mrtools_job::shuffle::RecordKeying;
use mrtools_record::{Result, Text};
use parking_lot::Mutex;

use super::wire;

/// A sink for whole lines, each of which becomes the value of a `rawbytes` record.
///
/// Its key is the token of its partition, its sort key and, if order matters, its position in the
/// input. Hadoop's sort is not stable, so the position has to be part of the key.
pub struct ShuffleOutput<'a> {
    pub keying: RecordKeying,
    pub reducers: usize,
    /// The number of the split's file and its offset there, if the order of the records matters.
    pub split: Option<[u64; 2]>,
    /// The number of records written.
    pub records: Mutex<u64>,
    pub output: &'a dyn Sink,
}

impl ShuffleOutput<'_> {
    /// Sends each reducer one empty record, since Hadoop discards the output of one that got none.
    pub fn wake_all_reducers(&self) -> Result<()> {
        let mut out = Text::default();
        for partition in 0..self.reducers {
            wire::write(&[&wire::token(partition, self.reducers)], &[], &mut out);
        }
        self.output.write(&out)
    }
}

impl Sink for ShuffleOutput<'_> {
    fn write(&self, lines: &[u8]) -> Result<()> {
        let (mut text, lines, has_control) = RecordKeying::index(lines);
        let mut records = self.records.lock();
        let mut position = Vec::new();
        let mut out = Text::default();
        self.keying.for_each(
            &mut text,
            &lines,
            true,
            has_control,
            |text, partition, order, line| {
                position.clear();
                if let Some([file, offset]) = self.split {
                    for number in [file, offset, *records] {
                        wire::write_number(number, &mut position);
                    }
                }
                *records += 1;
                let token = wire::token(partition, self.reducers);
                wire::write(&[&token, &text[order], &position], &text[line], &mut out);
            },
        );
        self.output.write(&out)
    }
}
