//! With more keys or texts than a table holds, records take other ways to the same rows.

use std::cell::Cell;
use std::ffi::OsString;

use clap::Parser;
use itertools::Itertools;
use mrtools_cli::Command;

use super::cases::{Case, for_each_seed};
use super::model::{Line, Reduce, text};

/// Blocks so small that tables overflow at once, and budgets with room for hash partitions.
fn settings(case: &mut Case) -> String {
    let threads = case.rng.usize(1..=3);
    let block = case.pick(&[64, 200, 1000]);
    format!("-j {threads} --block-size {block} -S {}", case.pick(&["2M", "40M", "1G"]))
}

/// Lines of a text and two numbers. A few of the texts are too long for a hash partition.
fn lines(case: &mut Case) -> Vec<Line> {
    let variety = case.pick(&[3000, 20_000, 1_000_000]);
    let has_long = case.rng.bool();
    let line = |_| {
        let id = case.rng.usize(..variety);
        let stem = if has_long && id.is_multiple_of(500) { 2030 + id % 30 } else { id % 3 * 9 };
        format!("{}{id}\t{}\t{}", "k".repeat(stem), case.value(1), case.value(1)).into_bytes()
    };
    (0..12_000).map(line).collect()
}

/// Runs `mr-reduce` on the file `in` within this process, since no printed counter shows which way
/// the records took. Returns whether any went through the hash partitions.
fn uses_hash_partitions(case: &Case, flags: &str) -> bool {
    let words = ["mr-reduce"].into_iter().chain(flags.split_whitespace()).map(OsString::from);
    let files = [case.shell.path("in").into(), "-o".into(), case.shell.path("out").into()];
    let report =
        mrtools_cli::ReduceCommand::parse_from(words.chain(files)).run("mr-reduce").unwrap();
    report.unwrap().stats.findings.hash_partitioned_keys > 0
}

#[test]
fn in_a_reduce_a_top_and_a_combiner() {
    let seeds = Cell::new(0);
    let partitioned_reduces = Cell::new(0);
    let partitioned_tops = Cell::new(0);
    for_each_seed(30, |case| {
        let mut lines = lines(case);
        // Keys that come back only as neighbours, or only much later, keep the table small.
        let sorted_len = case.pick(&[1, 1, 4000, 12_000]);
        lines.chunks_mut(sorted_len).for_each(<[Line]>::sort);
        case.shell.write("in", text(&lines));
        let names = ["count", "sum", "min", "max", "mean", "var"];
        let ops = (0..case.rng.usize(1..=3)).map(|_| (case.pick(&names), case.rng.usize(2..=3)));
        let reduce = Reduce { key_fields: 1, ops: ops.collect() };
        let flags = reduce.flags();
        let [a, b, c] = std::array::from_fn(|_| settings(case));
        let rows = text(&reduce.rows(&lines));
        for job in [
            format!("mr-reduce {flags} {a} in"),
            format!("mr-combine {flags} {b} in | mr-reduce {flags} {c}"),
        ] {
            assert!(case.shell.ok(&job) == rows, "{job}");
        }
        let top = format!("mr-reduce {flags} {b} --top 50 in");
        assert_eq!(case.shell.ok(&top), text(&reduce.top(&lines, 50)), "{top}");

        seeds.update(|count| count + 1);
        partitioned_reduces
            .update(|count| count + u32::from(uses_hash_partitions(case, &format!("{flags} {a}"))));
        partitioned_tops.update(|count| {
            count + u32::from(uses_hash_partitions(case, &format!("{flags} {b} --top 50")))
        });
    });
    for partitioned in [partitioned_reduces.get(), partitioned_tops.get()] {
        assert!(5 * partitioned >= seeds.get(), "only {partitioned} cases used hash partitions");
    }
}

#[test]
fn as_the_texts_of_a_few_groups() {
    for_each_seed(20, |case| {
        let groups = case.pick(&[1, 3, 200]);
        let lines = lines(case);
        let in_group =
            |line: &Line| [format!("{}\t", case.rng.usize(..groups)).as_bytes(), line].concat();
        let lines = lines.iter().map(in_group).collect_vec();
        case.shell.write("in", text(&lines));
        let names = ["distinct", "approx-distinct", "mode", "set"];
        let ops = (0..case.rng.usize(1..=2)).map(|_| (case.pick(&names), 2));
        let reduce = Reduce { key_fields: 1, ops: ops.collect() };
        let flags = reduce.flags();
        let [a, b] = std::array::from_fn(|_| settings(case));
        let rows = text(&reduce.rows(&lines));
        for job in [
            format!("mr-reduce {flags} {a} in"),
            format!("mr-combine {flags} {b} in | mr-reduce {flags} {a}"),
        ] {
            assert!(case.shell.ok(&job) == rows, "{job}");
        }
    });
}
