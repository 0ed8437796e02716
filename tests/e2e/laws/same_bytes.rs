//! The result does not depend on threads, blocks, memory, locale, order, or combiner passes.

use std::cell::Cell;

use bstr::ByteSlice;
use itertools::Itertools;

use super::cases::for_each_seed;
use super::model::{self, MAPS, text};

const ELSEWHERE: &str = "export LC_ALL=tr_TR.UTF-8 TZ=Asia/Kathmandu;";

#[test]
fn sort() {
    let spilled = Cell::new(0);
    let merged_twice = Cell::new(0);
    for_each_seed(150, |case| {
        let key_fields = case.rng.usize(..4);
        let lines = case.lines(2, 10);
        case.shell.write("in", text(&lines));
        let sort = format!(
            "{ELSEWHERE} mr-sort -K {key_fields} {} --stats-json stats.json in",
            case.settings()
        );
        assert_eq!(case.shell.ok(&sort), text(&model::sort(&lines, key_fields)), "{sort}");
        let passes = case.shell.counter("Spilled Records") / lines.len() as u64;
        spilled.set(spilled.get() + u64::from(passes > 0));
        merged_twice.set(merged_twice.get() + u64::from(passes > 1));
    });
    assert!(spilled.get() > 20 && merged_twice.get() > 10, "{spilled:?} {merged_twice:?}");
}

#[test]
fn reduce_in_any_order() {
    let spilled = Cell::new(0);
    for_each_seed(200, |case| {
        let key_fields = case.rng.usize(..4);
        let mut lines = case.lines(key_fields, 0);
        let reduce = case.reduce(key_fields, 2);
        let expected = text(&reduce.rows(&lines));
        if !reduce.depends_on_order() {
            case.rng.shuffle(&mut lines);
        }
        case.shell.write("in", text(&lines));
        let command = format!(
            "{ELSEWHERE} mr-reduce {} {} --stats-json stats.json in",
            reduce.flags(),
            case.settings()
        );
        assert_eq!(case.shell.ok(&command), expected, "{command}");
        spilled.set(spilled.get() + u64::from(case.shell.counter("Spilled Records") > 0));
    });
    assert!(spilled.get() > 10, "{spilled:?}");
}

#[test]
fn reduce_sorted_and_top() {
    for_each_seed(120, |case| {
        let key_fields = case.rng.usize(..3);
        let lines = case.lines(key_fields, 0);
        let reduce = case.reduce(key_fields, 2);
        case.shell.write("in", text(&model::sort(&lines, key_fields)));
        let sorted = format!("mr-reduce {} {} --sorted in", reduce.flags(), case.settings());
        assert_eq!(case.shell.ok(&sorted), text(&reduce.rows(&lines)), "{sorted}");
        if ["list", "set"].contains(&reduce.ops[0].0) {
            return;
        }
        let count = case.pick(&[1, 5, 70, 100_000]);
        let mode = case.pick(&["", "--sorted"]);
        let top =
            format!("mr-reduce {} {} --top {count} {mode} in", reduce.flags(), case.settings());
        assert_eq!(case.shell.ok(&top), text(&reduce.top(&lines, count)), "{top}");
    });
}

#[test]
fn any_number_of_combiner_passes() {
    for_each_seed(150, |case| {
        let key_fields = case.rng.usize(..3);
        let mut lines = case.lines(key_fields, 0);
        let reduce = case.reduce(key_fields, 2);
        let flags = reduce.flags();
        // Partial results mix freely with raw records, before them or after.
        let raw = case.lines(key_fields, 0);
        case.shell.write("raw", text(&raw));
        case.shell.write("in", text(&lines));
        let inputs = case.pick(&["- raw", "raw -"]);
        lines = if inputs == "- raw" { [lines, raw] } else { [raw, lines] }.concat();
        let passes = (0..case.rng.usize(1..4))
            .map(|_| format!("mr-combine {flags} {}", case.settings()))
            .join(" | ");
        let settings = case.settings();
        let end = match case.rng.bool() {
            true => format!("mr-reduce {flags} {settings} {inputs}"),
            false => format!(
                "mr-sort -K {key_fields} {} {inputs} | mr-reduce {flags} {settings} --sorted",
                case.settings()
            ),
        };
        let pipe = format!("cat in | {passes} | {end}");
        assert_eq!(case.shell.ok(&pipe), text(&reduce.rows(&lines)), "{pipe}");
    });
}

#[test]
fn fused_or_piped() {
    for_each_seed(120, |case| {
        let map = &MAPS[case.rng.usize(..MAPS.len())];
        let lines = case.lines(1, 5);
        let reduce = case.reduce(1, 1);
        case.shell.write("in", text(&lines));
        let records = map.records(&lines);
        let map = format!("{} --bad skip", map.flags);
        let mut flags = reduce.clone();
        // `mr-run` refuses a field of `-e` that no op reads.
        flags.ops.push(("max", 2));
        let expected = text(&flags.rows(&records));
        let flags = flags.flags();
        let [a, b, c, d, e] = std::array::from_fn(|_| case.settings());
        assert_eq!(case.shell.both(&format!("mr-map {map} {a} in")).0, text(&records), "{map} {a}");
        for job in [
            format!("mr-run {map} --reduce {flags} {a} in"),
            format!("mr-map {map} --combine {flags} {b} in | mr-reduce {flags} {c}"),
            format!(
                "mr-split {a} in | mr-map {map} {b} | mr-combine {flags} {c} | mr-sort {d} | mr-reduce {flags} {e}"
            ),
        ] {
            assert_eq!(case.shell.both(&job).0, expected, "{job}");
        }
    });
}

#[test]
fn with_running_results_on_the_way() {
    let frames = Cell::new(0);
    for_each_seed(60, |case| {
        let key_fields = case.rng.usize(1..3);
        let lines = case.lines(key_fields, 0);
        let reduce = case.reduce(key_fields, 2);
        case.shell.write("in", text(&lines));
        let command = format!("mr-reduce {} {} --every 100us in", reduce.flags(), case.settings());
        let printed = case.shell.ok(&command);
        assert_eq!(
            printed.rsplit_str("\n\n").next().unwrap().as_bstr(),
            text(&reduce.rows(&lines)),
            "{command}"
        );
        frames.set(frames.get() + printed.find_iter("\n\n").count());
    });
    assert!(frames.get() > 60, "{frames:?}");
}
