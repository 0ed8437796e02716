//! Compression formats, detected by content when reading and by extension when writing.

mod encoder;
mod gzip;
mod members;

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use flate2::{Decompress, FlushDecompress, Status};
use liblzma::stream::{Check, MtStreamBuilder};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use mrtools_record::scan::binary::{is_binary, is_invalid_utf_8};
use zstd::stream::raw::CParameter;

pub use encoder::Encoder;
use members::{CompressedBytes, Member, Members, SKIPPABLE_HEADER_LEN, skippable_len};

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `.gz`.
    Gzip,
    /// `.zst`.
    Zstd,
    /// `.bz2`.
    Bzip2,
    /// `.xz`.
    Xz,
    /// `.lz4`.
    Lz4,
    /// Hadoop's `.deflate`.
    Zlib,
}

/// Bytes that one zstd or xz thread compresses at a time.
const THREAD_BYTES: u32 = 2 << 20;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Each format's magic bytes, with `?` for any byte. Text could start with `BZh9`, so bzip2 also
/// needs the magic of its first block or of the end of the stream.
const SIGNATURES: [(Codec, &[u8]); 7] = [
    (Codec::Gzip, b"\x1f\x8b"),
    (Codec::Zstd, b"\x28\xb5\x2f\xfd"),
    (Codec::Lz4, b"\x04\x22\x4d\x18"),
    // The legacy frame, which `lz4 -l` writes.
    (Codec::Lz4, b"\x02\x21\x4c\x18"),
    (Codec::Bzip2, b"BZh?1AY&SY"),
    (Codec::Bzip2, b"BZh?\x17\x72\x45\x38\x50\x90"),
    (Codec::Xz, b"\xfd7zXZ\0"),
];

/// Whether `signature` and `head` match up to the length of the shorter.
fn agrees(signature: &[u8], head: &[u8]) -> bool {
    signature.iter().zip(head).all(|(&wanted, &found)| wanted == found || wanted == b'?')
}

/// Whether `head` starts with a valid zlib header. Text can too, for example `x^`.
fn has_zlib_header(head: &[u8]) -> bool {
    let [method, flags, ..] = *head else { return false };
    let needs_dictionary = flags & 0x20 != 0;
    method & 0x8F == 8
        && !needs_dictionary
        && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

/// Whether `head` is a whole zlib stream, or inflates further than a text would by chance.
fn inflates(head: &[u8]) -> bool {
    let mut inflater = Decompress::new(true);
    let mut discarded = [0; 4096];
    while inflater.total_in() < 1024 {
        let rest = &head[inflater.total_in() as usize..];
        match inflater.decompress(rest, &mut discarded, FlushDecompress::None) {
            Ok(Status::Ok) => {}
            ended => return matches!(ended, Ok(Status::StreamEnd)),
        }
    }
    true
}

impl Codec {
    /// Detects the format of the data that starts with `head`.
    pub fn of_content(head: &[u8]) -> Option<Codec> {
        // Corrupt zlib data does not inflate, so guess from the first byte: nearly all zlib streams
        // start with `x`, which means a 32 KiB window.
        let is_damaged = || {
            head[0] == b'x' && (is_binary(head) || (!head[1].is_ascii() && is_invalid_utf_8(head)))
        };
        let is_zlib = || has_zlib_header(head) && (inflates(head) || is_damaged());
        Codec::of_signature(head).or_else(|| is_zlib().then_some(Codec::Zlib))
    }

    /// Detects compressed data where a line should start. `rest` is the input from that point.
    pub(crate) fn in_place_of_line(rest: &[u8]) -> Option<Codec> {
        match rest {
            [b'(' | b'B' | b'P'..=b'_' | 0x02 | 0x04 | 0xFD, ..] => Codec::of_signature(rest),
            [b'x', 0x9C | 0xDA, ..] => inflates(rest).then_some(Codec::Zlib),
            _ => None,
        }
    }

    /// As [`Codec::of_content`], for the formats whose first bytes cannot be those of a text.
    fn of_signature(mut head: &[u8]) -> Option<Codec> {
        let is_framed = skippable_len(head).is_some();
        while let Some(len) = skippable_len(head) {
            head = head.get(SKIPPABLE_HEADER_LEN + len..).unwrap_or_default();
        }
        let whole = SIGNATURES.iter().filter(|(_, signature)| signature.len() <= head.len());
        let found = whole.into_iter().find(|(_, signature)| agrees(signature, head));
        found.map(|&(codec, _)| codec).or(is_framed.then_some(Codec::Zstd))
    }

    /// Whether `head` is too short to decide the format.
    pub fn is_undecided(head: &[u8]) -> bool {
        let is_started = |(_, signature): &(Codec, &[u8])| {
            signature.len() > head.len() && agrees(signature, head)
        };
        SIGNATURES.iter().any(is_started)
            || (has_zlib_header(head) && str::from_utf8(head).is_err())
    }

    /// Detects a compressed file that is truncated within its signature. Returns the format only if
    /// `content` does not look like text or `path` has the format's extension.
    pub(crate) fn of_truncated(content: &[u8], path: &Path) -> Option<Codec> {
        // A checksum follows zlib's header and first block, so no stream is shorter than this.
        if Codec::of_extension(path) == Some(Codec::Zlib) && content.len() < 8 {
            return (!content.ends_with(b"\n")).then_some(Codec::Zlib);
        }
        let is_odd = content.len() >= 4 || content.iter().any(|byte| !byte.is_ascii_graphic());
        let is_likely = |codec| {
            (is_odd && !content.contains(&b'\n')) || Codec::of_extension(path) == Some(codec)
        };
        let mut started = SIGNATURES
            .iter()
            .filter(|(_, signature)| signature.len() > content.len() && agrees(signature, content));
        started.find(|&&(codec, _)| is_likely(codec)).map(|&(codec, _)| codec)
    }

    /// Returns the format that the extension of `path` implies.
    pub fn of_extension(path: &Path) -> Option<Codec> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Codec::Gzip),
            "zst" | "zstd" => Some(Codec::Zstd),
            "bz2" => Some(Codec::Bzip2),
            "xz" => Some(Codec::Xz),
            "lz4" => Some(Codec::Lz4),
            "deflate" | "zz" => Some(Codec::Zlib),
            _ => None,
        }
    }

    /// Its name in messages.
    pub fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Zstd => "zstd",
            Codec::Bzip2 => "bzip2",
            Codec::Xz => "xz",
            Codec::Lz4 => "lz4",
            Codec::Zlib => "zlib",
        }
    }

    /// Decompresses every member of `source`.
    pub fn decoder<'a>(
        self,
        source: impl Read + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        let source: CompressedBytes<'a> = Box::new(BufReader::with_capacity(128 << 10, source));
        Ok(match self {
            Codec::Gzip => Box::new(Members(flate2::bufread::GzDecoder::new(source))),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(source)?;
                // Accept the large windows that `zstd --long` writes.
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
            Codec::Zlib => Box::new(Members(flate2::bufread::ZlibDecoder::new(source))),
            Codec::Lz4 => {
                let mut decoder = FrameDecoder::new(source);
                decoder.skip_padding()?;
                Box::new(Members(decoder))
            }
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
            Codec::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(source)),
        })
    }

    /// Returns an encoder into `target`, whose output does not depend on the thread count.
    pub(crate) fn encoder(
        self,
        target: impl Write + Send + 'static,
        threads: usize,
    ) -> io::Result<Box<dyn Encoder>> {
        Ok(match self {
            Codec::Gzip => Box::new(gzip::GzipEncoder::new(target, threads)),
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(target, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(threads as u32)?;
                encoder.set_parameter(CParameter::JobSize(THREAD_BYTES))?;
                Box::new(encoder)
            }
            Codec::Zlib => Box::new(flate2::write::ZlibEncoder::new(target, Default::default())),
            Codec::Lz4 => {
                let frame = FrameInfo::new().block_size(BlockSize::Max256KB).content_checksum(true);
                Box::new(FrameEncoder::with_frame_info(frame, target))
            }
            Codec::Bzip2 => Box::new(bzip2::write::BzEncoder::new(target, Default::default())),
            // Preset 1 needs 9 MB. The default, 6, needs 94 MB, too much for a small budget.
            Codec::Xz => {
                let mut stream = MtStreamBuilder::new();
                stream
                    .preset(1)
                    .check(Check::Crc64)
                    .threads(threads as u32)
                    .block_size(THREAD_BYTES.into());
                Box::new(liblzma::write::XzEncoder::new_stream(target, stream.encoder()?))
            }
        })
    }
}
