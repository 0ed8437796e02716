//! The compression formats: known by content when read, and by extension when written.

mod gzip;

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use liblzma::stream::{Check, MtStreamBuilder};
use zstd::stream::raw::CParameter;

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
    /// Hadoop's `.deflate`. Its start could be that of a text, so it is never known by content.
    Zlib,
}

/// What a thread of zstd or xz compresses at a time.
const THREAD_BYTES: u32 = 2 << 20;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// How each format starts, with `?` for any byte. `BZh9` could start a text, so for bzip2 the mark
/// of the first block, or of the end, is required too.
const SIGNATURES: [(Codec, &[u8]); 6] = [
    (Codec::Gzip, b"\x1f\x8b"),
    (Codec::Zstd, b"\x28\xb5\x2f\xfd"),
    // A skippable frame, with which pzstd begins.
    (Codec::Zstd, b"\x50\x2a\x4d\x18"),
    (Codec::Bzip2, b"BZh?1AY&SY"),
    (Codec::Bzip2, b"BZh?\x17\x72\x45\x38\x50\x90"),
    (Codec::Xz, b"\xfd7zXZ\0"),
];

fn agrees(signature: &[u8], head: &[u8]) -> bool {
    signature.iter().zip(head).all(|(&wanted, &found)| wanted == found || wanted == b'?')
}

/// A compressor, which must be told when the data ends.
pub trait Encoder: Write + Send {
    fn end(&mut self) -> io::Result<()>;
}

impl Codec {
    /// The format of the data that starts with `head`.
    pub fn of_content(head: &[u8]) -> Option<Codec> {
        let whole = SIGNATURES.iter().filter(|(_, signature)| signature.len() <= head.len());
        whole.into_iter().find(|(_, signature)| agrees(signature, head)).map(|&(codec, _)| codec)
    }

    /// Whether more bytes than `head` are needed to tell.
    pub fn is_undecided(head: &[u8]) -> bool {
        SIGNATURES
            .iter()
            .any(|(_, signature)| signature.len() > head.len() && agrees(signature, head))
    }

    /// The format of which `content` is too short a start, if that or its file's name is unlike text's.
    pub(crate) fn of_stump(content: &[u8], path: &Path) -> Option<Codec> {
        let is_odd = content.len() >= 4 || content.iter().any(|byte| !byte.is_ascii_graphic());
        let is_likely = |codec| {
            (is_odd && !content.contains(&b'\n')) || Codec::of_extension(path) == Some(codec)
        };
        let mut started = SIGNATURES
            .iter()
            .filter(|(_, signature)| signature.len() > content.len() && agrees(signature, content));
        started.find(|&&(codec, _)| is_likely(codec)).map(|&(codec, _)| codec)
    }

    /// The format that we write to a file of this name.
    pub fn of_extension(path: &Path) -> Option<Codec> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Codec::Gzip),
            "zst" | "zstd" => Some(Codec::Zstd),
            "bz2" => Some(Codec::Bzip2),
            "xz" => Some(Codec::Xz),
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
            Codec::Zlib => "zlib",
        }
    }

    /// Decompresses every member of `source`.
    pub fn decoder<'a>(
        self,
        source: impl Read + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        let source = BufReader::with_capacity(128 << 10, source);
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(source)?;
                // Admits what `zstd --long` writes.
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
            Codec::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(source)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
            Codec::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(source)),
        })
    }

    /// Compresses into `target`, to the same bytes on any number of threads.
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
            Codec::Bzip2 => Box::new(bzip2::write::BzEncoder::new(target, Default::default())),
            // Preset 1 takes 9 MB. The usual 6 takes 94, which no small budget allows.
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

macro_rules! encoder {
    ($type:ty, $finish:ident) => {
        impl<W: Write + Send> Encoder for $type {
            fn end(&mut self) -> io::Result<()> {
                self.$finish()
            }
        }
    };
}

encoder!(zstd::Encoder<'static, W>, do_finish);
encoder!(bzip2::write::BzEncoder<W>, try_finish);
encoder!(liblzma::write::XzEncoder<W>, try_finish);
encoder!(flate2::write::ZlibEncoder<W>, try_finish);
