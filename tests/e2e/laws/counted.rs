//! Lines read = header + blank + bad + filtered + used, and a bad line contributes to nothing.

use itertools::Itertools;

use super::cases::{Case, for_each_seed};
use super::model::{Fate, Line, MAPS, text};

const KEEP: &str = "--bad-file bad --stats-json stats.json";

fn check_accounts(case: &Case, lines: &[Line], fates: &[Fate], said: &str) {
    let count = |test: fn(&Fate) -> bool| fates.iter().filter(|fate| test(fate)).count() as u64;
    let bad = count(|fate| *fate == Fate::Bad);
    for (name, expected) in [
        ("Lines read", lines.len() as u64),
        ("Header lines", 0),
        ("Blank lines", count(|fate| *fate == Fate::Blank)),
        ("Bad lines", bad),
        (
            "Filtered lines",
            count(|fate| matches!(fate, Fate::Records(records) if records.is_empty())),
        ),
        ("Used lines", count(|fate| matches!(fate, Fate::Records(records) if !records.is_empty()))),
        ("Bytes Read", text(lines).len() as u64),
    ] {
        assert_eq!(case.shell.counter(name), expected, "{name}");
    }
    let bad_lines = lines.iter().zip(fates).filter(|(_, fate)| **fate == Fate::Bad);
    assert_eq!(
        case.shell.read("bad"),
        text(&bad_lines.map(|(line, _)| line.clone()).collect_vec())
    );
    assert!(
        if bad == 0 { said.is_empty() } else { said.contains(&format!("skipped {bad} bad line")) },
        "{said}"
    );
}

#[test]
fn mapping() {
    for_each_seed(120, |case| {
        let map = &MAPS[case.rng.usize(..MAPS.len())];
        let lines = case.lines(1, 8);
        case.shell.write("in", text(&lines));
        let command = case.pick(&["mr-map", "mr-run --reduce count,sum"]);
        let script = format!(
            "{command} {} {KEEP} --counter g,hits '$0 ~ /b/' {} in",
            map.flags,
            case.settings()
        );
        let (printed, said) = case.shell.both(&script);
        let fates = lines.iter().map(|line| (map.apply)(line)).collect_vec();
        check_accounts(case, &lines, &fates, &said);
        let hits = lines
            .iter()
            .zip(&fates)
            .filter(|(line, fate)| **fate != Fate::Bad && line.contains(&b'b'));
        assert_eq!(case.shell.counter("hits"), hits.count() as u64);
        assert_eq!(case.shell.counter("Map output records"), map.records(&lines).len() as u64);
        assert_eq!(case.shell.counter("Bytes Written"), printed.len() as u64);
    });
}

#[test]
fn reducing() {
    for_each_seed(120, |case| {
        let key_fields = case.rng.usize(..3);
        let mut lines = case.lines(key_fields, 8);
        let reduce = case.reduce(key_fields, 2);
        let mode = case.pick(&["", "--sorted"]);
        if !mode.is_empty() {
            lines = super::model::sort(&lines, key_fields);
        }
        case.shell.write("in", text(&lines));
        let script = format!("mr-reduce {} {mode} {KEEP} {} in", reduce.flags(), case.settings());
        let (printed, said) = case.shell.both(&script);
        let fate = |line: &Line| match line {
            _ if line.is_empty() => Fate::Blank,
            _ if reduce.accepts(line) => Fate::Records(vec![line.clone()]),
            _ => Fate::Bad,
        };
        check_accounts(case, &lines, &lines.iter().map(fate).collect_vec(), &said);
        lines.retain(|line| !line.is_empty() && reduce.accepts(line));
        let rows = reduce.rows(&lines);
        assert_eq!(printed, text(&rows), "{script}");
        assert_eq!(case.shell.counter("Reduce input records"), lines.len() as u64);
        assert_eq!(case.shell.counter("Reduce input groups"), rows.len() as u64);
        assert_eq!(case.shell.counter("Reduce output records"), rows.len() as u64);
    });
}
