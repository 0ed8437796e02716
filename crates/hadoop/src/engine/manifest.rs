//! The manifest: a JSON file, shipped with the job, that passes the client's settings to the tasks.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use mrtools_record::{Context, Result};

pub const FILE_NAME: &str = "mr-run.manifest";

/// The job's command line, plus the values that the client resolved for all tasks.
#[derive(Debug, Default)]
pub struct Manifest {
    /// The client's command line.
    pub arguments: Vec<OsString>,
    /// Each input in order: its path on the cluster, and the name shown to the user.
    pub(super) inputs: Vec<(OsString, OsString)>,
    /// The first input's raw header line, with its separator if it is CSV.
    pub(super) header: Option<(EncodedBytes, Option<u8>)>,
    /// The client's current time in Unix seconds, and the time zone that it resolved for `--tz`.
    pub(super) clock: (i64, String),
    /// The client's working directory, and the absolute paths in commands that refer to shipped
    /// files.
    pub(super) programs: (PathBuf, Vec<String>),
}

/// A string that need not be UTF-8, stored as a JSON array of bytes.
type EncodedBytes = Vec<u8>;
/// The serialized form of [`Manifest`], with the fields in the same order.
type ManifestJson = (
    Vec<EncodedBytes>,
    Vec<(EncodedBytes, EncodedBytes)>,
    Option<(EncodedBytes, Option<u8>)>,
    (i64, String),
    EncodedBytes,
    Vec<String>,
);

impl Manifest {
    /// Writes the manifest into `directory` and returns its path.
    pub(super) fn write(self, directory: &Path) -> Result<PathBuf> {
        let json: ManifestJson = (
            self.arguments.into_iter().map(OsString::into_vec).collect(),
            self.inputs
                .into_iter()
                .map(|(path, name)| (path.into_vec(), name.into_vec()))
                .collect(),
            self.header,
            self.clock,
            self.programs.0.into_os_string().into_vec(),
            self.programs.1,
        );
        let path = directory.join(FILE_NAME);
        let written = serde_json::to_vec(&json)
            .map_err(Into::into)
            .and_then(|text| std::fs::write(&path, text));
        written.context(|| "cannot write the job's manifest").map(|()| path)
    }

    /// Reads the manifest from the task's working directory.
    pub fn read() -> Result<Manifest> {
        let json = std::fs::read(FILE_NAME)
            .and_then(|text| Ok(serde_json::from_slice::<ManifestJson>(&text)?));
        let (arguments, inputs, header, clock, directory, absolute) =
            json.context(|| format!("cannot read {FILE_NAME}"))?;
        Ok(Manifest {
            arguments: arguments.into_iter().map(OsString::from_vec).collect(),
            inputs: inputs
                .into_iter()
                .map(|(path, name)| (OsString::from_vec(path), OsString::from_vec(name)))
                .collect(),
            header,
            clock,
            programs: (OsString::from_vec(directory).into(), absolute),
        })
    }
}
