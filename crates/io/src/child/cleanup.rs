//! No handler runs on SIGKILL. What must happen even then is left to a shell that outlives us.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that runs a script if we end without dropping this.
pub struct CleanupProcess(Child);

impl CleanupProcess {
    /// The script finds in `$latest` what the heir was told last.
    pub fn start(script: &OsStr) -> io::Result<CleanupProcess> {
        let waiting = OsStr::new("latest=; while read -r line; do latest=$line; done; ");
        let mut shell = Command::new(super::SHELL);
        shell.arg("-c").arg([waiting, script].join(OsStr::new(""))).process_group(0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(CleanupProcess)
    }

    /// Replaces what it was told before by one line.
    pub fn tell(&self, latest: &str) {
        // If someone has killed it, only the guard against SIGKILL is lost.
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
