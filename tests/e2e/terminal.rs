//! What is shown only on a terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::shell::{Running, Shell, wait_until};

/// A script with its input open, and its output and errors on a terminal.
struct OnTerminal {
    running: Running,
    shown: Arc<Mutex<Vec<u8>>>,
    reader: std::thread::JoinHandle<()>,
}

impl OnTerminal {
    fn start(shell: &Shell, script: &str) -> OnTerminal {
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let terminal =
            || File::options().write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap();
        let mut command = shell.command(script);
        let running = Running(
            command
                .env("TERM", "xterm")
                .stdin(Stdio::piped())
                .stdout(terminal())
                .stderr(terminal())
                .spawn()
                .unwrap(),
        );
        let shown = Arc::new(Mutex::new(Vec::new()));
        let mut master = File::from(master);
        let log = Arc::clone(&shown);
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = master.read(&mut buffer) {
                log.lock().unwrap().extend(&buffer[..count]);
            }
        });
        OnTerminal { running, shown, reader }
    }

    fn shown(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap()).into_owned()
    }

    fn wait_for(&self, text: &str) {
        wait_until(text, || self.shown().contains(text));
    }

    /// Ends the input, and returns all that was shown.
    fn finish(mut self) -> String {
        drop(self.running.0.stdin.take());
        assert!(self.running.0.wait().unwrap().success());
        self.reader.join().unwrap();
        String::from_utf8(self.shown.lock().unwrap().clone()).unwrap()
    }
}

#[test]
fn long_work_gets_one_bar_which_is_gone_before_the_result() {
    let shell = Shell::new();
    let mut terminal = OnTerminal::start(&shell, "mr-sort | mr-reduce count");
    terminal.running.send("a\n");
    wait_until("it has been drawn for a while", || terminal.shown().matches("B read").count() > 8);
    let drawn = terminal.shown();
    assert!(drawn.contains("mr-sort") != drawn.contains("mr-reduce"), "{drawn:?}");
    let shown = terminal.finish();
    assert!(shown.ends_with("\r\x1b[2Ka\t1\r\n"), "{shown:?}");
}

#[test]
fn a_bar_over_files_shows_how_far_they_are_read() {
    let shell = Shell::with("a line\n".repeat(1_000_000));
    // Nothing reads the pipe until the input of the script ends.
    let terminal = OnTerminal::start(
        &shell,
        "mkfifo fifo; mr-map -S 1M in > fifo & exec 3< fifo; cat; wc -l <&3",
    );
    terminal.wait_for("% of 6.68 MiB");
    assert!(terminal.finish().contains("1000000"));
}

#[test]
fn short_work_shows_nothing() {
    assert_eq!(OnTerminal::start(&Shell::with("a\n"), "mr-sort in").finish(), "a\r\n");
}

#[test]
fn a_running_result_replaces_the_last_and_fits_the_screen() {
    let shell = Shell::new();
    let mut terminal = OnTerminal::start(&shell, "mr-reduce count --every 20ms");
    terminal.running.send((10..50).map(|key| format!("{key}\n")).collect::<String>());
    terminal.wait_for("32\t1\r\n\x1b[?7h");
    let shown = terminal.finish();
    let (_, last) = shown.rsplit_once("\x1b[23A\r\x1b[J").unwrap();
    assert_eq!(last.lines().count(), 40);
}

#[test]
fn a_job_shows_how_far_map_and_reduce_have_come_and_its_status() {
    let shell = Shell::with("a\nb\n");
    let reducer = "'cat; [ $mapreduce_task_partition = 1 ] || { printf \"reporter:status:at \\033[31mwork\\nnote \\033[31m\\n\" >&2; until [ -e go ]; do sleep 0.01; done; }'";
    let terminal = OnTerminal::start(
        &shell,
        &format!(
            "mr-run --name nightly --map-exec cat --reduce-exec {reducer} -R 2 -j 1 --output-dir out in"
        ),
    );
    terminal.wait_for("map 100% reduce 50%  at \\x1b[31mwork");
    shell.write("go", "");
    let shown = terminal.finish();
    assert!(shown.contains("nightly") && !shown.contains("\x1b[31m"), "{shown:?}");
}
