//! One interface for the compression libraries' writers.

use std::io::{self, Write};

use lz4_flex::frame::FrameEncoder;

/// A compressor, which must be told when the data ends.
pub trait Encoder: Write + Send {
    fn end(&mut self) -> io::Result<()>;
}

macro_rules! encoder {
    ($type:ty, $finish:ident) => {
        impl<W: Write + Send> Encoder for $type {
            fn end(&mut self) -> io::Result<()> {
                self.$finish().map_err(Into::into)
            }
        }
    };
}

encoder!(zstd::Encoder<'static, W>, do_finish);
encoder!(FrameEncoder<W>, try_finish);
encoder!(bzip2::write::BzEncoder<W>, try_finish);
encoder!(liblzma::write::XzEncoder<W>, try_finish);
encoder!(flate2::write::ZlibEncoder<W>, try_finish);
