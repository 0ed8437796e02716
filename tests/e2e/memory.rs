//! Peak memory stays within 1.25 times the budget plus 16 MB, on inputs several times that size.

use std::fmt::Write;

use crate::shell::Shell;

const BUDGET: u64 = 8 << 20;

fn input(line: impl Fn(u64) -> String) -> Shell {
    let mut text = String::new();
    for index in 0..2_000_000_u64 {
        // A permutation of the indexes, so that results are known and the order is not kind.
        _ = writeln!(text, "{}", line(index * 1_234_567 % 2_000_000));
    }
    Shell::with(text)
}

#[track_caller]
fn within_budget(shell: &Shell, command: &str, then: &str) -> bstr::BString {
    let printed = shell.ok(&format!("{command} -S {BUDGET} --stats-json stats.json in | {then}"));
    let stats: serde_json::Value = serde_json::from_slice(&shell.read("stats.json")).unwrap();
    let peak = stats["peak_memory_bytes"].as_u64().unwrap();
    assert!((1 << 20..=BUDGET * 5 / 4 + 16_000_000).contains(&peak), "{command} took {peak}");
    printed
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
fn with_one_giant_group() {
    let shell = input(|number| format!("k\t{number}.5"));
    for command in ["mr-reduce median,p25", "mr-reduce median,p25 --sorted"] {
        assert_eq!(within_budget(&shell, command, "cat"), "k\t1000000\t500000.25\n");
    }
    assert_eq!(within_budget(&shell, "mr-combine median", "mr-reduce median"), "k\t1000000\n");
    assert_eq!(within_budget(&shell, "mr-sort", "cksum"), shell.ok("cksum < in"));
}

#[test]
fn with_one_key_for_every_op_on_texts() {
    let shell = input(|number| format!("k\tvalue-{number:07}"));
    assert_eq!(
        within_budget(&shell, "mr-reduce distinct,mode,first", "cat"),
        "k\t2000000\tvalue-0000000\tvalue-0000000\n"
    );
    let joined = |order: &str| {
        shell.ok(&format!("{{ printf 'k\\t'; cut -f 2 in | {order} | paste -s -d , -; }} | cksum"))
    };
    assert_eq!(within_budget(&shell, "mr-reduce list", "cksum"), joined("cat"));
    assert_eq!(within_budget(&shell, "mr-reduce set --sorted", "cksum"), joined("mr-sort"));
    assert_eq!(
        within_budget(&shell, "mr-combine list,distinct", "mr-reduce list | cksum"),
        joined("cat")
    );
}

#[test]
fn with_one_key_on_both_sides_of_a_join() {
    let shell = input(|number| format!("k\tvalue-{number:07}"));
    shell.write("two", "k\ta\nk\tb\n");
    assert_eq!(
        within_budget(&shell, "mr-join two", "sed -n '2000001p; $='"),
        "k\tb\tvalue-0000000\n4000000\n"
    );
    assert_eq!(within_budget(&shell, "mr-join --semi in", "cksum"), shell.ok("cksum < in"));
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
