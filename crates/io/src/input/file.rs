//! One input of a job: a regular file, a range of one, or a pipe.

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mrtools_record::{Context, Dialect, Header, Result, fail};

use super::names::{cannot_read, is_stdin, name_of};
use super::plan::{ReadPlan, too_long};
use super::preamble::Preamble;
use super::snapshot::{OpenFile, Snapshot};
use crate::codec::Codec;
use crate::descriptor::duplicate;

/// A file to read, or standard input.
#[derive(Clone, Debug)]
pub struct Input {
    /// Its index among the inputs.
    pub index: usize,
    /// The index of the command-line argument that it came from.
    pub argument: usize,
    /// The path as given, or as found in a directory. `-` is standard input.
    pub path: PathBuf,
    /// If set, only the lines that start in this byte range are read.
    pub range: Option<Range<u64>>,
    /// Whether it was found by walking a directory, rather than named as an argument.
    pub(super) is_walked: bool,
    pub(super) origin: Origin,
    /// Set when the input is opened, if the plan looks at its first lines.
    pub(super) preamble: OnceLock<Preamble>,
}

/// Where an input's bytes come from.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    File(Arc<Snapshot>),
    /// A pipe, a terminal or the like, with its descriptor if that is open already.
    Live(Option<Arc<File>>),
}

/// An input that has been opened.
#[derive(Clone)]
pub(super) enum Opened {
    File(OpenFile),
    Live(Arc<File>),
}

/// The metadata of the input at `path`.
pub(super) fn metadata_of(path: &Path) -> io::Result<Metadata> {
    if is_stdin(path) { duplicate(io::stdin())?.metadata() } else { path.metadata() }
}

impl Input {
    fn new(path: PathBuf, origin: Origin) -> Input {
        let preamble = OnceLock::new();
        Input { index: 0, argument: 0, path, range: None, is_walked: false, origin, preamble }
    }

    /// Creates an input with index 0 for `path`, taking a snapshot if it is a regular file.
    pub fn of_path(path: &Path) -> Result<Input> {
        Input::of_kind(path, metadata_of(path).context(|| cannot_read(path))?.is_file())
    }

    /// As [`Input::of_path`], for a caller that already knows whether `path` is a regular file.
    pub(super) fn of_kind(path: &Path, is_file: bool) -> Result<Input> {
        let snapshot = if !is_file {
            return Ok(Input::new(path.into(), Origin::Live(None)));
        } else if is_stdin(path) {
            duplicate(io::stdin()).and_then(|mut file| {
                let start = file.stream_position()?;
                Snapshot::of_file(path, file.into(), start)
            })
        } else {
            Snapshot::of_path(path)
        };
        Ok(Input::new(path.into(), Origin::File(snapshot.context(|| cannot_read(path))?)))
    }

    /// Creates an input with index 0 for the whole of an open regular file.
    pub fn of_file(name: impl AsRef<Path>, file: File) -> Result<Input> {
        let name = name.as_ref();
        let snapshot = Snapshot::of_file(name, file.into(), 0).context(|| cannot_read(name))?;
        Ok(Input::new(name.into(), Origin::File(snapshot)))
    }

    /// Creates an input with index 0 for an open pipe or device.
    pub fn of_pipe(name: impl Into<PathBuf>, pipe: File) -> Input {
        Input::new(name.into(), Origin::Live(Some(pipe.into())))
    }

    /// Returns a copy with the given `index` that reads only the lines that start in `range`.
    pub fn within(&self, index: usize, range: Range<u64>) -> Input {
        Input { index, range: Some(range), ..self.alone() }
    }

    /// Returns a copy with index 0 and no cached preamble, to be a task's only input.
    pub fn alone(&self) -> Input {
        Input { index: 0, preamble: OnceLock::new(), ..self.clone() }
    }

    /// Changes the name in messages of an input that is already open.
    pub fn renamed(self, path: PathBuf) -> Input {
        Input { path, ..self }
    }

    /// Sets the column names from `header`, for an input that has no header line itself.
    pub fn named_by(self, header: Option<&Header>) -> Input {
        let preamble =
            header.map(|header| Preamble { header: Some(header.clone()), ..Preamble::default() });
        Input { preamble: preamble.map_or_else(OnceLock::new, OnceLock::from), ..self }
    }

    /// The snapshot taken when the file was listed, or `None` for a live input such as a pipe.
    pub fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        if let Origin::File(snapshot) = &self.origin { Some(snapshot) } else { None }
    }

    /// Whether it is a pipe or the like, which can be read only once and may never end.
    pub fn is_live(&self) -> bool {
        self.snapshot().is_none()
    }

    /// Its preamble (skipped lines and header), once it has been opened.
    pub fn preamble(&self) -> Option<&Preamble> {
        self.preamble.get()
    }

    /// Its header, once it has been opened.
    pub fn header(&self) -> Option<&Header> {
        self.preamble()?.header.as_ref()
    }

    /// How many bytes will be read from it, if that can be known.
    pub fn size(&self) -> Option<u64> {
        let whole = || self.snapshot().map(|snapshot| snapshot.size());
        self.range.as_ref().map(|range| range.end - range.start).or_else(whole)
    }

    /// Whether its last line is left out because it was still being written.
    pub fn has_unfinished_line(&self) -> bool {
        self.snapshot().is_some_and(|file| {
            let is_in_range = self.range.as_ref().is_none_or(|range| range.contains(&file.size()));
            file.unfinished_bytes() > 0 && is_in_range
        })
    }

    pub(crate) fn is_stdin(&self) -> bool {
        is_stdin(&self.path)
    }

    /// Its name in messages.
    pub fn name(&self) -> String {
        name_of(&self.path)
    }

    /// The start of a message about a failure to read it.
    pub fn cannot_read(&self) -> String {
        cannot_read(&self.path)
    }

    /// The error message for corrupt data in this format.
    pub(super) fn cannot_decode(&self, codec: Codec) -> String {
        format!("{}: its {} data is truncated or corrupt", self.cannot_read(), codec.name())
    }

    /// Returns the separator if the input is read as CSV. Its preamble must have been read.
    pub(super) fn csv_separator(&self, plan: &ReadPlan) -> Option<u8> {
        let Dialect::Csv(planned) = plan.dialect else { return None };
        Some(self.preamble().and_then(|preamble| preamble.csv_separator).unwrap_or(planned))
    }

    pub(super) fn open(&self) -> Result<Opened> {
        let live = match &self.origin {
            Origin::File(_) => return self.open_file().map(Opened::File),
            Origin::Live(Some(pipe)) => Ok(Arc::clone(pipe)),
            Origin::Live(None) if self.is_stdin() => duplicate(io::stdin()).map(Arc::new),
            Origin::Live(None) => File::open(&self.path).map(Arc::new),
        };
        live.map(Opened::Live).context(|| self.cannot_read())
    }

    /// Fails early with "line too long" if the file is one sparse hole longer than `max_line`.
    pub(super) fn check_has_data(&self, file: &OpenFile, max_line: usize) -> Result<()> {
        if file.size() > max_line as u64 && file.next_data(0) == file.size() {
            fail!("{}:1: {}", self.name(), too_long(max_line));
        }
        Ok(())
    }

    /// Opens an input that must be a regular file.
    pub fn open_file(&self) -> Result<OpenFile> {
        let open = || {
            let file = self.snapshot().ok_or(io::Error::other("it is no regular file"))?.open()?;
            if self.is_stdin() {
                file.seek_to_end()?;
            }
            io::Result::Ok(file)
        };
        open().context(|| self.cannot_read())
    }
}
