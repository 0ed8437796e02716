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
