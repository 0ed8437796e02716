//! Writes gzip on several threads.
//!
//! Pieces are deflated independently and end on a byte boundary, so they concatenate into one
//! stream. One gzip member per piece would be simpler, but browsers and some libraries silently
//! stop after the first member.

use std::io::{self, Write};

use flate2::Crc;
use flate2::write::DeflateEncoder;

use super::encoder::Encoder;
use crate::{Resources, threads};

/// Uncompressed bytes per piece. Fixed, so that the output does not depend on the thread count.
const PIECE: usize = 512 << 10;
const PIECES_PER_THREAD: usize = 4;
/// A gzip header with no file name, no timestamp and an unknown operating system.
const HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";
/// An empty block that is marked as the last.
const LAST_BLOCK: &[u8] = b"\x03\0";

/// A gzip encoder that buffers its input and deflates the pieces in parallel.
pub struct GzipEncoder<W> {
    target: W,
    resources: Resources,
    waiting: Vec<u8>,
    /// The gzip header, or empty once it has been written.
    header: &'static [u8],
    crc: Crc,
}

fn deflate(piece: &[u8]) -> io::Result<(Vec<u8>, Crc)> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Default::default());
    let mut crc = Crc::new();
    crc.update(piece);
    encoder.write_all(piece)?;
    Ok((encoder.flush_finish()?, crc))
}

impl<W: Write> GzipEncoder<W> {
    pub fn new(target: W, threads: usize) -> GzipEncoder<W> {
        let resources = Resources::of_threads(threads);
        GzipEncoder { target, resources, waiting: Vec::new(), header: HEADER, crc: Crc::new() }
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let mut pieces = Vec::from_iter(self.waiting.chunks(PIECE).map(|piece| (piece, None)));
        threads::for_each(&self.resources, &mut pieces, |(piece, deflated)| {
            *deflated = Some(deflate(piece));
            Ok(())
        })
        .map_err(io::Error::other)?;
        self.target.write_all(std::mem::take(&mut self.header))?;
        for deflated in pieces.into_iter().filter_map(|(_, deflated)| deflated) {
            let (bytes, crc) = deflated?;
            self.crc.combine(&crc);
            self.target.write_all(&bytes)?;
        }
        self.waiting.clear();
        Ok(())
    }
}

impl<W: Write> Write for GzipEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let most = PIECE * PIECES_PER_THREAD * self.resources.budget.threads;
        let count = bytes.len().min(most - self.waiting.len());
        self.waiting.extend(&bytes[..count]);
        if self.waiting.len() == most {
            self.write_waiting()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write + Send> Encoder for GzipEncoder<W> {
    fn end(&mut self) -> io::Result<()> {
        self.write_waiting()?;
        let [sum, len] = [self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes);
        self.target.write_all(&[LAST_BLOCK, &sum, &len].concat())
    }
}
