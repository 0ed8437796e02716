//! `--every`: shows running results. On a terminal, each replaces the previous one.

use mrtools_io::Sink;
use mrtools_record::Result;
use parking_lot::Mutex;

use crate::StageContext;

const NO_WRAP: &[u8] = b"\x1b[?7l";
const WRAP: &[u8] = b"\x1b[?7h";

/// Writes successive running results to the stage's output.
pub struct Screen<'a, 'r> {
    stage: &'a StageContext<'a, 'r>,
    /// What to write before the next result: an escape sequence that erases the last, or a blank
    /// line.
    divider: String,
}

impl<'a, 'r> Screen<'a, 'r> {
    pub fn new(stage: &'a StageContext<'a, 'r>) -> Screen<'a, 'r> {
        Screen { stage, divider: String::new() }
    }

    /// Erases the last running result, or where that cannot be done, leaves a blank line after it.
    pub fn clear_previous(&mut self) -> Result<()> {
        self.stage.output.write(std::mem::take(&mut self.divider).as_bytes())
    }

    /// Shows the running result that `write` produces.
    pub fn show<T>(&mut self, write: impl FnOnce(&dyn Sink) -> Result<T>) -> Result<()> {
        let Some((_, height)) = self.stage.context.output.terminal_size() else {
            self.clear_previous()?;
            self.divider = "\n".into();
            return write(self.stage.output).map(drop);
        };
        // Clip the result to the screen, since lines that wrap or scroll away cannot be erased.
        let buffer =
            ScreenBuffer { most_lines: height.saturating_sub(1).max(1), kept: Mutex::default() };
        write(&buffer)?;
        let (text, lines) = buffer.kept.into_inner();
        self.stage.output.write(&[self.divider.as_bytes(), NO_WRAP, &text, WRAP].concat())?;
        self.divider = if lines == 0 { String::new() } else { format!("\x1b[{lines}A\r\x1b[J") };
        Ok(())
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
