//! Finds where a long quoted field of CSV ends, without holding it in memory.
//!
//! After a stray quote, the rest of the input looks like one field. Only the way that field ends
//! shows whether it is valid.

use std::io::{self, Read};

use mrtools_record::scan::csv::{FieldEnd, QuotedField};
use mrtools_record::{Error, Result};

use crate::{Resources, SpillFile};

const CHUNK: usize = 128 << 10;

/// A reader with unbounded lookahead. Bytes read ahead are buffered in a spill file.
pub struct Lookahead<'a> {
    pub source: Box<dyn Read + Send + 'a>,
    ahead: Option<SpillFile>,
    /// How much of that file has been read.
    position: u64,
}

impl<'a> Lookahead<'a> {
    pub fn new(source: Box<dyn Read + Send + 'a>) -> Lookahead<'a> {
        Lookahead { source, ahead: None, position: 0 }
    }

    /// Whether a read would give bytes that were read ahead.
    pub fn is_ahead(&self) -> bool {
        self.ahead.as_ref().is_some_and(|ahead| self.position < ahead.end())
    }

    /// Returns how `field` ends, or `None` if it does not end within `limit` more bytes. The
    /// scanned bytes are not consumed.
    pub fn find_end(
        &mut self,
        mut field: QuotedField,
        limit: usize,
        resources: &Resources,
    ) -> io::Result<Option<FieldEnd>> {
        if !self.is_ahead() {
            self.ahead = None;
            self.position = 0;
        }
        let ahead = match &mut self.ahead {
            Some(ahead) => ahead,
            empty => empty.insert(SpillFile::new(resources).map_err(io::Error::other)?),
        };
        let mut chunk = vec![0; CHUNK];
        let mut at = self.position;
        while at - self.position <= limit as u64 {
            let mut count = read_spilled(ahead, at, &mut chunk).map_err(io::Error::other)?;
            if count == 0 {
                count = self.source.read(&mut chunk)?;
                ahead.append(&chunk[..count]).map_err(io::Error::other)?;
            }
            if count == 0 {
                return Ok(Some(field.finish()));
            }
            if let Some(end) = field.scan(&chunk[..count]) {
                return Ok(Some(end));
            }
            at += count as u64;
        }
        Ok(None)
    }
}

fn read_spilled(file: &SpillFile, at: u64, buffer: &mut [u8]) -> Result<usize, Error> {
    let count = (file.end() - at).min(buffer.len() as u64) as usize;
    file.read_at(&mut buffer[..count], at).map(|()| count)
}

impl Read for Lookahead<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(ahead) = self.ahead.as_ref().filter(|_| self.is_ahead()) else {
            return self.source.read(buffer);
        };
        let count = read_spilled(ahead, self.position, buffer).map_err(io::Error::other)?;
        self.position += count as u64;
        Ok(count)
    }
}
