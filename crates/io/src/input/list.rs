//! Turns the arguments into a list of files.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mrtools_record::{Context, Error, Header, Result, fail, show};
use walkdir::{DirEntry, WalkDir};

use super::preamble::Preamble;
use crate::descriptor::{duplicate, identity};

/// A file to read, or standard input.
#[derive(Debug)]
pub struct Input {
    /// Its place among the inputs.
    pub index: usize,
    /// The place, among the arguments, of the one that led to it.
    pub argument: usize,
    /// As the user gave it or the walk found it. `-` is standard input.
    pub path: PathBuf,
    /// If only the lines that start in this range are to be read.
    pub(super) range: Option<Range<u64>>,
    /// Set when the input is opened, if the run has headers or skips lines.
    pub(super) preamble: OnceLock<Preamble>,
}

impl Input {
    pub(super) fn new(index: usize, path: PathBuf) -> Input {
        Input { index, argument: 0, path, range: None, preamble: OnceLock::new() }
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

    /// Whether it is one of these devices and inodes.
    pub fn is_among(&self, files: &[(u64, u64)]) -> bool {
        self.metadata().is_ok_and(|metadata| files.contains(&identity(&metadata)))
    }

    fn metadata(&self) -> io::Result<Metadata> {
        if self.is_stdin() { self.open()?.metadata() } else { fs::metadata(&self.path) }
    }

    pub(crate) fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Its name in messages.
    pub fn name(&self) -> String {
        if self.is_stdin() { "standard input".into() } else { show::path(&self.path) }
    }

    pub(super) fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name())
    }

    pub(super) fn open(&self) -> io::Result<File> {
        if self.is_stdin() { duplicate(io::stdin()) } else { File::open(&self.path) }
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
            walk(path, &own_files, &mut inputs)?;
        } else if !(input.is_stdin() && inputs.iter().any(Input::is_stdin)) {
            inputs.push(input);
        }
        inputs[listed..].iter_mut().for_each(|input| input.argument = argument);
    }
    Ok(inputs)
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

fn walk(root: &Path, own_files: &[(u64, u64)], inputs: &mut Vec<Input>) -> Result<()> {
    let is_listed = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.path());
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_listed)
    {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, path)) => {
                if metadata.is_file() && !own_files.contains(&identity(&metadata)) {
                    inputs.push(Input::new(inputs.len(), path));
                }
            }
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
    Ok(())
}
