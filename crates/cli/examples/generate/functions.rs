//! The manual's table of functions, from the table that the parser uses.

use std::fs;

use itertools::Itertools;
use mrtools_map::function_help;

/// The page of `docs/` that has the table.
pub const PAGE: &str = "mapping.md";

const HEADING: &str = "| Function | Value |\n|---|---|\n";

/// Returns the page with its table brought up to date.
pub fn page() -> String {
    let page = fs::read_to_string(crate::project().join("docs").join(PAGE)).expect("it exists");
    let (before, rest) = page.split_once(HEADING).expect("it has the table");
    let (_, after) = rest.split_once("\n\n").expect("something follows the table");
    let rows = function_help().map(|(usage, help)| format!("| `{usage}` | {help} |")).join("\n");
    format!("{before}{HEADING}{rows}\n\n{after}")
}

#[test]
fn the_manual_lists_todays_functions() {
    let kept = fs::read_to_string(crate::project().join("docs").join(PAGE)).unwrap();
    assert!(kept == page(), "the table of functions in {PAGE} is out of date; run make man");
}
