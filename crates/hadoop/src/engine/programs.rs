//! Ships users' programs to the cluster in a tar archive. Each task recreates the client's
//! directory layout under a temporary root, so relative paths in commands still work.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_job::Plan;
use mrtools_record::{Context, Result, show};

use crate::paths::normalized;

/// The archive's name in a task's working directory.
pub const FILE_NAME: &str = "mr-run.programs";

/// The directory under the temporary root that holds the shipped `mr-*` binaries.
const BINARIES: &str = ".mrtools";

/// System directories, whose files are assumed to be installed on the cluster too.
const SYSTEM: [&str; 9] =
    ["/bin", "/dev", "/etc", "/lib", "/opt", "/proc", "/sbin", "/sys", "/usr"];

/// The files to ship to the cluster for a job's programs.
pub struct Bundle {
    /// Absolute paths of the user's files and directories.
    pub files: Vec<PathBuf>,
    /// The command words and environment values that refer to a shipped file by absolute path.
    pub absolute: Vec<String>,
    /// The `mr-*` binaries that the commands call.
    pub binaries: Vec<PathBuf>,
}

/// Returns whether `path` is an ELF binary or is in a system directory. Such a file is not worth
/// shipping: an interpreter, for example, would not run without the rest of its installation.
fn is_installed(path: &Path) -> bool {
    let mut head = [0; 4];
    let is_binary = File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == *b"\x7fELF";
    is_binary || SYSTEM.iter().any(|system| path.starts_with(system))
}

impl Bundle {
    /// Collects the files named in the plan's commands and environment variables, plus `more`.
    pub fn new(plan: &Plan, more: &[PathBuf]) -> Result<Bundle> {
        let mut words = Vec::new();
        for program in plan.clone().programs_mut() {
            let command = shlex::split(
                &program.words.last().map_or("".into(), |command| command.to_string_lossy()),
            );
            let pieces = |word: &String| {
                word.split([';', '|', '&', '<', '(', ')', '='])
                    .map(String::from)
                    .chain([word.clone()])
                    .collect_vec()
            };
            words.extend(command.iter().flatten().flat_map(pieces));
            words.extend(
                program.variables.iter().map(|(_, value)| value.to_string_lossy().into_owned()),
            );
        }
        let mut files = Vec::new();
        for path in more {
            fs::metadata(path).context(|| format!("cannot ship {}", show::path(path)))?;
            files.push(normalized(path));
        }
        let named = words
            .iter()
            .map(Path::new)
            .filter(|path| path.is_file() && (path.is_relative() || !is_installed(path)));
        files.extend(named.map(normalized));
        let files = files
            .iter()
            .filter(|file| !files.iter().any(|other| other != *file && file.starts_with(other)))
            .unique()
            .cloned()
            .collect_vec();
        let is_shipped = |word: &&String| {
            word.starts_with('/') && files.iter().any(|file| Path::new(word).starts_with(file))
        };
        let own = std::env::current_exe().context(|| "cannot find our own program")?;
        let binaries = words
            .iter()
            .filter(|word| word.starts_with("mr-") && !word.contains('/'))
            .map(|word| own.with_file_name(word));
        Ok(Bundle {
            absolute: words.iter().filter(is_shipped).unique().cloned().collect(),
            binaries: binaries.filter(|binary| binary.is_file()).unique().collect(),
            files,
        })
    }

    /// Writes the tar archive into `directory` and returns its path.
    pub fn write(&self, directory: &Path) -> Result<PathBuf> {
        let path = directory.join(FILE_NAME);
        let mut archive =
            tar::Builder::new(File::create(&path).context(|| "cannot gather the programs")?);
        let files =
            self.files.iter().map(|file| (file, file.strip_prefix("/").unwrap_or(file).to_owned()));
        let binaries = self.binaries.iter().map(|binary| {
            (binary, Path::new(BINARIES).join(binary.file_name().unwrap_or_default()))
        });
        for (file, name) in files.chain(binaries) {
            let added = if file.is_dir() {
                archive.append_dir_all(name, file)
            } else {
                archive.append_path_with_name(file, name)
            };
            added.context(|| format!("cannot ship {}", show::path(file)))?;
        }
        archive.finish().context(|| "cannot gather the programs").map(|()| path)
    }
}

/// Unpacks the bundle under `root`, in a task. Sets the plan's programs to run in the copy of the
/// client's `directory`, and rewrites the `absolute` paths to point under `root`.
pub fn unpack(
    plan: &mut Plan,
    root: &Path,
    directory: &Path,
    absolute: &[String],
) -> io::Result<()> {
    tar::Archive::new(File::open(FILE_NAME)?).unpack(root)?;
    let here = root.join(directory.strip_prefix("/").unwrap_or(directory));
    fs::create_dir_all(&here)?;
    let inherited = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let path = std::env::join_paths(
        [root.join(BINARIES)].into_iter().chain(std::env::split_paths(&inherited)),
    )
    .map_err(io::Error::other)?;
    // A relative path to the root needs no shell quoting, wherever it appears in a command.
    let to_root = format!(".{}", "/..".repeat(directory.iter().count().saturating_sub(1)));
    for program in plan.programs_mut() {
        let values = program.variables.iter_mut().map(|(_, value)| value);
        for text in program.words.last_mut().into_iter().chain(values) {
            *text = OsStringExt::from_vec(prefix_paths(&to_root, text.as_bytes(), absolute));
        }
        program.variables.insert(0, ("PATH".into(), path.clone()));
        program.directory = Some(here.clone());
    }
    Ok(())
}

/// Returns `text` with `prefix` inserted before each of `paths` that starts a shell word.
fn prefix_paths(prefix: &str, text: &[u8], paths: &[String]) -> Vec<u8> {
    let mut led = Vec::new();
    for (at, &byte) in text.iter().enumerate() {
        let starts_word = text[..at].last().is_none_or(|before| b" \t\n'\";|&<(=".contains(before));
        if starts_word && paths.iter().any(|path| text[at..].starts_with_str(path)) {
            led.extend(prefix.bytes());
        }
        led.push(byte);
    }
    led
}
