//! A scratch directory and a shell that finds our commands.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use bstr::{BString, ByteSlice};
use serde_json::Value;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(300);

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// `text` as one word of a shell command.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// How many seeds a property test tries: `usual`, unless the variable `SEEDS` says otherwise.
pub fn seeds(usual: u64) -> u64 {
    env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Writes past the test runner, which hides what a passing test prints.
pub fn say_skipped(why: &str) {
    std::io::stderr().write_all(format!("skipped {why}\n").as_bytes()).unwrap();
}

pub struct Shell {
    directory: TempDir,
}

impl Shell {
    pub fn new() -> Shell {
        let shell = Shell { directory: TempDir::new().unwrap() };
        fs::create_dir(shell.path("tmp")).unwrap();
        shell
    }

    /// A shell with the file `in`.
    pub fn with(input: impl AsRef<[u8]>) -> Shell {
        let shell = Shell::new();
        shell.write("in", input);
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> BString {
        fs::read(self.path(name)).unwrap().into()
    }

    /// Every path under the directory, hidden ones too, apart from the empty `tmp`.
    pub fn files(&self) -> Vec<String> {
        let found = self.ok("find . -mindepth 1 ! -path ./tmp | cut -c 3- | LC_ALL=C sort");
        found.to_str_lossy().lines().map(str::to_owned).collect()
    }

    pub fn command(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_mr-run")).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&inherited)));
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.directory.path());
        command
            .env("PATH", path.unwrap())
            .env("TMPDIR", self.path("tmp"))
            .env("PROJECT", project());
        command
    }

    pub fn assert(&self, script: &str) -> assert_cmd::assert::Assert {
        let mut command = assert_cmd::Command::from_std(self.command(script));
        command.timeout(PATIENCE).assert().append_context("script", script.to_owned())
    }

    /// The standard output and error of a script that must succeed.
    #[track_caller]
    pub fn both(&self, script: &str) -> (BString, String) {
        let Output { stdout, stderr, .. } = self.assert(script).success().get_output().clone();
        (stdout.into(), String::from_utf8(stderr).unwrap())
    }

    /// The output of a script that must succeed without a word on standard error.
    #[track_caller]
    pub fn ok(&self, script: &str) -> BString {
        self.assert(script).success().stderr("").get_output().stdout.clone().into()
    }

    /// Checks that a script ends with status 2 and says each of `expected`. Returns what it said.
    #[track_caller]
    pub fn fails(&self, script: &str, expected: &[&str]) -> String {
        let stderr = self.assert(script).code(2).get_output().stderr.clone();
        let message = String::from_utf8(stderr).unwrap();
        assert!(!message.contains("internal error"), "{script}\n{message}");
        for part in expected {
            assert!(message.contains(part), "{script}\nexpected {part:?} in: {message}");
        }
        message
    }

    /// Checks that each script prints its text, and nothing on standard error.
    #[track_caller]
    pub fn prints(&self, cases: &[(&str, &str)]) {
        cases.iter().for_each(|(script, text)| assert_eq!(self.ok(script), *text, "{script}"));
    }

    /// A counter from the file `stats.json`, in whichever group has it.
    #[track_caller]
    pub fn counter(&self, name: &str) -> u64 {
        let stats: Value = serde_json::from_slice(&self.read("stats.json")).unwrap();
        let mut groups = stats["counters"].as_object().unwrap().values();
        groups
            .find_map(|group| group[name].as_u64())
            .unwrap_or_else(|| panic!("no {name}: {stats}"))
    }

    /// Starts a script whose input stays open.
    pub fn start(&self, script: &str) -> Running {
        let mut command = self.command(script);
        Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }
}

pub struct Running(pub Child);

impl Running {
    pub fn send(&mut self, text: impl AsRef<[u8]>) {
        self.0.stdin.as_mut().unwrap().write_all(text.as_ref()).unwrap();
    }

    /// The first line of output, which must come while the input is still open.
    pub fn first_line(&mut self) -> String {
        let mut stdout = BufReader::new(self.0.stdout.take().unwrap());
        let reader = thread::spawn(move || {
            let mut line = String::new();
            stdout.read_line(&mut line).map(|_| line).unwrap()
        });
        wait_until("a line is printed", || reader.is_finished());
        reader.join().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The output of `script` with `input` piped into it.
#[track_caller]
pub fn piped(input: impl AsRef<[u8]>, script: &str) -> BString {
    Shell::with(input).ok(&format!("cat in | {script}"))
}

pub const CODECS: [&str; 6] = ["gz", "zst", "bz2", "xz", "lz4", "deflate"];

pub fn compress(codec: &str, bytes: &[u8]) -> Vec<u8> {
    use std::io::Read;
    let mut encoder: Box<dyn Read> = match codec {
        "gz" => Box::new(flate2::read::GzEncoder::new(bytes, Default::default())),
        "zst" => Box::new(zstd::stream::read::Encoder::new(bytes, 1).unwrap()),
        "bz2" => Box::new(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())),
        "deflate" => Box::new(flate2::read::ZlibEncoder::new(bytes, Default::default())),
        "lz4" => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            return encoder.finish().unwrap();
        }
        _ => Box::new(liblzma::read::XzEncoder::new(bytes, 0)),
    };
    let mut compressed = Vec::new();
    encoder.read_to_end(&mut compressed).unwrap();
    compressed
}

/// Whether the process whose number a script has written to `file` is gone, or only a zombie.
pub fn has_ended(shell: &Shell, file: &str) -> bool {
    let status =
        fs::read_to_string(format!("/proc/{}/stat", shell.read(file).to_str_lossy().trim()));
    status.map_or(true, |status| status.contains(") Z "))
}
