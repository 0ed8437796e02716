//! The text of an input that is read sequentially, after any decompression and transcoding.

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use mrtools_record::{Context, Result, Text, fail};

use super::context::ReadContext;
use super::encoding::Encoding;
use super::file::{Input, Opened};
use super::head::Head;
use super::lookahead::Lookahead;
use super::raw::RawReader;
use crate::codec::Codec;
use crate::descriptor::has_data;

/// The most nested encodings to decode, since an archive can be crafted to unpack to itself.
const MAX_LAYERS: usize = 4;

/// An open input behind its decoders.
pub struct DecodedInput<'a> {
    pub input: &'a Input,
    opened: Opened,
    pub reader: Lookahead<'a>,
    /// Whether a read has found the end, or reading has been given up.
    pub has_ended: bool,
    /// Whether there is any decoder.
    pub is_decoded: bool,
    /// The innermost compression, which a failed read is blamed on.
    codec: Option<Codec>,
}

impl<'a> DecodedInput<'a> {
    /// Returns the input without any decoder.
    pub fn new(input: &'a Input, opened: Opened, context: Arc<ReadContext<'a>>) -> Self {
        let reader = Lookahead::new(Box::new(RawReader::new(input, &opened, context)));
        DecodedInput { input, opened, reader, has_ended: false, is_decoded: false, codec: None }
    }

    /// Adds a decoder for each layer of encoding. Returns the head of the decoded text, which
    /// later reads do not repeat.
    pub fn add_decoders(&mut self) -> Result<Head> {
        let max_nuls = self.opened.max_nuls();
        for _ in 0..=MAX_LAYERS {
            let head = Head::read(&mut self.reader, self.input.is_live(), max_nuls)
                .context(|| self.cannot_read())?;
            let encoding = head.encoding(self.input, self.is_decoded)?;
            if encoding == Encoding::Plain {
                self.has_ended = head.is_all;
                return Ok(head);
            }
            let source = std::mem::replace(&mut self.reader.source, Box::new(std::io::empty()));
            let encoded = Cursor::new(head.bytes.to_vec()).chain(source);
            self.is_decoded = true;
            self.reader.source = if let Encoding::Compressed(codec) = encoding {
                self.codec = Some(codec);
                codec.decoder(encoded).context(|| self.cannot_read())?
            } else {
                // Buffer the decoder: given under four bytes of room at the end of the input, it
                // would lose the rest of a character.
                let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(encoded);
                Box::new(BufReader::new(decoder))
            };
        }
        fail!("{}: it is compressed more than {MAX_LAYERS} times over", self.input.cannot_read())
    }

    /// Returns the start of the message for a failed read.
    pub fn cannot_read(&self) -> String {
        self.codec.map_or_else(|| self.input.cannot_read(), |codec| self.input.cannot_decode(codec))
    }

    /// Reads once, and appends up to `most` bytes to `text`.
    pub fn append(&mut self, text: &mut Text, most: usize) -> Result<()> {
        let read = self.reader.read(&mut text.spare(most)[..most]);
        let count = read.context(|| self.cannot_read())?;
        text.advance(count);
        self.has_ended = count == 0;
        Ok(())
    }

    /// Whether a read would still be waiting after `timeout`.
    pub fn stalls(&self, timeout: Duration) -> bool {
        let Opened::Live(pipe) = &self.opened else { return false };
        !self.reader.is_ahead() && !has_data(pipe, timeout)
    }

    /// Whether it is a plain file that a program is still writing.
    pub fn is_being_written(&self) -> bool {
        !self.is_decoded && matches!(&self.opened, Opened::File(file) if file.is_being_written())
    }
}
