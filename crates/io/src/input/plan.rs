//! The settings and limits for reading.

use mrtools_record::Dialect;
use mrtools_record::scan::Separator;

/// How to treat the input's lines.
#[derive(Clone, Debug)]
pub struct ReadPlan {
    /// What to do with a line that cannot be used.
    pub bad: BadLines,
    /// The longest line allowed, in bytes.
    pub max_line: usize,
    /// How lines divide into columns. That matters for a header, and for where CSV records end.
    pub dialect: Dialect,
    /// How many lines to skip at the start of each input.
    pub skip_lines: usize,
    /// Whether a header follows them.
    pub has_header: bool,
    /// Whether to detect each CSV input's separator, overriding the dialect's.
    pub finds_separator: bool,
    /// Whether to note if each input's first line holds a tab.
    pub notes_first_tab: bool,
    /// Whether a stalled input yields empty blocks, so that a timed pause can take effect.
    pub ticks: bool,
    /// Whether we wrote the lines ourselves, so that BOM and compression detection are skipped.
    pub is_verbatim: bool,
    /// Whether the bytes count towards the run's progress.
    pub is_metered: bool,
}

impl ReadPlan {
    /// Whether an input's first lines must be read before any others can be.
    pub fn has_preamble(&self) -> bool {
        let is_csv = matches!(self.dialect, Dialect::Csv(_));
        self.skip_lines > 0 || self.has_header || self.notes_first_tab || is_csv
    }

    /// Whether a reader can start anywhere in a file and find the next record. That fails for CSV,
    /// where only a reader that starts at the beginning knows whether an LF is inside quotes.
    pub fn is_splittable(&self) -> bool {
        !matches!(self.dialect, Dialect::Csv(_))
    }

    /// Returns the plan for reading an earlier step's output: tab-separated, with no preamble.
    pub fn for_records(&self) -> ReadPlan {
        ReadPlan {
            dialect: Dialect::Separated(Separator::TAB),
            skip_lines: 0,
            has_header: false,
            notes_first_tab: false,
            is_metered: false,
            ..self.clone()
        }
    }

    /// As [`ReadPlan::for_records`], for output written by a built-in step, not a user's program.
    pub fn for_own_records(&self) -> ReadPlan {
        ReadPlan { is_verbatim: true, max_line: MAX_MAX_LINE, ..self.for_records() }
    }
}

/// The upper limit for `max_line`. A block and the fields built from it must fit 32-bit offsets.
pub const MAX_MAX_LINE: usize = 512 << 20;

/// How far past `max_line` an unfinished line is read, since its BOM and CR do not count.
pub const LINE_MARGIN: usize = 4;

pub fn too_long(max_line: usize) -> String {
    format!("the line is longer than the limit of {max_line} bytes; --max-line raises it")
}

/// Whether a stage depends on the order of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Blocks are numbered in the order of the input.
    Kept,
    /// Any order will do, so several streams are read at once.
    Any,
}

/// The policy for bad lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadLines {
    /// The first one is an error.
    Fail,
    /// Up to this many are skipped and counted.
    Skip(u64),
}

impl BadLines {
    /// Any number are skipped, as long as some line is good.
    pub const SKIP_ALL: BadLines = BadLines::Skip(u64::MAX);
}
