//! The manifest: a JSON file, shipped with the job, that passes the client's settings to the tasks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use mrtools_map::Clock;
use mrtools_record::{Context, Dialect, Error, Header, Result};
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "mr-run.manifest";

/// The job's command line, plus the values that the client resolved for all tasks.
///
/// Paths are `OsString`s, since serde refuses a `PathBuf` that is not UTF-8.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The client's command line.
    pub arguments: Vec<OsString>,
    /// The inputs, in order.
    pub(super) inputs: Vec<ManifestInput>,
    /// The first input's header.
    pub(super) header: Option<ManifestHeader>,
    /// The client's time and zone, if there is a built-in mapper.
    pub(super) clock: Option<ManifestClock>,
    /// The client's working directory.
    pub(super) directory: OsString,
    /// The absolute paths in commands that refer to shipped files.
    pub(super) shipped_paths: Vec<String>,
}

/// One input file.
#[derive(Debug, Serialize, Deserialize)]
pub struct ManifestInput {
    /// Its path on the cluster. For an uploaded file, it is relative to the job's directory.
    pub path: OsString,
    /// The name shown to the user.
    pub name: OsString,
}

/// A header as it was read.
#[derive(Debug, Serialize, Deserialize)]
pub struct ManifestHeader {
    line: Vec<u8>,
    /// The separator that was found in it, if it is CSV.
    csv_separator: Option<u8>,
}

impl ManifestHeader {
    pub fn new(header: &Header) -> ManifestHeader {
        let csv_separator = if let Dialect::Csv(byte) = header.dialect { Some(byte) } else { None };
        ManifestHeader { line: header.line.clone(), csv_separator }
    }

    /// Parses it again. `dialect` is the job's.
    pub fn parse(&self, dialect: &Dialect) -> Result<Header> {
        let dialect = self.csv_separator.map_or(dialect.clone(), Dialect::Csv);
        Header::new(&self.line, None, &dialect).map_err(Error::new)
    }
}

/// The settings for timestamps that depend on the client's machine.
#[derive(Debug, Serialize, Deserialize)]
pub struct ManifestClock {
    /// The current time in Unix seconds.
    now: i64,
    /// The zone that the client resolved for `--tz`.
    zone: String,
}

impl ManifestClock {
    pub fn new(clock: &Clock) -> Result<ManifestClock> {
        let zone = DateTimePrinter::new().time_zone_to_string(&clock.zone);
        let zone =
            zone.map_err(|_| Error::new("the cluster needs a name for the zone; give --tz one"))?;
        Ok(ManifestClock { now: clock.now.as_second(), zone })
    }

    /// Gives a task's `clock` the client's settings.
    pub fn apply(&self, clock: &mut Clock) -> Result<()> {
        clock.now = Timestamp::from_second(self.now).map_err(Error::new)?;
        clock.zone = DateTimeParser::new().parse_time_zone(&self.zone).map_err(Error::new)?;
        Ok(())
    }
}

impl Manifest {
    /// Writes the manifest into `directory` and returns its path.
    pub(super) fn write(&self, directory: &Path) -> Result<PathBuf> {
        let path = directory.join(FILE_NAME);
        let json = serde_json::to_vec(self).map_err(Error::new)?;
        std::fs::write(&path, json).context(|| "cannot write the job's manifest")?;
        Ok(path)
    }

    /// Reads the manifest from the task's working directory.
    pub fn read() -> Result<Manifest> {
        let manifest = std::fs::read(FILE_NAME).and_then(|json| Ok(serde_json::from_slice(&json)?));
        manifest.context(|| format!("cannot read {FILE_NAME}"))
    }
}
