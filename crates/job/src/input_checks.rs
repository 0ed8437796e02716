//! The checks that can be made only once the whole input has been read.

use mrtools_io::BadLines;
use mrtools_record::stats::{Findings, Stats};
use mrtools_record::{Result, fail, show};

/// The user's requirements on the input as a whole.
#[derive(Clone, Copy)]
pub struct InputChecks {
    /// How many lines may be bad.
    pub bad: BadLines,
    /// Whether input without a record is an error.
    pub fail_empty: bool,
}

impl InputChecks {
    /// Fails if the input breaks a requirement, or if the job looks for fields that it lacks.
    pub fn check(self, stats: &Stats) -> Result<()> {
        let bad = stats.bad_lines();
        if let BadLines::Skip(most) = self.bad
            && bad > most
        {
            fail!("the input has {bad} bad lines, which is more than --max-bad {most} allows");
        }
        let good = stats.good_lines();
        let records = good.saturating_sub(stats.findings.lines_without_record);
        if self.fail_empty && records == 0 {
            let cause = if good > 0 { ": none of its lines is a match" } else { "" };
            fail!("the input holds no record{cause} (--fail-empty)");
        }
        if self.bad == BadLines::SKIP_ALL && bad > 0 && good == 0 {
            let count = show::counted(bad, "bad line");
            fail!(
                "every line of the input is bad ({count} in all). \
                 Run without skipping to see why, or allow it with --max-bad {bad}"
            );
        }
        check_names(&stats.findings)?;
        check_op_fields(&stats.findings)
    }
}

/// Fails on a likely typo: a field name that no line had, while some line had a similar one.
fn check_names(findings: &Findings) -> Result<()> {
    for unseen in findings.unseen_names() {
        let Some(similar) = &unseen.similar else { continue };
        let name = show::excerpt(unseen.name.as_bytes());
        let similar = show::excerpt(similar.as_bytes());
        fail!("no line has a field called {name}, but the input has {similar}; is that meant?");
    }
    Ok(())
}

/// Fails if an op reads a field that no record had, as when the fields are not separated by tabs.
fn check_op_fields(findings: &Findings) -> Result<()> {
    match findings.op_fields.iter().find(|field| !field.is_seen) {
        Some(field) => fail!(
            "no record has a field {}. Fields are separated by tabs; if yours are not, \
             pick them out first, as with mr-map -e '$1, $2' or mr-map -d ,",
            field.number
        ),
        None => Ok(()),
    }
}
