//! Decodes concatenated compressed streams (*members*) with decoders that stop after the first.

use std::io::{self, BufRead, Read};

use flate2::bufread::{GzDecoder, ZlibDecoder};
use lz4_flex::frame::FrameDecoder;
use mrtools_record::scan::leading_nuls;

pub const SKIPPABLE_HEADER_LEN: usize = 8;

/// If `bytes` start with a zstd or lz4 skippable frame, returns its length without the header.
pub fn skippable_len(bytes: &[u8]) -> Option<usize> {
    match *bytes {
        [0x50..=0x5F, 0x2A, 0x4D, 0x18, a, b, c, d, ..] => {
            Some(u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => None,
    }
}

/// The compressed bytes.
pub type CompressedBytes<'a> = Box<dyn BufRead + Send + 'a>;

/// A decoder of one member, which returns 0 at that member's end.
pub trait Member<'a>: Read {
    fn source(&mut self) -> &mut CompressedBytes<'a>;

    /// Skips any padding between members.
    fn skip_padding(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Prepares for the next member.
    fn restart(&mut self) {}
}

/// A reader that decodes all members in sequence.
pub struct Members<D>(pub D);

impl<'a, D: Member<'a>> Read for Members<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.0.skip_padding()?;
            if self.0.source().fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.0.restart();
        }
    }
}

fn take_source<'a>(source: &mut CompressedBytes<'a>) -> CompressedBytes<'a> {
    std::mem::replace(source, Box::new(io::empty()))
}

impl<'a> Member<'a> for GzDecoder<CompressedBytes<'a>> {
    fn source(&mut self) -> &mut CompressedBytes<'a> {
        self.get_mut()
    }

    /// Skips zeros, as `gzip` does, since tapes and block devices pad with them.
    fn skip_padding(&mut self) -> io::Result<()> {
        while let zeros @ 1.. = leading_nuls(self.get_mut().fill_buf()?) {
            self.get_mut().consume(zeros);
        }
        Ok(())
    }

    fn restart(&mut self) {
        let source = take_source(self.get_mut());
        self.reset(source);
    }
}

impl<'a> Member<'a> for ZlibDecoder<CompressedBytes<'a>> {
    fn source(&mut self) -> &mut CompressedBytes<'a> {
        self.get_mut()
    }

    fn restart(&mut self) {
        let source = take_source(self.get_mut());
        self.reset(source);
    }
}

impl<'a> Member<'a> for FrameDecoder<CompressedBytes<'a>> {
    fn source(&mut self) -> &mut CompressedBytes<'a> {
        self.get_mut()
    }

    fn skip_padding(&mut self) -> io::Result<()> {
        let source = self.get_mut();
        while let [0x50..=0x5F, ..] = source.fill_buf()? {
            let mut header = [0; SKIPPABLE_HEADER_LEN];
            source.read_exact(&mut header)?;
            let len = skippable_len(&header).ok_or(io::ErrorKind::InvalidData)? as u64;
            if io::copy(&mut source.take(len), &mut io::sink())? < len {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }
}
