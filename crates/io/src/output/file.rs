//! An open output: it compresses and counts what is written, and publishes it at the end.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Context, Error, Result, show};
use parking_lot::Mutex;

use super::destination::Destination;
use super::target::Target;
use crate::codec::{Codec, Encoder};
use crate::descriptor::write_fully;
use crate::{Input, Sink, linux, process};

/// An open destination. Dropping it leaves any earlier file as it was.
pub struct Output {
    name: String,
    writer: Mutex<Box<dyn Encoder>>,
    written: Arc<AtomicU64>,
    target: Target,
}

/// A fully written output that has not yet been renamed to its final path.
pub struct FinishedOutput {
    /// The bytes written, after compression.
    pub written: u64,
    name: String,
    target: Target,
}

impl Output {
    /// Opens a destination. Call it early, so that a bad path fails before the work is done.
    pub fn open(destination: &Destination) -> Result<Output> {
        Output::open_for(destination, 1)
    }

    /// As [`Output::open`], with `threads` threads for any compression.
    pub fn open_for(destination: &Destination, threads: usize) -> Result<Output> {
        let (name, codec, target) = match destination {
            Destination::Stdout => ("standard output".into(), None, Target::stdout()),
            Destination::File(path) => {
                (show::path(path), Codec::of_extension(path), Target::file(path, false))
            }
            Destination::Directory { path, overwrites } => {
                (show::path(path), None, Target::directory(path, *overwrites))
            }
        };
        let target = target.context(|| cannot_write(&name))?;
        Output::onto(target, name, codec, threads)
    }

    /// As [`Output::open`], for a file that will hold copies of input lines. Only its owner may
    /// read it until [`Output::open_to_readers`] is called.
    pub fn open_private(destination: &Destination) -> Result<Output> {
        let Destination::File(path) = destination else { return Output::open(destination) };
        let name = show::path(path);
        let target = Target::file(path, true).context(|| cannot_write(&name))?;
        Output::onto(target, name, Codec::of_extension(path), 1)
    }

    /// Makes a private file readable by those who may read all of `inputs`.
    pub fn open_to_readers(&self, inputs: &[Input]) -> Result<()> {
        self.target.open_to_readers(inputs).context(|| cannot_write(&self.name))
    }

    /// Writes to a file or pipe that is open already.
    pub fn of_file(file: File, name: String, codec: Option<Codec>) -> Result<Output> {
        Output::onto(Target::of_file(file), name, codec, 1)
    }

    fn onto(target: Target, name: String, codec: Option<Codec>, threads: usize) -> Result<Output> {
        linux::widen_pipe(target.file.as_fd());
        let written = Arc::new(AtomicU64::new(0));
        let plain = FileWriter {
            file: Arc::clone(&target.file),
            written: Arc::clone(&written),
            will_sync: target.is_staged(),
        };
        let writer = match codec {
            Some(codec) => codec.encoder(plain, threads).context(|| cannot_write(&name))?,
            None => Box::new(plain),
        };
        Ok(Output { name, writer: Mutex::new(writer), written, target })
    }

    /// Appends to a part file of a directory, and creates it if it is new. No file is kept open, so
    /// there can be more parts than descriptors.
    pub fn write_part(&self, index: usize, bytes: &[u8]) -> Result<()> {
        self.written.fetch_add(bytes.len() as u64, Relaxed);
        let written = self.target.open_part(index).and_then(|mut part| {
            part.write_all(bytes)?;
            part.stream_position().map(|len| write_back(&part, len, bytes.len()))
        });
        written.context(|| cannot_write(&self.name))
    }

    /// The hidden staging directory for part files, if the destination is a directory.
    pub fn directory(&self) -> Option<&Path> {
        self.target.staged_directory()
    }

    /// Atomically replaces the destination file with interim `content`. Does nothing for a stream.
    pub fn preview(&self, content: &[u8]) -> Result<()> {
        self.target.preview(content).context(|| cannot_write(&self.name))
    }

    /// How many bytes have been written, after compression.
    pub fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    /// The columns and rows of the terminal, if the output is one.
    pub fn terminal_size(&self) -> Option<(usize, usize)> {
        let size = rustix::termios::tcgetwinsize(&self.target.file).ok()?;
        let or_usual = |count: u16, usual| if count == 0 { usual } else { count.into() };
        Some((or_usual(size.ws_col, 80), or_usual(size.ws_row, 24)))
    }

    /// The device and inode of what is being written or will be replaced.
    pub fn own_files(&self) -> Vec<(u64, u64)> {
        self.target.own_files()
    }

    /// If the output is a named pipe, starts a watchdog that writes an abort line to it if this
    /// process is killed.
    pub fn watch_for_kill(&self) {
        if self.target.is_named_pipe() {
            process::start_watchdog(self.target.file.as_fd());
        }
    }

    /// Writes an abort line if the output is a named pipe. The command does this for standard
    /// output.
    pub fn abort(&self, message: &str) {
        if self.target.is_named_pipe() {
            process::write_abort_line(&self.target.file, message);
        }
    }

    /// Finishes any compression and syncs a staged output to disk.
    pub fn finish(self) -> Result<FinishedOutput> {
        let Output { name, writer, written, target } = self;
        let ended = writer.into_inner().end().and_then(|()| target.sync());

        ended.map_err(|error| write_error(&name, error))?;
        Ok(FinishedOutput { written: written.load(Relaxed), name, target })
    }
}

impl Sink for Output {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.writer.lock().write_all(bytes).map_err(|error| write_error(&self.name, error))
    }
}

impl FinishedOutput {
    /// Atomically renames the output to its final path.
    pub fn publish(self) -> Result<()> {
        process::block_if_signalled();
        self.target.publish().context(|| cannot_write(&self.name))
    }
}

fn cannot_write(name: &str) -> String {
    format!("cannot write {name}")
}

fn write_error(name: &str, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::BrokenPipe => Error::OutputClosed,
        _ => Error::from_io(error, || cannot_write(name)),
    }
}

/// Starts background writeback every 8 MiB, so that little is left for the final sync. `len` is the
/// file's length, including the `added` bytes just written.
fn write_back(file: &File, len: u64, added: usize) {
    const STEP: u64 = 8 << 20;
    if len % STEP < added as u64 && len >= STEP {
        linux::start_writeback(file);
    }
}

/// The raw file writer, below any compressor. It is unbuffered, so that each block reaches the next
/// stage at once.
struct FileWriter {
    file: Arc<File>,
    written: Arc<AtomicU64>,
    will_sync: bool,
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_fully(self.file.as_fd(), bytes)?;
        let before = self.written.fetch_add(bytes.len() as u64, Relaxed);
        if self.will_sync {
            write_back(&self.file, before + bytes.len() as u64, bytes.len());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Encoder for FileWriter {
    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
