//! Applies the policy for bad input lines: fail, or skip and count them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrtools_record::{Result, Span, Text, show};

use super::plan::BadLines;
use super::position::BlockPosition;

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
