//! `-R`, `--partition-fields` and `--sort-by`.

use crate::shell::{Shell, piped};

#[test]
fn keys_go_to_the_parts_that_hadoop_would_choose() {
    let shell = Shell::with("a\tx\nhello\tx\né\tx\nmapreduce\tx\n");
    let places = |job: &str| {
        shell.ok(&format!("{job} -R 10 --output-dir out --overwrite in; cd out; grep . part-* | cut -f 1 | xargs; ls | wc -l"))
    };
    for job in ["mr-reduce count", "mr-run --tsv --reduce count", "mr-run --reduce-exec cat"] {
        assert_eq!(
            places(job),
            "part-00001:é part-00003:hello part-00005:mapreduce part-00008:a\n11\n"
        );
        assert_eq!(
            places(&format!("{job} -K 2 --partition-fields 1")),
            "part-00000:mapreduce part-00000:é part-00002:hello part-00007:a\n11\n"
        );
    }
}

#[test]
fn every_part_has_the_header_and_whole_rows() {
    let shell = Shell::with(["k\tv\n".into(), "a\tvalue\nb\tvalue\n".repeat(50_000)].concat());
    shell.ok("mr-reduce -H list -R 3 -S 100K --output-dir out in");
    assert_eq!(
        shell.ok("awk '{ print $1, length($2) }' out/part-* | xargs"),
        "k 4 b 299999 k 4 k 4 a 299999\n"
    );
}

#[test]
fn one_output_is_the_same_for_any_number_of_reducers() {
    let shell =
        Shell::with((0..9000).map(|at| format!("{}\t{}\n", at % 31, at % 101)).collect::<String>());
    let job = "mr-reduce -K 2 --partition-fields 1 --exec 'cut -f 1 | uniq -c; echo >&2' in";
    let (one, _) = shell.both(job);
    assert_eq!(shell.both(&format!("{job} -R 7")), (one, "\n".repeat(7)));
    assert_eq!(
        shell.ok("mr-reduce -K 2 --exec 'wc -l' -R 3 in | awk '{ print int($1 / 1000 + 0.5) }'"),
        "3\n3\n3\n"
    );
}

#[test]
fn values_are_ordered_inside_their_key() {
    let input = "b\t10\tx\na\t9\ty\nb\t9\tz\na\t10\tw\nb\t10\tv\n";
    assert_eq!(
        piped(input, "mr-run --sort-by 2,2n --reduce-exec 'cut -f 3' | xargs"),
        "y w z x v\n"
    );
    assert_eq!(
        piped(input, "mr-run --sort-by -k2,2nr --sort-by 3 --reduce list:3,first:3"),
        "a\tw,y\tw\nb\tv,x,z\tv\n"
    );
    assert_eq!(
        piped(input, "mr-run --tsv -e '$1, $2, $3' --sort-by 2,2n --reduce last:3"),
        "a\tw\nb\tv\n"
    );
}

#[test]
fn a_record_that_is_unusable_when_sorted_is_a_bad_line_of_its_file() {
    let shell = Shell::with("b\t2\t5\nb\t1\tten\na\t1\t7\n");
    for job in [
        "mr-reduce first:2,sum:3",
        "mr-run --tsv --reduce first:2,sum:3",
        "mr-run --tsv --reduce first:2,sum:3 --cache cache",
    ] {
        let job = format!("{job} --sort-by 2,2n in");
        shell.fails(&job, &["in:2:"]);
        let (rows, _) = shell.both(&format!("{job} --bad-file bad --stats-json stats.json"));
        assert_eq!(rows, "a\t1\t7\nb\t2\t5\n");
        assert_eq!(shell.read("bad"), "b\t1\tten\n");
        assert_eq!((shell.counter("Bad lines"), shell.counter("Used lines")), (1, 2));
    }
}

#[test]
fn flags_that_cannot_be_honoured_are_refused() {
    let shell = Shell::with("a\n");
    shell.fails("mr-run -R 2 in", &["need --reduce"]);
    shell.fails("mr-run -R 0 --reduce count in", &["-R 0"]);
    shell.fails("mr-run --partition-fields 2 --reduce count in", &["-K 2"]);
    shell.fails("mr-run -R 2 --output-dir out --top 1 --reduce count in", &["single output"]);
    shell.fails("mr-run --top 1 --reduce-exec cat in", &["not for a reducer program"]);
    assert_eq!(shell.ok("mr-run -R 0 in"), "a\n");
}

#[test]
fn a_row_longer_than_the_memory_stays_in_one_part() {
    let shell = Shell::with((0..60_000).map(|n| format!("{}\t{n}\n", n % 5)).collect::<String>());
    let job = "mr-reduce list -R 3 in --output-dir";
    shell.ok(&format!("{job} large; {job} small -S 64K -j 3; diff -r large small"));
    assert!(shell.ok("mr-sort small") == shell.ok("mr-reduce list in"));
}
