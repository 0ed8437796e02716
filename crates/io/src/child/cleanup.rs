//! Cleanup after SIGKILL. No signal handler runs then, so a shell that outlives us does the work.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// The shell that runs users' commands and our helpers.
pub const SHELL: &str = "/bin/sh";

/// A background shell that runs a script if this process dies without dropping the value.
pub struct CleanupProcess(Child);

impl CleanupProcess {
    /// Starts the shell. In `script`, `$latest` holds the last line passed to [`Self::tell`].
    pub fn start(script: &OsStr) -> io::Result<CleanupProcess> {
        let waiting = OsStr::new("latest=; while read -r line; do latest=$line; done; ");
        let mut shell = Command::new(SHELL);
        shell.arg("-c").arg([waiting, script].join(OsStr::new(""))).process_group(0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(CleanupProcess)
    }

    /// Sets the script's `$latest` to `latest`, which must be a single line.
    pub fn tell(&self, latest: &str) {
        // If the shell has been killed, only the cleanup after SIGKILL is lost.
        self.0
            .stdin
            .iter()
            .for_each(|mut input| _ = input.write_all(format!("{latest}\n").as_bytes()));
    }
}

impl Drop for CleanupProcess {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
