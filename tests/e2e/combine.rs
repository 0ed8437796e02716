use bstr::ByteSlice;
use itertools::Itertools;

use crate::shell::{Shell, piped};

const RECORDS: &str = "a\tx\t1\t10\na\ty\t2\t20\na\tx\t6\t30\nb\tx\t-\t5\n";

#[test]
fn sums_minima_and_maxima_in_place_stay_plain_records() {
    assert_eq!(
        piped(RECORDS, "mr-combine -K 2 sum,max:4"),
        "a\tx\t7\t30\na\ty\t2\t20\nb\tx\t\t5\n"
    );
    assert_eq!(piped("k\t1\n", "mr-combine sum,max"), "k\t\x1fmr1 1 sum:2,max:2 1 1 ;\n");
}

#[test]
fn counts_survive_any_number_of_passes() {
    assert_eq!(
        piped(RECORDS, "mr-combine count | mr-combine count | mr-reduce count"),
        "a\t3\nb\t1\n"
    );
}

#[test]
fn partial_results_serve_a_subset_of_ops_and_a_shorter_key() {
    let shell = Shell::with(RECORDS);
    shell.ok("mr-combine -K 2 count,sum,mean:4,median,p90:4 -o state in");
    assert_eq!(shell.ok("mr-reduce -K 2 median state"), "a\tx\t3.5\na\ty\t2\nb\tx\t\n");
    assert_eq!(shell.ok("mr-reduce sum,mean,median,p90 state"), "a\t9\t20\t2\t28\nb\t\t5\t\t5\n");
    assert_eq!(shell.ok("mr-reduce -K 0 count,mean:4 state"), "4\t16.25\n");
    assert_eq!(
        shell.ok("mr-combine mean,sum state | mr-reduce sum:3,mean:4"),
        "a\t9\t20\nb\t\t5\n"
    );
}

#[test]
fn what_a_partial_result_cannot_give_is_an_error_even_when_skipping() {
    let shell = Shell::with(RECORDS);
    shell.ok("mr-combine count,mean:3 -o state in");
    let holds = "state:1: the input holds partial results of count,mean:3 under -K 1";
    shell.fails("mr-reduce max --bad skip state", &[holds, "max cannot be had"]);
    shell.fails("mr-reduce mean:4 state", &[holds]);
    shell.fails("mr-reduce -K 2 count state", &[holds, "longer key"]);
    shell.fails("sed s/mr1/mr9/ state | mr-reduce count --bad skip", &["version '9'", "upgrade"]);
}

#[test]
fn a_partial_result_cut_anywhere_is_refused() {
    let whole = piped("k\t125\nk\t250\n", "mr-combine sum,median");
    for len in "k\t\x1f".len()..whole.len() - 1 {
        Shell::with(&whole[..len]).fails("mr-reduce sum in", &["in:1:", "partial result"]);
    }
}

#[test]
fn a_full_budget_prints_sorted_batches_and_never_touches_the_disk() {
    let shell = Shell::with((0..40_000).map(|index| format!("{}\t1\n", index % 5000)).join(""));
    let printed = shell.ok("mr-combine sum -S 64K -T absent in | tee partials");
    let keys = printed.lines().map(|line| line.split_str("\t").next().unwrap()).collect_vec();
    let batches = 1 + keys.iter().tuple_windows().filter(|(a, b)| a >= b).count();
    assert!(keys.len() > 5000 && (2..100).contains(&batches), "{} in {batches}", keys.len());
    assert_eq!(shell.ok("mr-reduce sum partials"), shell.ok("mr-reduce sum in"));
}

#[test]
fn a_large_state_spans_several_records() {
    let shell = Shell::with((0..=200_000).map(|value| format!("k\t{value}\n")).join(""));
    assert!(shell.ok("mr-combine count,p25 in | tee partials").lines().count() > 1);
    assert_eq!(shell.ok("mr-reduce count,p25 partials"), "k\t200001\t50000\n");
}

#[test]
fn a_trace_shows_values_and_results() {
    let shell = Shell::with("a\t1\nb\t5\na\t2\n");
    assert_eq!(
        shell.both("mr-combine sum --trace in").1,
        "combine\ta\t1 2 -> 3\ncombine\tb\t5 -> 5\n"
    );
    let (_, trace) = shell.both("mr-combine count in | mr-reduce count --trace");
    assert_eq!(trace, "reduce\ta\t(mr1 1 count 2 ;) -> 2\nreduce\tb\t(mr1 1 count 1 ;) -> 1\n");
}

const ALL_OPS: &str = "count,sum,min,max,mean,var,stdev,median,p99.9,approx-p90,\
    distinct:3,approx-distinct:3,mode:3,set:3,first:3,last:3,list:3";

/// Users keep these files. `version-N.partial` must never be changed or removed.
#[test]
fn every_stored_version_is_read() {
    let shell = Shell::new();
    shell.ok("cp \"$PROJECT\"/tests/golden/* .");
    assert_eq!(shell.ok(&format!("mr-reduce {ALL_OPS} records.tsv")), shell.read("result.tsv"));
    assert_eq!(
        shell.ok(&format!("mr-reduce {ALL_OPS} version-1.partial")),
        shell.read("result.tsv")
    );
    // A sketch from a stored file must meet a new one register for register.
    let twice = |second| shell.ok(&format!("mr-reduce {ALL_OPS} records.tsv {second}"));
    assert_eq!(twice("version-1.partial"), twice("records.tsv"));
    assert_eq!(
        shell.ok(&format!("mr-combine {ALL_OPS} records.tsv")),
        shell.read("version-1.partial")
    );
}

#[test]
fn three_days_merge_into_the_figures_of_all_their_records() {
    let shell = Shell::new();
    for day in 1..=3 {
        shell.write(
            &format!("raw/{day}"),
            (0..500).map(|n| format!("k{}\t{}\n", n % 3, n * n * day % 701)).join(""),
        );
        shell.ok(&format!(
            "mkdir -p state; mr-combine count,mean,p99,distinct -o state/{day} raw/{day}"
        ));
    }
    assert_eq!(shell.ok("mr-reduce distinct,p99 state"), shell.ok("mr-reduce distinct,p99 raw"));
}

#[test]
fn order_does_not_survive_a_shorter_key() {
    Shell::with(RECORDS).fails("mr-combine -K 2 first in | mr-reduce first", &["lost the order"]);
}

#[test]
fn whatever_takes_records_for_text_refuses_a_partial_result() {
    let shell = Shell::with(RECORDS);
    for command in ["mr-map --tsv", "mr-sort -u", "mr-join in -"] {
        shell.fails(
            &format!("mr-combine count in | {command}"),
            &["standard input:1: this is a partial result"],
        );
    }
}

#[test]
fn an_op_without_a_field_never_mixes_two() {
    let shell = Shell::with("a\t1\t5\n");
    shell.ok("mr-combine count,sum:2 in -o second; mr-combine count,sum:3 in -o third");
    for inputs in ["second third", "third second", "in third", "third in"] {
        shell.fails(&format!("mr-reduce sum {inputs}"), &["sum:3", "name the field that you mean"]);
    }
    assert_eq!(shell.ok("mr-reduce sum:3 third in"), "a\t10\n");
    assert_eq!(shell.ok("mr-combine -K 2 count,sum in | mr-reduce sum - second"), "a\t6\n");
}
