//! What only all mappers together can tell. They pass it on in counters that are never shown.

use mrtools_record::counters::{CHECKS, Counters};
use mrtools_record::{Result, fail, show};

/// Counts the lines in which the source found no record.
const WITHOUT_RECORD: &str = "Lines without a record";
/// Starts the name of the counter of the mappers that have seen a name.
const SEEN: &str = "Seen $";
/// Starts that of a counter for a name and, after a tab, a similar one that the input has.
const SIMILAR: &str = "Like $";

pub(crate) fn note_lines_without_record(count: u64, counters: &mut Counters) {
    counters.add_if_any(CHECKS, WITHOUT_RECORD, count);
}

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

/// How many of the filtered lines gave no record even before `-w`.
pub fn lines_without_record(counters: &Counters) -> u64 {
    counters.get(CHECKS, WITHOUT_RECORD)
}

/// The names that the expressions use and no line has had.
pub fn unseen_names(counters: &Counters) -> impl Iterator<Item = &str> {
    let unseen = counters.iter().filter(|&(group, _, count)| group == CHECKS && count == 0);
    unseen.filter_map(|(_, name, _)| name.strip_prefix(SEEN))
}

/// Fails if no line has had a name, and some line has had nearly that name.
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
