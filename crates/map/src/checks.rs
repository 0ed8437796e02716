//! Checks that need the results of all mappers, such as whether a field name is misspelt. Mappers
//! report their findings in hidden counters.

use mrtools_record::counters::{CHECKS, Counters};
use mrtools_record::{Result, fail, show};

/// Counts the lines in which the source found no record.
const WITHOUT_RECORD: &str = "Lines without a record";
/// Prefix of the counter of how many mappers saw a field. The field's name follows.
const SEEN: &str = "Seen $";
/// Prefix of the counter for a likely typo. The field's name, a tab and the similar name found in
/// the input follow.
const SIMILAR: &str = "Like $";

pub(crate) fn note_lines_without_record(count: u64, counters: &mut Counters) {
    counters.add_if_any(CHECKS, WITHOUT_RECORD, count);
}

/// Records whether a mapper saw the field `name`, and any similar name that it saw instead.
pub(crate) fn note_name(
    name: &str,
    is_seen: bool,
    similar: Option<String>,
    counters: &mut Counters,
) {
    counters.add(CHECKS, &format!("{SEEN}{name}"), is_seen.into());
    similar
        .iter()
        .for_each(|similar| counters.add(CHECKS, &format!("{SIMILAR}{name}\t{similar}"), 1));
}

/// Returns how many of the filtered lines had no row even before `-w` was applied.
pub fn lines_without_record(counters: &Counters) -> u64 {
    counters.get(CHECKS, WITHOUT_RECORD)
}

/// Returns the field names that the expressions use but no input line contained.
pub fn unseen_names(counters: &Counters) -> impl Iterator<Item = &str> {
    let unseen = counters.iter().filter(|&(group, _, count)| group == CHECKS && count == 0);
    unseen.filter_map(|(_, name, _)| name.strip_prefix(SEEN))
}

/// Fails on a likely typo: a field name that no line contained, while some line had a similar one.
pub fn check_names(counters: &Counters) -> Result<()> {
    for name in unseen_names(counters) {
        let prefix = format!("{SIMILAR}{name}\t");
        let checks = counters.iter().filter(|&(group, ..)| group == CHECKS);
        if let Some(similar) =
            checks.filter_map(|(_, counter, _)| counter.strip_prefix(&prefix)).min()
        {
            let [name, similar] = [name, similar].map(|name| show::excerpt(name.as_bytes()));
            fail!("no line has a field called {name}, but the input has {similar}; is that meant?");
        }
    }
    Ok(())
}
