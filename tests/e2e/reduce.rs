use itertools::Itertools;

use crate::shell::{Shell, piped};

#[track_caller]
fn check(ops: &str, values: &[&str], results: &str) {
    let input = values.iter().map(|value| format!("k\t{value}\n")).join("");
    for script in
        [format!("mr-reduce {ops}"), format!("mr-combine {ops} | mr-reduce {ops} --sorted")]
    {
        assert_eq!(piped(&input, &script), format!("k\t{results}\n"), "{script} of {values:?}");
    }
}

#[test]
fn numbers_are_exact() {
    check("sum", &["9007199254740993", "1"], "9007199254740994");
    check("sum", &["1e20", "1", "-1e20"], "1");
    check("sum", &["0.3", "0.1", "0.2"], "0.6");
    check("sum", &["010", "08"], "18");
    check("min,max", &["+0317", "-0333"], "-333\t317");
    check("sum", &["1e400", "1e-400"], &format!("1{0}.{1}1", "0".repeat(400), "0".repeat(399)));
    check("mean", &["1", "1", "2"], "1.33333333333333");
}

#[test]
fn missing_values_are_skipped_and_never_zero() {
    check("count,mean,min", &["10", "-", "20", ""], "4\t15\t10");
    check("sum,max,mean,median,count", &["-"], "\t\t\t\t1");
    let shell = Shell::with("k\t1\nk\t-\nk\n");
    shell.ok("mr-reduce sum --stats-json stats.json in");
    assert_eq!(shell.counter("Missing values"), 2);
}

#[test]
fn percentiles_interpolate_as_numpy_does() {
    check("p0,p25,median,p90,p99.9,p100", &["10", "1", "4", "2"], "1\t1.75\t3\t8.2\t9.982\t10");
    check("median", &["7"], "7");
}

#[test]
fn keys_are_bytes() {
    let input = b"1.10\n1.1\n\xe9\n\xe8\n\"a\nC:\\temp\n1.1\t\n";
    assert_eq!(
        piped(input, "mr-reduce count"),
        &b"\"a\t1\n1.1\t2\n1.10\t1\nC:\\temp\t1\n\xe8\t1\n\xe9\t1\n"[..]
    );
}

#[test]
fn the_key_can_be_several_fields_or_none() {
    let input = "a\tx\t1\na\ty\t2\na\tx\t3\n";
    assert_eq!(piped(input, "mr-reduce -K 2 sum"), "a\tx\t4\na\ty\t2\n");
    assert_eq!(piped(input, "mr-reduce -K 0 count,sum:3"), "3\t6\n");
    assert_eq!(piped("", "mr-reduce -K 0 count"), "0\n");
    assert_eq!(piped("", "mr-reduce count"), "");
}

#[test]
fn top_is_largest_first_with_ties_by_key() {
    assert_eq!(
        piped("d\t-\nc\t9\nb\t10\na\t9\ne\t-1\n", "mr-reduce sum --top 9"),
        "b\t10\na\t9\nc\t9\ne\t-1\nd\t\n"
    );
}

#[test]
fn a_field_that_no_record_has_points_to_the_separator() {
    let shell = Shell::with("a,1\nb,2\n");
    for command in ["mr-reduce sum", "mr-reduce sum --sorted", "mr-combine mean"] {
        shell.fails(&format!("{command} in"), &["no record has a field 2", "tabs"]);
    }
}

#[test]
fn sorted_fails_at_the_first_key_out_of_order() {
    let shell = Shell::with("a\nb\nb\n\nc\nb\na\n");
    for block_size in 1..14 {
        shell.fails(
            &format!("mr-reduce count --sorted --block-size {block_size} in"),
            &["in:6: the key 'b' is out of order after 'c'"],
        );
    }
}

#[test]
fn sorted_prints_a_row_as_soon_as_its_key_has_passed() {
    let shell = Shell::new();
    let mut running = shell.start("exec mr-reduce count --sorted");
    running.send("a\na\nb\n");
    assert_eq!(running.first_line(), "a\t2\n");
}

#[test]
fn sorted_fails_without_waiting_for_more_input() {
    let shell = Shell::new();
    let mut running = shell.start("exec mr-reduce count --sorted -j 4 --block-size 2 2> said");
    running.send("a\nb\nc\nd\ne\nf\ng\nh\ni\na\n");
    crate::shell::wait_until("it has failed", || running.0.try_wait().unwrap().is_some());
    assert!(shell.read("said").starts_with(b"mr-reduce: standard input:10:"));
}

#[test]
fn keys_that_recur_rarely_are_still_summed() {
    // Enough keys to overflow the table, go past it, and return to it.
    let shell = Shell::with(
        (0..300_000)
            .map(|index| format!("key-with-a-long-name-{:05}\t2\n", index % 60_000))
            .join(""),
    );
    let expected =
        (0..60_000).map(|key| format!("key-with-a-long-name-{key:05}\t5\t10\n")).join("");
    for budget in ["1G", "2M", "300K"] {
        assert!(shell.ok(&format!("mr-reduce count,sum -S {budget} in")) == expected, "{budget}");
    }
}

#[test]
fn wrong_ops_are_explained() {
    let shell = Shell::with("a\t1\n");
    shell.fails("mr-reduce avg in", &["'avg' is not an op", "mean"]);
    shell.fails("mr-reduce p999 in", &["p99.9"]);
    shell.fails("mr-reduce sum:0 in", &["count from 1"]);
    shell.fails("mr-reduce sum --top 0 in", &["--top"]);
}

#[test]
fn spreads_lose_nothing_to_large_values() {
    check("var,stdev", &["1000000001", "1000000002", "1000000003"], "1\t1");
    check(
        "var,stdev",
        &["2", "4", "4", "4", "5", "5", "7", "9"],
        "4.57142857142857\t2.1380899352994",
    );
    check("var,stdev,count", &["5"], "\t\t1");
}

#[test]
fn texts_are_bytes_and_only_an_empty_one_is_skipped() {
    let values = ["b", "", "1.10", "-", "1.1", "b", "a b,%*;é", "-"];
    check("distinct,mode,first,last", &values, "5\t-\tb\t-");
    check("list,set", &values, "b,1.10,-,1.1,b,\"a b,%*;é\",-\t-,1.1,1.10,\"a b,%*;é\",b");
    check("list", &["\"x", "5\" disk", "a,\"b\""], r#""""x",5" disk,"a,""b""""#);
    check("distinct,approx-distinct,mode,first,list,set", &[""], "0\t0\t\t\t\t");
}

#[test]
fn sketches_are_close_small_and_the_same_however_they_are_merged() {
    let counts = [1, 10, 1000, 40_000, 300_000];
    let lines = counts
        .iter()
        .flat_map(|&count| (1..=count).map(move |value| format!("{count:06}\t{value}\n")));
    let shell = Shell::with(lines.collect::<String>());
    let ops = "approx-distinct,approx-p99,approx-median";
    let printed = shell.ok(&format!("mr-reduce {ops} in in"));
    for (row, count) in printed.to_string().lines().zip_eq(counts.map(f64::from)) {
        let exact = [count, count, 1.0 + 0.99 * (count - 1.0), (1.0 + count) / 2.0];
        for ((field, exact), error) in row.split('\t').zip_eq(exact).zip([0.0, 0.025, 0.01, 0.005])
        {
            assert!((field.parse::<f64>().unwrap() / exact - 1.0).abs() <= error, "{row}");
        }
    }
    assert!(shell.ok(&format!("mr-combine {ops} in | tee state")).len() < 100_000);
    assert_eq!(
        shell.ok(&format!(
            "mr-sort -r -k 2 in | mr-combine {ops} -S 100K | mr-reduce {ops} - state"
        )),
        printed
    );
    assert_eq!(shell.ok(&format!("mr-sort in in | mr-reduce {ops} --sorted -T absent")), printed);
}

#[test]
fn decimals_round_numbers_and_leave_texts() {
    assert_eq!(
        piped("k\t0.125\nk\t2\n", "mr-reduce min,max,mean,first --decimals 2"),
        "k\t0.12\t2\t1.06\t0.125\n"
    );
}

#[test]
fn many_texts_of_a_key_are_counted_alike_at_every_size() {
    let sizes = [("a", 3000), ("b", 5), ("c", 200_000), ("d", 4000)];
    let line = |key, size: usize, index: usize| {
        format!("{key}\t{}{}\n", "x".repeat(index % size % 40), index % size)
    };
    let lines = sizes
        .iter()
        .flat_map(|&(key, size)| (0..size + 3).map(move |index| line(key, size, index)));
    let shell = Shell::with(lines.collect::<String>());
    let expected = sizes.iter().map(|(key, size)| format!("{key}\t{size}\t0\n")).join("");
    for flags in ["", "--sorted", "-S 1M"] {
        assert_eq!(shell.ok(&format!("mr-reduce distinct,mode {flags} in")), expected);
        let set = format!("mr-reduce set {flags} in | cut -f 2 | tr , '\\n' | cksum");
        assert_eq!(shell.ok(&set), shell.ok("mr-sort -u in | cut -f 2 | cksum"));
    }
}
