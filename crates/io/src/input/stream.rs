//! Sequential reading, for pipes, small files, CSV and anything that must be decoded.

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memrchr;
use mrtools_record::scan::count_lines;
use mrtools_record::scan::csv::FieldEnd;
use mrtools_record::{Context, Result, Text, fail};

use super::file::Opened;
use super::head::{Encoding, Head};
use super::lookahead::Lookahead;
use super::position::{BlockPosition, LinesBefore};
use super::preamble::Preamble;
use super::raw::{Raw, has_data};
use super::{Input, LINE_MARGIN, ReadContext};
use crate::cancellation::POLL_INTERVAL;
use crate::codec::Codec;

/// The most nested encodings to decode, since an archive can be crafted to unpack to itself.
const MAX_LAYERS: usize = 4;

/// A quoted CSV field is buffered beyond this length only once lookahead shows that it is closed.
const LONG_FIELD: usize = 256 << 10;

/// How far to look ahead for the end of such a field. In a pipe, it may never come.
const MAX_LOOKAHEAD: usize = 1 << 30;

/// An input that is decoded and split into blocks sequentially, by one thread at a time.
pub struct Stream<'a> {
    pub input: &'a Input,
    opened: Opened,
    has_ended: bool,
    source: Lookahead<'a>,
    codec: Option<Codec>,
    is_decoded: bool,
    /// The longest run of NULs that may be skipped.
    max_nuls: u64,
    /// NULs skipped before the first block.
    skipped_nuls: u64,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    offset: u64,
    lines: u64,
}

impl<'a> Stream<'a> {
    pub fn new(
        input: &'a Input,
        opened: Opened,
        context: Arc<ReadContext<'a>>,
    ) -> Result<Stream<'a>> {
        let plan = context.plan;
        let mut stream = Stream {
            input,
            has_ended: false,
            source: Lookahead::new(Box::new(Raw::new(input, &opened, context))),
            codec: None,
            is_decoded: false,
            max_nuls: if plan.is_verbatim { 0 } else { opened.max_nuls() },
            skipped_nuls: 0,
            unfinished: Vec::new(),
            offset: 0,
            lines: 0,
            opened,
        };
        let head = if plan.is_verbatim { Head::default() } else { stream.add_decoders()? };
        stream.has_ended = head.is_all;
        stream.skipped_nuls = head.skipped_nuls;
        let start = Preamble::read(input, plan, head, |text, most| {
            if !stream.has_ended {
                stream.append(text, most)?;
            }
            Ok(!stream.has_ended)
        })?;
        stream.unfinished = (*start)[1..].to_vec();
        Ok(stream)
    }

    /// Wraps the source in a decoder for each layer of encoding. Returns the head of the decoded
    /// text.
    fn add_decoders(&mut self) -> Result<Head> {
        for _ in 0..=MAX_LAYERS {
            let head = Head::read(&mut self.source, self.input.is_live(), self.max_nuls)
                .context(|| self.cannot_read())?;
            let encoding = head.encoding(self.input, self.is_decoded)?;
            if encoding == Encoding::Plain {
                return Ok(head);
            }
            let source = std::mem::replace(&mut self.source.source, Box::new(std::io::empty()));
            let encoded = Cursor::new(head.bytes.to_vec()).chain(source);
            self.is_decoded = true;
            self.source.source = if let Encoding::Compressed(codec) = encoding {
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

    fn cannot_read(&self) -> String {
        self.codec.map_or_else(|| self.input.cannot_read(), |codec| codec.cannot_decode(self.input))
    }

    fn append(&mut self, text: &mut Text, most: usize) -> Result<()> {
        let read = self.source.read(&mut text.spare(most)[..most]);
        let count = read.context(|| self.cannot_read())?;
        text.advance(count);
        self.has_ended = count == 0;
        Ok(())
    }

    /// Whether all its lines have been handed out.
    pub fn is_done(&self) -> bool {
        self.has_ended && self.unfinished.is_empty()
    }

    /// Whether a read would still be waiting after `timeout`.
    fn stalls(&self, timeout: Duration) -> bool {
        let Opened::Live(pipe) = &self.opened else { return false };
        !self.source.is_ahead() && !has_data(pipe, timeout)
    }

    /// Reads a block of whole lines. It is a short one if the input stalls.
    pub fn read(
        &mut self,
        number: u64,
        text: &mut Text,
        context: &ReadContext<'_>,
    ) -> Result<BlockPosition<'a>> {
        let mut position = BlockPosition::new(
            self.input,
            number,
            1,
            self.offset,
            LinesBefore::Counted(self.lines),
        );
        position.hole.len = std::mem::take(&mut self.skipped_nuls);
        let plan = context.plan;
        let block_size = context.resources.budget.block_size;
        let csv_separator = self.input.csv_separator(plan);
        text.clear();
        text.push(b'\n');
        text.extend(&self.unfinished);
        let mut searched = 1;
        let mut whole = 1;
        loop {
            if self.has_ended {
                position.end_last_line(text, plan.max_line)?;
            }
            if let Some(at) = (**text).get(searched..).and_then(|new| memrchr(b'\n', new)) {
                whole = searched + at + 1;
            }
            if let Some(separator) = csv_separator {
                position.quotes.scan(text, whole, separator);
                let is_long = text.len() - position.quotes.whole > LONG_FIELD;
                if self.has_ended {
                    self.end_csv(&mut position, text, separator, context);
                } else if is_long && position.quotes.is_open() && position.quotes.whole == 1 {
                    self.look_ahead(&mut position, text, separator, context)?;
                }
                whole = position.quotes.whole;
            }
            if whole == 1 && position.hole.len < self.max_nuls && !position.quotes.is_open() {
                position.shorten_hole(text, 1);
            }
            searched = text.len();
            // The last line may be too long only because of leading NULs. That is decided when it
            // starts a block of its own.
            let is_too_long = searched - whole > plan.max_line + LINE_MARGIN;
            let is_full = searched > block_size || is_too_long;
            if self.has_ended || (whole > 1 && (is_full || self.stalls(Duration::ZERO))) {
                break;
            }
            if is_too_long {
                if position.quotes.is_open() {
                    return Err(position.error(text, whole, unclosed_quote(plan.max_line)));
                }
                position.is_cut_short = true;
                self.has_ended = true;
                continue;
            }
            // A decoder may have buffered lines that `poll` cannot see, so only a plain input
            // yields empty blocks.
            if plan.ticks && !self.is_decoded && self.stalls(POLL_INTERVAL) {
                break;
            }
            // Reads start small, to avoid zeroing a whole block for a small file.
            let room = if searched > block_size { block_size } else { block_size + 1 - searched };
            self.append(text, room.min(text.capacity().max(32 << 10)))?;
        }

        self.unfinished = (**text)[whole..].to_vec();
        text.truncate(whole);
        self.offset += whole as u64 - 1 + position.hole.len;
        self.lines += count_lines(text) - 1;
        Ok(position)
    }

    /// Handles a quote that is still open at the end of the input: the record is left out if it is
    /// still being written, and is otherwise malformed.
    fn end_csv(
        &self,
        position: &mut BlockPosition<'_>,
        text: &mut Text,
        separator: u8,
        context: &ReadContext<'_>,
    ) {
        let is_being_written =
            || matches!(&self.opened, Opened::File(file) if file.is_being_written());
        let is_short = text.len() - position.quotes.whole <= LONG_FIELD;
        if position.quotes.is_open() && is_short && !self.is_decoded && is_being_written() {
            text.truncate(position.quotes.whole);
            context.count_unfinished_record();
        } else {
            position.quotes.finish(text, separator);
        }
    }

    /// Looks ahead for the end of the open quoted field in the block's first record. If the field
    /// is not closed properly, the record ends with the field's first line.
    fn look_ahead(
        &mut self,
        position: &mut BlockPosition<'_>,
        text: &Text,
        separator: u8,
        context: &ReadContext<'_>,
    ) -> Result<()> {
        let max_line = context.plan.max_line;
        let Some(mut field) = position.quotes.unconfirmed_field(separator) else { return Ok(()) };
        let mut end = field.scan(position.quotes.unscanned(text));
        if end.is_none() {
            let found = self.source.find_end(field, MAX_LOOKAHEAD, context.resources);
            end = found.context(|| self.cannot_read())?;
        }
        match end {
            Some(FieldEnd::Closed) => position.quotes.confirm_field(),
            Some(FieldEnd::Malformed) => position.quotes.give_up_and_rescan(text, separator),
            None => return Err(position.error(text, 1, unclosed_quote(max_line))),
        }
        Ok(())
    }
}

fn unclosed_quote(max_line: usize) -> String {
    format!("a quote in this record is not closed within --max-line ({max_line} bytes)")
}
