//! Runs Hadoop's command-line tools, through which the client does everything on a cluster.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::{Discard, Listener, Program, Resources, Sink};
use mrtools_record::{Error, Result, fail, show};
use parking_lot::Mutex;

use crate::paths::{normalized, on_path};

/// How many of a failed command's last log messages are included in the error.
const LAST_MESSAGES: usize = 8;

/// The command prefixes for Hadoop Streaming, `hadoop fs` and `mapred job`, or their equivalents.
#[derive(Clone, Debug)]
pub struct Client {
    pub streaming: Vec<OsString>,
    pub fs: Vec<OsString>,
    pub job: Vec<OsString>,
}

/// Finds the Hadoop Streaming jar under one of the installation directories in `homes`.
fn streaming_jar(homes: &[PathBuf]) -> Option<PathBuf> {
    let files = homes
        .iter()
        .flat_map(|home| std::fs::read_dir(home.join("share/hadoop/tools/lib")))
        .flatten()
        .flatten();
    let is_it = |name: &str| {
        name.starts_with("hadoop-streaming") && name.ends_with(".jar") && !name.contains("sources")
    };
    files.filter(|file| file.file_name().to_str().is_some_and(is_it)).map(|file| file.path()).next()
}

impl Client {
    /// Finds `mapred` and `hadoop` on `PATH` or under `HADOOP_HOME`. Either one is enough.
    pub fn find() -> Result<Client> {
        let home = std::env::var_os("HADOOP_HOME").map(PathBuf::from);
        let [mapred, hadoop] = ["mapred", "hadoop"].map(|name| {
            on_path(name).or_else(|| {
                Some(home.as_ref()?.join("bin").join(name)).filter(|file| file.is_file())
            })
        });
        let line = |program: &Path, words: &[&OsStr]| {
            [&[program.as_os_str()], words].concat().into_iter().map(OsString::from).collect_vec()
        };
        let (Some(either), word) = (mapred.as_ref().or(hadoop.as_ref()), OsStr::new) else {
            fail!(
                "--engine hadoop needs Hadoop's mapred or hadoop command, on PATH or in $HADOOP_HOME/bin"
            );
        };
        let streaming = if mapred.is_some() {
            line(either, &[word("streaming")])
        } else {
            let installed = either
                .canonicalize()
                .ok()
                .and_then(|file| Some(file.parent()?.parent()?.to_owned()));
            let Some(jar) = streaming_jar(&home.into_iter().chain(installed).collect_vec()) else {
                fail!(
                    "there is no mapred command, and no hadoop-streaming jar in $HADOOP_HOME/share/hadoop/tools/lib"
                );
            };
            line(either, &[word("jar"), jar.as_os_str()])
        };
        let fs = hadoop.as_ref().map_or_else(
            || line(either, &[word("org.apache.hadoop.fs.FsShell")]),
            |hadoop| line(hadoop, &[word("fs")]),
        );
        Ok(Client { streaming, fs, job: line(either, &[word("job")]) })
    }

    /// Runs `hadoop fs`. On failure, the error reads "cannot `doing`: ...".
    pub fn fs(
        &self,
        arguments: &[&OsStr],
        doing: &str,
        output: &dyn Sink,
        resources: &Resources,
    ) -> Result<()> {
        call(&self.fs, arguments, output, &mut |_| {}, resources)
            .map_err(|error| explained(error, doing))
    }

    /// Like [`Client::fs`], but returns the command's stdout.
    pub fn read(
        &self,
        arguments: &[&OsStr],
        doing: &str,
        resources: &Resources,
    ) -> Result<Vec<u8>> {
        let printed = Mutex::new(Vec::new());
        let keep = |lines: &[u8]| {
            printed.lock().extend(lines);
            Ok(())
        };
        self.fs(arguments, doing, &keep, resources).map(|()| printed.into_inner())
    }

    /// Like [`Client::fs`], but discards the command's stdout.
    pub fn fs_quietly(
        &self,
        arguments: &[&OsStr],
        doing: &str,
        resources: &Resources,
    ) -> Result<()> {
        self.fs(arguments, doing, &Discard, resources)
    }
}

/// Turns a failed command's error into "cannot `doing`: cause". Other errors are unchanged.
pub fn explained(error: Error, doing: &str) -> Error {
    match error {
        Error::TaskFailed(cause) => Error::new(format_args!("cannot {doing}: {cause}")),
        other => other,
    }
}

/// Escapes the glob characters in `path`, for an argument that Hadoop treats as a glob. Commas,
/// which Hadoop may treat as list separators, are not escaped.
pub fn literal(path: &OsStr) -> OsString {
    let mut escaped = String::new();
    for character in path.to_string_lossy().chars() {
        match character {
            '*' | '?' | '[' | ']' | '{' | '}' | '\\' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped.into()
}

/// Returns the percent-encoded `file://` URI of a local path.
pub fn file_uri(path: &Path) -> OsString {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    format!(
        "file://{}",
        percent_encoding::percent_encode(normalized(path).as_os_str().as_encoded_bytes(), UNSAFE)
    )
    .into()
}

/// Forwards a Hadoop command's stdout and log, and keeps the last notable messages for errors.
struct Log<'a> {
    output: &'a dyn Sink,
    on_message: &'a mut dyn FnMut(&str),
    last: VecDeque<String>,
}

impl Listener for Log<'_> {
    fn output(&mut self, lines: &[u8]) -> Result<()> {
        self.output.write(lines)
    }

    fn messages(&mut self, lines: &[u8]) -> Result<()> {
        for line in lines.lines() {
            (self.on_message)(&line.to_str_lossy());
            // Skip routine messages and indented lines, which are stack frames and counters.
            let is_routine = [" INFO ", " DEBUG ", "NativeCodeLoader", "SLF4J"]
                .iter()
                .any(|mark| line.contains_str(mark));
            if line.first().is_some_and(|first| !first.is_ascii_whitespace())
                && (!is_routine || line.contains_str("failed"))
            {
                self.last.push_back(show::visible(&line[..line.len().min(500)]));
                self.last.drain(..self.last.len().saturating_sub(LAST_MESSAGES));
            }
        }
        Ok(())
    }
}

/// Runs a Hadoop command, passing each line of its stderr to `on_message`. If it fails, returns
/// [`Error::TaskFailed`] with its last log messages.
pub fn call(
    command: &[OsString],
    arguments: &[&OsStr],
    output: &dyn Sink,
    on_message: &mut dyn FnMut(&str),
    resources: &Resources,
) -> Result<()> {
    let words = command.iter().cloned().chain(arguments.iter().map(OsString::from)).collect();
    let program = Program {
        name: Program::new(command.into()).name,
        // Progress and counters are parsed from the INFO log. Java takes its character encoding
        // from the locale.
        variables: vec![
            ("HADOOP_ROOT_LOGGER".into(), "INFO,console".into()),
            ("LC_ALL".into(), "C.UTF-8".into()),
        ],
        ..Program::new(words)
    };
    let mut log = Log { output, on_message, last: VecDeque::new() };
    match program.run(&[], |_| Ok(()), &mut log, &resources.share(1.0, 1), None) {
        Err(Error::TaskFailed(cause)) => {
            Err(Error::of_task([cause.into()].into_iter().chain(log.last).join("\n  ")))
        }
        other => other.map(drop),
    }
}
