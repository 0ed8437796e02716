//! The policy for bad input lines: fail, or skip and count them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Result, Span, Text, show};

use super::position::BlockPosition;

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

/// Counts bad lines across threads and enforces the [`BadLines`] policy.
pub struct BadLineLog {
    policy: BadLines,
    count: AtomicU64,
}

impl BadLineLog {
    pub fn new(policy: BadLines) -> BadLineLog {
        BadLineLog { policy, count: AtomicU64::new(0) }
    }

    /// Counts a bad line, or returns an error for it if the policy does not allow skipping it.
    pub fn admit(
        &self,
        position: &BlockPosition<'_>,
        text: &Text,
        line: Span,
        reason: &str,
    ) -> Result<()> {
        let remedy = match self.policy {
            BadLines::Fail => {
                "Mend the line, or skip such lines with --bad skip or --bad-file FILE.".into()
            }
            BadLines::Skip(most) if self.count.fetch_add(1, Relaxed) >= most => {
                format!("That makes more bad lines than --max-bad {most} allows.")
            }
            BadLines::Skip(_) => return Ok(()),
        };
        let excerpt = show::excerpt(&text[line]);
        Err(position.error(
            text,
            line.start as usize,
            format_args!("{reason}, in the line {excerpt}\n{remedy}"),
        ))
    }
}
