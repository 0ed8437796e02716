//! Peak memory stays within 1.25 times the budget plus 16 MB, on inputs several times that size.

use std::io::{BufWriter, Write};

use super::size;
use crate::shell::Shell;

/// The number of lines, and the budget.
const QUICK: (u64, u64) = (2_000_000, 8 << 20);

fn input_of(count: u64, line: impl Fn(u64) -> String) -> Shell {
    let shell = Shell::new();
    let mut file = BufWriter::new(std::fs::File::create(shell.path("in")).unwrap());
    // A permutation of the indexes, so that results are known and the order is not kind.
    (0..count).for_each(|index| writeln!(file, "{}", line(index * 1_234_567 % count)).unwrap());
    file.flush().unwrap();
    shell
}

fn input(line: impl Fn(u64) -> String) -> Shell {
    input_of(QUICK.0, line)
}

/// Put before a command, it writes the peak memory that the kernel saw, in KiB, to the file `peak`.
const MEASURED: &str = "python3 -S -c 'import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, file=open(\"peak\", \"w\"))
sys.exit(os.waitstatus_to_exitcode(status))'";

/// Checks and returns the peak of a command that has run after [`MEASURED`].
#[track_caller]
fn assert_within(budget: u64, shell: &Shell, command: &str) -> u64 {
    let peak = 1024 * shell.read("peak").to_string().trim().parse::<u64>().unwrap();
    assert!((1 << 20..=budget * 5 / 4 + 16_000_000).contains(&peak), "{command} took {peak}");
    peak
}

#[track_caller]
fn within(budget: u64, shell: &Shell, command: &str, then: &str) -> bstr::BString {
    let printed =
        shell.ok(&format!("{MEASURED} {command} -S {budget} --stats-json stats.json in | {then}"));
    let peak = assert_within(budget, shell, command);
    let stats: serde_json::Value = serde_json::from_slice(&shell.read("stats.json")).unwrap();
    let reported = stats["peak_memory_bytes"].as_u64().unwrap();
    assert!((peak / 2..peak * 5 / 4).contains(&reported), "{command} said {reported}, took {peak}");
    printed
}

#[track_caller]
fn within_budget(shell: &Shell, command: &str, then: &str) -> bstr::BString {
    within(QUICK.1, shell, command, then)
}

/// One key with the values `0.5`, `1.5` and so on, each once. Also returns their count and a budget.
fn giant_group() -> (Shell, u64, u64) {
    let (count, budget) = size(QUICK, (50_000_000, 64 << 20));
    (input_of(count, |number| format!("k\t{number}.5")), count, budget)
}

#[test]
fn with_a_quote_that_is_never_closed() {
    let shell = Shell::with("k,v\n\"stray,1\n".to_owned() + &"x,1\n".repeat(5_000_000));
    let command = "2> said mr-run --csv --reduce sum --bad skip";
    assert_eq!(within_budget(&shell, command, "cat"), "x\t5000000\n");
}

#[test]
fn with_all_keys_distinct() {
    let shell = input(|number| format!("a-key-of-some-length-{number:07}\t{number}"));
    let last = "a-key-of-some-length-1999999\t1999999\n";
    for command in ["mr-sort", "mr-reduce sum", "mr-run --tsv --reduce median"] {
        assert_eq!(within_budget(&shell, command, "tail -n 1"), last);
    }
    assert_eq!(within_budget(&shell, "mr-reduce max --top 1999999", "sed -n 1p"), last);
    assert_eq!(within_budget(&shell, "mr-combine mean", "mr-reduce -K 0 mean"), "999999.5\n");
}

#[test]
fn with_one_key_for_every_op() {
    let (shell, n, budget) = giant_group();
    let last = (n - 1) * 1_234_567 % n;
    for (ops, row) in [
        ("count,sum,min,max,mean", format!("{n}\t{}\t0.5\t{}.5\t{}", n * n / 2, n - 1, n / 2)),
        ("median,p25", format!("{}\t{}.25", n / 2, n / 4)),
        ("distinct,mode,first,last", format!("{n}\t0.5\t0.5\t{last}.5")),
        ("var,stdev,approx-distinct,approx-p99", String::new()),
    ] {
        let unbounded = || shell.ok(&format!("mr-reduce {ops} in"));
        let row = if row.is_empty() { unbounded() } else { format!("k\t{row}\n").into() };
        for flag in ["", "--sorted"] {
            assert_eq!(within(budget, &shell, &format!("mr-reduce {ops} {flag}"), "cat"), row);
        }
        assert_eq!(
            within(budget, &shell, &format!("mr-combine {ops}"), &format!("mr-reduce {ops}")),
            row
        );
    }
}

#[test]
fn with_one_key_for_a_list_or_a_set() {
    let (shell, _, budget) = giant_group();
    let joined = |order: &str| {
        shell.ok(&format!("{{ printf 'k\\t'; cut -f 2 in | {order} | paste -s -d , -; }} | cksum"))
    };
    for (op, row) in [("list", joined("cat")), ("set", joined("mr-sort"))] {
        for flag in ["", "--sorted"] {
            assert_eq!(within(budget, &shell, &format!("mr-reduce {op} {flag}"), "cksum"), row);
        }
        assert_eq!(
            within(
                budget,
                &shell,
                &format!("mr-combine {op},distinct"),
                &format!("mr-reduce {op} | cksum")
            ),
            row
        );
    }
}

#[test]
fn with_one_key_in_a_sort_and_on_both_sides_of_a_join() {
    let (shell, n, budget) = giant_group();
    shell.write("two", "k\ta\nk\tb\n");
    assert_eq!(
        within(budget, &shell, "mr-join two", &format!("sed -n '{}p; $='", n + 1)),
        format!("k\tb\t0.5\n{}\n", 2 * n)
    );
    for command in ["mr-join --semi in", "mr-sort", "mr-sort -m", "mr-reduce --exec cat"] {
        assert_eq!(within(budget, &shell, command, "cksum"), shell.ok("cksum < in"));
    }
}

#[test]
fn with_one_key_for_hadoops_aggregators() {
    let (count, budget) = size(QUICK, (50_000_000, 64 << 20));
    for (kind, row) in
        [("UniqValueCount", String::new()), ("ValueHistogram", "\t2\t2\t2\t2.0\t0.0".into())]
    {
        let shell = input_of(count, |number| format!("{kind}:k\t{}", number / 2));
        let job = format!(
            "mr-streaming -D mrtools.memory.mb={} -input in -mapper cat -reducer aggregate -output out",
            budget >> 20
        );
        shell.both(&format!("{MEASURED} {job}"));
        assert_eq!(shell.read("out/part-00000"), format!("k\t{}{row}\n", count / 2));
        assert_within(budget, &shell, &job);
    }
}

#[test]
fn with_programs() {
    let shell = input(|number| format!("key-{:03}\tvalue-{number:07}", number % 1000));
    let sorted = shell.ok("mr-sort in | cksum");
    for job in [
        "mr-run --map-exec cat --combine-exec cat --reduce-exec cat --maps 5 -R 3 --retries 1",
        "mr-run --reduce-exec cat",
    ] {
        assert_eq!(within_budget(&shell, job, "cksum"), sorted);
    }
    assert_eq!(within_budget(&shell, "mr-combine --exec cat", "mr-sort | cksum"), sorted);
    assert_eq!(within_budget(&shell, "mr-split --bytes 20M --exec cat", "mr-sort | cksum"), sorted);
    assert_eq!(
        within_budget(&shell, "mr-run --cache cache --tsv -K 0 --reduce distinct:2", "cat"),
        "2000000\n"
    );
}
