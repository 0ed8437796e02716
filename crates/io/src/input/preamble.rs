//! What stands before an input's records.

use mrtools_record::Header;

/// The skipped lines and the header of an input.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    /// The offset at which it ends.
    pub end: u64,
    /// The header, if there is one.
    pub header: Option<Header>,
    /// The CSV separator, if it was detected from the input.
    pub csv_separator: Option<u8>,
    /// Whether Excel's `sep=` line is part of it.
    pub has_separator_line: bool,
    /// Whether the first line that is neither skipped nor blank holds a tab, if the plan asks.
    pub starts_with_tab: bool,
}
