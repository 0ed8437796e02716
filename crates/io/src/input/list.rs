//! Turns the arguments into a list of files.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mrtools_record::{Context, Error, Header, Result, fail, show};
use walkdir::{DirEntry, WalkDir};

use super::fingerprint::Fingerprint;
use super::preamble::Preamble;
use crate::descriptor::{duplicate, identity};

/// A file to read, or standard input.
#[derive(Clone, Debug)]
pub struct Input {
    /// Its place among the inputs.
    pub index: usize,
    /// The place, among the arguments, of the one that led to it.
    pub argument: usize,
    /// As the user gave it or the walk found it. `-` is standard input.
    pub path: PathBuf,
    /// If only the lines that start in this range are to be read.
    pub range: Option<Range<u64>>,
    /// The device, inode and start of the file that the range was found in.
    pub(super) cut_from: Option<((u64, u64), Fingerprint)>,
    /// The file, if it is open already.
    pub(super) held: Option<Arc<File>>,
    /// Set when the input is opened, if the run has headers or skips lines.
    pub(super) preamble: OnceLock<Preamble>,
}

impl Input {
    pub(super) fn new(index: usize, path: PathBuf) -> Input {
        let preamble = OnceLock::new();
        Input { index, argument: 0, path, range: None, cut_from: None, held: None, preamble }
    }

    /// An open file or pipe, as a run's first input.
    pub fn of_file(name: impl Into<PathBuf>, file: impl Into<Arc<File>>) -> Input {
        Input { held: Some(file.into()), ..Input::new(0, name.into()) }
    }

    /// The lines that start in a range of a file.
    pub fn of_range(index: usize, path: PathBuf, range: Range<u64>) -> Input {
        Input { range: Some(range), ..Input::new(index, path) }
    }

    /// An input that is open already, under another name.
    pub fn renamed(self, path: PathBuf) -> Input {
        Input { path, ..self }
    }

    /// The same, with columns that `header` names though it does not stand in the input.
    pub fn named_by(self, header: Option<&Header>) -> Input {
        let preamble = header.map(|header| Preamble { end: 0, header: Some(header.clone()) });
        Input { preamble: preamble.map_or_else(OnceLock::new, OnceLock::from), ..self }
    }

    /// Whether it is a pipe or the like, which can be read only once and may never end.
    pub fn is_live(&self) -> bool {
        !self.metadata().is_ok_and(|metadata| metadata.is_file())
    }

    /// Its header, once it has been opened.
    pub fn header(&self) -> Option<&Header> {
        self.preamble.get()?.header.as_ref()
    }

    /// How many bytes will be read from it, if that can be known.
    pub fn size(&self) -> Option<u64> {
        let whole = || self.metadata().ok().filter(Metadata::is_file).map(|file| file.len());
        self.range.as_ref().map(|range| range.end - range.start).or_else(whole)
    }

    /// The offset at which its header and any skipped lines end, once it has been opened.
    pub fn preamble_end(&self) -> u64 {
        self.preamble.get().map_or(0, |preamble| preamble.end)
    }

    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        match &self.held {
            Some(file) => file.metadata(),
            None if self.is_stdin() => self.open()?.metadata(),
            None => fs::metadata(&self.path),
        }
    }

    /// Whether it starts wherever its file's offset is, as standard input does.
    pub(super) fn shares_offset(&self) -> bool {
        self.is_stdin() && self.held.is_none()
    }

    pub(crate) fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Its name in messages.
    pub fn name(&self) -> String {
        if self.is_stdin() { "standard input".into() } else { show::path(&self.path) }
    }

    /// The start of a message about a failure to read it.
    pub fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name())
    }

    pub(super) fn open(&self) -> io::Result<Arc<File>> {
        let mut file = match &self.held {
            Some(file) => Arc::clone(file),
            None if self.is_stdin() => duplicate(io::stdin())?.into(),
            None => File::open(&self.path)?.into(),
        };
        if self.held.is_some() && !self.is_live() {
            file.rewind()?;
        }
        if let Some((known, fingerprint)) = &self.cut_from
            && (*known != identity(&file.metadata()?) || !fingerprint.fits(&file)?)
        {
            return Err(io::Error::other(
                "it was truncated, or another file has taken its name, since the job began",
            ));
        }
        Ok(file)
    }
}

/// Lists the files that `arguments` name, or standard input if there are none.
///
/// Directories are walked in name order. The walk leaves out names that start with `.` or `_`, as
/// Hadoop does, and `own_files`, which are the devices and inodes of the run's outputs.
pub fn list_inputs(arguments: &[PathBuf], own_files: &[(u64, u64)]) -> Result<Vec<Input>> {
    let stdin = [PathBuf::from("-")];
    let [stdout, stderr] = [duplicate(io::stdout()), duplicate(io::stderr())].map(|stream| {
        stream.ok()?.metadata().ok().filter(Metadata::is_file).as_ref().map(identity)
    });
    let own_files: Vec<_> = own_files.iter().copied().chain(stdout).chain(stderr).collect();

    let mut inputs: Vec<Input> = Vec::new();
    for (argument, path) in if arguments.is_empty() { &stdin } else { arguments }.iter().enumerate()
    {
        let listed = inputs.len();
        let input = Input::new(inputs.len(), path.clone());
        let metadata = input.metadata().context(|| input.cannot_read())?;

        if Some(identity(&metadata)) == stdout {
            fail!("{} is also the output; write with -o, which may name an input", input.name());
        }
        if metadata.is_dir() && !input.is_stdin() {
            let skipped = walk(path, &own_files, &mut inputs)?;
            if let Some(output) = skipped.filter(|_| inputs.len() == listed) {
                fail!(
                    "the only file in {} is {}, which is an output and would not be read; to read it, name it",
                    input.name(),
                    show::path(&output)
                );
            }
        } else if !(input.is_stdin() && inputs.iter().any(Input::is_stdin)) {
            inputs.push(input);
        }
        inputs[listed..].iter_mut().for_each(|input| input.argument = argument);
    }
    Ok(inputs)
}

/// Whether `file` is one of the files that `arguments` name outright, as for [`list_inputs`].
pub fn names_input(arguments: &[PathBuf], file: &Path) -> bool {
    let of = |path: &Path| {
        Input::new(0, path.into()).metadata().ok().filter(Metadata::is_file).as_ref().map(identity)
    };
    let mut named =
        arguments.iter().map(|path| &**path).chain(arguments.is_empty().then_some(Path::new("-")));
    of(file).is_some_and(|file| named.any(|path| of(path) == Some(file)))
}

/// Whether a walk of a directory passes over this name.
pub fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

/// Returns one of `own_files` that it has passed over, if that is not empty.
fn walk(root: &Path, own_files: &[(u64, u64)], inputs: &mut Vec<Input>) -> Result<Option<PathBuf>> {
    let mut skipped = None;
    let is_own = |entry: &DirEntry| {
        entry.file_type().is_dir()
            && entry.metadata().is_ok_and(|directory| own_files.contains(&identity(&directory)))
    };
    let is_listed =
        |entry: &DirEntry| entry.depth() == 0 || !(is_hidden(entry.path()) || is_own(entry));
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_listed)
    {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, _)) if !metadata.is_file() => {}
            Ok((metadata, path)) if own_files.contains(&identity(&metadata)) => {
                skipped = skipped.or((metadata.len() > 0).then_some(path))
            }
            Ok((_, path)) => inputs.push(Input::new(inputs.len(), path)),
            // An editor's lock is a hidden link that leads nowhere.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => {}
            Err(error) => {
                let cannot_read =
                    format!("cannot read {}", show::path(error.path().unwrap_or(root)));
                let looped =
                    || io::Error::other("a symbolic link leads back to a directory above it");
                return Err(Error::from_io(error.into_io_error().unwrap_or_else(looped), || {
                    cannot_read
                }));
            }
        }
    }
    Ok(skipped)
}
