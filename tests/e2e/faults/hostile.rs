//! Input made to take time or memory without end. The shell's limits turn that into a failure.

use itertools::Itertools;

use super::{all_jobs, size};
use crate::shell::Shell;

const QUICKLY: &str = "ulimit -t 30; ulimit -v 2000000;";

#[test]
fn an_endless_line() {
    let shell = Shell::new();
    shell.ok("truncate -s 20G in");
    for job in all_jobs().chain(["mr-split --ranges 1M in -o out"]) {
        shell.fails_whole(job, &format!("{QUICKLY} @"), "longer than the limit");
    }
    for flags in ["--csv", "--json -e '$a'", "-H", "--exec cat", "--exec cat --maps 2"] {
        let pipe = format!("{QUICKLY} ulimit -f 1000000; mr-map {flags} < /dev/zero");
        shell.fails(&pipe, &["longer than the limit"]);
    }
    for flags in ["--cache cache -H", "-H", "--csv"] {
        let pipe =
            format!("ulimit -t 5; ulimit -v 600000; yes | tr -d '\\n' | mr-run -j 2 {flags}");
        shell.fails(&pipe, &["standard input:1: the line is longer than the limit"]);
    }
    for flags in ["--csv", "--csv --no-header"] {
        shell.fails(&format!("{QUICKLY} (echo '\"'; yes) | mr-map {flags}"), &["not closed"]);
    }
    shell.fails("seq 1000000 | mr-split --skip 999999 --max-line 1K", &["before the records"]);
}

#[test]
fn a_regex_that_backtracking_would_never_finish() {
    let short = ("a".repeat(40) + "!\n").repeat(size(2000, 200_000));
    let shell = Shell::with(short + &"a".repeat(1_000_000) + "!\naab\n");
    for (regex, found) in [("^(a+)+b$", "aa"), ("(a|aa)*b", "a"), ("(.*a){1,20}b", "aa")] {
        assert_eq!(shell.ok(&format!("{QUICKLY} mr-map -r '{regex}' in")), format!("{found}\t1\n"));
    }
    shell.fails(&format!("{QUICKLY} mr-map -r '((a{{1000}}){{1000}}){{1000}}' in"), &["-r: "]);
    shell.fails(&format!("mr-map -r '{}' in", "(".repeat(5000) + &")".repeat(5000)), &["nested"]);
}

#[test]
fn deep_nesting() {
    let shell = Shell::with(format!("{{\"a\":{}{}}}\n", "[".repeat(1 << 20), "]".repeat(1 << 20)));
    for field in ["$a", "$a[0][0]", "$b"] {
        shell.fails(&format!("{QUICKLY} mr-map --json -e '{field}' in"), &["nested more than 128"]);
    }
    for opening in ["(", "-", "!", "lower(", "1 ? 1 : "] {
        shell.fails(
            &format!("mr-map -e '{}1' in", opening.repeat(10_000)),
            &["nested more than 128"],
        );
    }
    let path = format!("mr-map --json -e '$a{}' in", ".a".repeat(60_000));
    shell.fails(&path, &["nested more than 128"]);
}

#[test]
fn a_huge_exponent() {
    for number in ["1e999999999", "1e-99999999999999999999999", &"9".repeat(1_000_000)] {
        let shell = Shell::with(format!("k\t{number}\nk\t1\n"));
        for job in ["mr-reduce sum", "mr-combine stdev", "mr-map -e '$2 + 1'", "mr-map -w '$2 > 1'"]
        {
            shell.fails(&format!("{QUICKLY} {job} in"), &["in:1:", "past the limit of 400"]);
        }
        for job in
            ["mr-sort -k 2g", "mr-sort -k 2n", "mr-reduce first --top 1", "mr-map -w '$2 > $1'"]
        {
            shell.ok(&format!("{QUICKLY} {job} in"));
        }
        shell.write("in", format!("k\t\x1fmr1 1 sum:2 {number} ;\n"));
        shell.fails(&format!("{QUICKLY} mr-reduce sum in"), &["no whole partial result"]);
    }
}

#[test]
fn keys_chosen_to_collide() {
    let count = size(1 << 17, 1 << 22);
    let spell =
        |key: usize, letters: [&str; 2]| (0..22).map(|bit| letters[key >> bit & 1]).join("");
    let families: [&dyn Fn(usize) -> String; 3] = [
        // Hadoop's hash is the same for all of these.
        &|key| spell(key, ["Aa", "BB"]),
        // A hash or a sort that looks only at the ends cannot tell these apart.
        &|key| format!("{0}{key:07}{0}", "x".repeat(70)),
        &|key| "k".to_owned() + &spell(key, ["\0", "\u{1}"]),
    ];
    for family in families {
        let shell = Shell::with((0..count).map(|key| family(key) + "\n").join(""));
        for job in [
            "mr-reduce count -R 4 in --output-dir out && mr-reduce -K 0 count out",
            "mr-sort -u in | mr-reduce -K 0 count",
            "mr-reduce -K 0 distinct in",
        ] {
            assert_eq!(shell.ok(&format!("{QUICKLY} {job}")), format!("{count}\n"), "{job}");
        }
    }
}
