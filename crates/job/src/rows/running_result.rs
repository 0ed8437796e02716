//! `--every`: shows running results. On a terminal, each replaces the previous one.

use std::time::{Duration, Instant};

use mrtools_io::{Output, Sink};
use mrtools_record::Result;
use parking_lot::Mutex;

use crate::stage::StageContext;

const NO_WRAP: &[u8] = b"\x1b[?7l";
const WRAP: &[u8] = b"\x1b[?7h";

/// Writes a running result to the stage's output at an interval.
pub struct RunningResult<'a> {
    interval: Duration,
    output: &'a dyn Sink,
    /// The job's output, which may be a terminal.
    device: &'a Output,
    shown: Mutex<ShownResult>,
}

/// The last running result.
struct ShownResult {
    /// When the next one is due.
    expires: Instant,
    /// The number of records that it covers.
    records: u64,
    /// What to write before the next one: an escape sequence that erases it, or a blank line.
    divider: String,
}

impl<'a> RunningResult<'a> {
    pub fn new(interval: Duration, context: &StageContext<'a, '_>) -> RunningResult<'a> {
        let shown =
            ShownResult { expires: Instant::now() + interval, records: 0, divider: String::new() };
        RunningResult {
            interval,
            output: context.output,
            device: context.job.output,
            shown: Mutex::new(shown),
        }
    }

    /// Whether it is time for [`RunningResult::update`].
    pub fn is_due(&self) -> bool {
        Instant::now() >= self.shown.lock().expires
    }

    /// Shows the result that `write` produces, unless the number of `records` has not changed.
    pub fn update(&self, records: u64, write: impl FnOnce(&dyn Sink) -> Result<()>) -> Result<()> {
        let shown = &mut *self.shown.lock();
        if shown.records != records {
            shown.records = records;
            shown.divider = self.show(&shown.divider, write)?;
        }
        shown.expires = Instant::now() + self.interval;
        Ok(())
    }

    /// Erases the last running result, or where that cannot be done, leaves a blank line after it.
    pub fn clear(&self) -> Result<()> {
        self.output.write(self.shown.lock().divider.as_bytes())
    }

    /// Writes `divider` and a result. Returns the divider that must follow that result.
    fn show(&self, divider: &str, write: impl FnOnce(&dyn Sink) -> Result<()>) -> Result<String> {
        let Some((_, height)) = self.device.terminal_size() else {
            self.output.write(divider.as_bytes())?;
            write(self.output)?;
            return Ok("\n".into());
        };
        // Clip the result to the screen, since lines that wrap or scroll away cannot be erased.
        let buffer =
            ScreenBuffer { most_lines: height.saturating_sub(1).max(1), kept: Mutex::default() };
        write(&buffer)?;
        let (text, lines) = buffer.kept.into_inner();
        self.output.write(&[divider.as_bytes(), NO_WRAP, &text, WRAP].concat())?;
        Ok(if lines == 0 { String::new() } else { format!("\x1b[{lines}A\r\x1b[J") })
    }
}

/// A sink that keeps only the first `most_lines` lines.
struct ScreenBuffer {
    most_lines: usize,
    /// The text kept, and its number of complete lines.
    kept: Mutex<(Vec<u8>, usize)>,
}

impl Sink for ScreenBuffer {
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let (text, lines) = &mut *self.kept.lock();
        for line in bytes.split_inclusive(|&byte| byte == b'\n').take(self.most_lines - *lines) {
            text.extend(line);
            *lines += usize::from(line.ends_with(b"\n"));
        }
        Ok(())
    }
}
