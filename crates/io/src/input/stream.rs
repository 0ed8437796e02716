//! Reads from front to back: pipes, small files, and whatever must be decoded.

use std::fs::File;
use std::io::{self, BufReader, Cursor, ErrorKind, Read};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memrchr;
use mrtools_record::scan::count_lines;
use mrtools_record::{Context, Dialect, Error, Result, Text, fail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::fingerprint::Fingerprint;
use super::place::{LinesBefore, Place};
use super::preamble::Preamble;
use super::{Input, LINE_MARGIN, Setting};
use crate::codec::Codec;
use crate::process::widen_pipe;
use crate::threads::HALT_CHECK;

const UTF_16_BOMS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// An archive can be made to unpack to itself.
const MAX_LAYERS: usize = 4;

/// Whether data that starts with `head` must be decoded before its lines can be found.
pub fn is_encoded(head: &[u8]) -> bool {
    Codec::of_content(head).is_some() || UTF_16_BOMS.iter().any(|bom| head.starts_with(bom))
}

pub struct Stream<'a> {
    pub input: &'a Input,
    has_ended: bool,
    source: Box<dyn Read + Send + 'a>,
    codec: Option<Codec>,
    is_decoded: bool,
    /// The file, if it is of a kind that can keep us waiting.
    live: Option<Arc<File>>,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    offset: u64,
    lines: u64,
}

impl<'a> Stream<'a> {
    pub fn new(input: &'a Input, file: Arc<File>, setting: Arc<Setting<'a>>) -> Result<Stream<'a>> {
        let plan = setting.plan;
        let metadata = file.metadata().context(|| input.cannot_read())?;
        let is_live = !metadata.is_file();
        if is_live {
            widen_pipe(file.as_fd());
        }
        // The files of /proc and /sys are small, and change with each read.
        let is_large = !is_live && metadata.len() > 64 << 10;
        let fingerprint =
            is_large.then(|| Fingerprint::of(&file)).transpose().context(|| input.cannot_read())?;
        let mut stream = Stream {
            input,
            has_ended: false,
            live: is_live.then(|| Arc::clone(&file)),
            source: Box::new(Raw {
                input,
                file,
                is_live,
                len: metadata.len(),
                fingerprint,
                setting,
            }),
            codec: None,
            is_decoded: false,
            unfinished: Vec::new(),
            offset: 0,
            lines: 0,
        };
        for _ in 0..=MAX_LAYERS {
            let head = stream.read_head()?;
            if let Some(codec) = Codec::of_stump(&head, &input.path)
                .filter(|_| !plan.is_verbatim && !stream.is_decoded)
            {
                fail!("{}", cannot_decode(input, codec));
            }
            if plan.is_verbatim || !is_encoded(&head) {
                let mut head = Text::from(&[b"\n", &head[..]].concat()[..]);
                Preamble::read(input, plan, &mut head, |head| {
                    if !stream.has_ended {
                        stream.append(head, head.len() + 4096)?;
                    }
                    Ok(!stream.has_ended)
                })?;
                stream.unfinished = (*head)[1..].to_vec();
                return Ok(stream);
            }
            let codec = Codec::of_content(&head);
            let encoded = Cursor::new(head).chain(stream.source);
            stream.source = match codec {
                Some(codec) => codec.decoder(encoded).context(|| input.cannot_read())?,
                // Asked for under four bytes at the end, the decoder would lose the rest of a character.
                None => Box::new(BufReader::new(
                    DecodeReaderBytesBuilder::new().strip_bom(true).build(encoded),
                )),
            };
            stream.codec = codec.or(stream.codec);
            (stream.is_decoded, stream.has_ended) = (true, false);
        }
        fail!("{}: it is compressed more than {MAX_LAYERS} times over", input.cannot_read())
    }

    /// Reads just enough to tell the encoding, so that one short line from a live pipe gets through.
    fn read_head(&mut self) -> Result<Vec<u8>> {
        let mut head = Text::default();
        while !self.has_ended && (Codec::is_undecided(&head) || matches!(*head, [0xFE | 0xFF])) {
            self.append(&mut head, 16)?;
        }
        Ok(head.to_vec())
    }

    fn append(&mut self, text: &mut Text, most: usize) -> Result<()> {
        let count =
            self.source.read(&mut text.spare(most)[..most]).context(|| match self.codec {
                Some(codec) => cannot_decode(self.input, codec),
                None => self.input.cannot_read(),
            })?;
        text.advance(count);
        self.has_ended = count == 0;
        Ok(())
    }

    /// Whether all its lines have been handed out.
    pub fn is_done(&self) -> bool {
        self.has_ended && self.unfinished.is_empty()
    }

    /// Whether a read would still be waiting after `patience`.
    fn stalls(&self, patience: Duration) -> bool {
        self.live.as_ref().is_some_and(|file| !has_data(file, patience))
    }

    /// Reads a block of whole lines. It is a short one if the input stalls.
    pub fn read(
        &mut self,
        number: u64,
        text: &mut Text,
        setting: &Setting<'_>,
    ) -> Result<Place<'a>> {
        let mut place =
            Place::new(self.input, number, 1, self.offset, LinesBefore::Counted(self.lines));
        let (plan, block_size) = (setting.plan, setting.resources.block_size);
        text.clear();
        text.push(b'\n');
        text.extend(&self.unfinished);
        let (mut searched, mut whole) = (1, 1);
        loop {
            if self.has_ended {
                place.end_last_line(text)?;
            }
            if let Some(at) = (**text).get(searched..).and_then(|new| memrchr(b'\n', new)) {
                whole = searched + at + 1;
            }
            searched = text.len();
            if let Dialect::Csv(separator) = plan.dialect {
                place.quotes.scan(text, whole, separator);
                if self.has_ended {
                    place.quotes.finish(text, separator);
                }
                whole = place.quotes.whole;
            }
            if self.has_ended
                || (whole > 1 && (searched > block_size || self.stalls(Duration::ZERO)))
            {
                break;
            }
            if searched - whole > plan.max_line + LINE_MARGIN {
                if place.quotes.is_open() {
                    let limit = format!("--max-line ({} bytes)", plan.max_line);
                    return Err(place.error(
                        text,
                        whole,
                        format_args!("a quote in this record is not closed within {limit}"),
                    ));
                }
                (place.is_cut_short, self.has_ended) = (true, true);
                continue;
            }
            // A decoder may hold lines that the file no longer shows, so only a plain one can idle.
            if plan.ticks && !self.is_decoded && self.stalls(HALT_CHECK) {
                break;
            }
            // Reads start small, so that a small file does not make us clear a whole block.
            let room = if searched > block_size { block_size } else { block_size + 1 - searched };
            self.append(text, room.min(text.padded().len().max(32 << 10)))?;
        }

        self.unfinished = (**text)[whole..].to_vec();
        text.truncate(whole);
        self.offset += whole as u64 - 1;
        self.lines += count_lines(text) - 1;
        Ok(place)
    }
}

fn cannot_decode(input: &Input, codec: Codec) -> String {
    format!("{}: its {} data is truncated or corrupt", input.cannot_read(), codec.name())
}

/// Whether a read would return at once. A failure of `poll` is left for that read to report.
fn has_data(file: &File, within: Duration) -> bool {
    let timeout = Timespec::try_from(within).unwrap_or_default();
    poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&timeout)) != Ok(0)
}

/// The bytes of an input before any decoding.
struct Raw<'a> {
    input: &'a Input,
    file: Arc<File>,
    is_live: bool,
    /// The file's length when it was opened.
    len: u64,
    fingerprint: Option<Fingerprint>,
    setting: Arc<Setting<'a>>,
}

impl Raw<'_> {
    fn has_lost_data(&self) -> io::Result<bool> {
        let fits = self.fingerprint.as_ref().map_or(Ok(true), |known| known.fits(&self.file))?;
        Ok(!fits || self.file.metadata()?.len() < self.len)
    }
}

impl Read for Raw<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // An idle `tail -f` must not keep us from ending when another thread has failed.
            if self.is_live && !has_data(&self.file, HALT_CHECK) {
                if self.setting.resources.is_halted() {
                    return Err(io::Error::other(Error::Cancelled));
                }
                continue;
            }
            match self.file.read(buffer) {
                // The writer may have stopped because it failed, so this is no proper end.
                Ok(0) if self.is_live && self.setting.resources.is_halted() => {
                    return Err(io::Error::other(Error::Cancelled));
                }
                Ok(0) if !self.is_live && self.has_lost_data()? => {
                    return Err(io::Error::other(Error::truncated(self.input.name())));
                }
                Ok(count) => {
                    self.setting.count_read(count);
                    return Ok(count);
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                Err(error) => {
                    return Err(io::Error::other(Error::from_io(error, || {
                        self.input.cannot_read()
                    })));
                }
            }
        }
    }
}
