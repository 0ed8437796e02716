//! A job that has used nothing, or a flag that can do nothing, is no success.

use crate::shell::Shell;

/// Ways to run a map stage, whose checks need the counts of all threads or tasks.
const JOBS: [&str; 4] = [
    "mr-map",
    "mr-run --reduce count --block-size 5",
    "mr-run --reduce count --cache cache --split-size 5",
    "mr-run --reduce-exec cat",
];

#[test]
fn fail_empty_asks_whether_the_source_gave_a_record() {
    let shell = Shell::with("a b\nc d\n");
    shell.write("journal", "-- No entries --\n");
    for job in JOBS {
        shell.fails(&format!("{job} -r x --fail-empty in -o out"), &["no record"]);
        shell.fails(&format!("{job} --syslog -e '$app' --fail-empty journal"), &["no record"]);
        assert!(!shell.path("out").exists());
        assert_eq!(shell.ok(&format!("{job} -r c -w '$1 == 1' --fail-empty in")), "");
    }
    assert_eq!(
        shell.ok("mr-run -r x -K 0 --reduce count --fail-empty in > out 2> said; cat out"),
        ""
    );
}

#[test]
fn input_that_is_all_bad_must_be_allowed_by_number() {
    let shell = Shell::with("a b\n\nc d\n");
    for job in JOBS {
        for flags in ["--bad skip", "--bad-file bad"] {
            shell
                .fails(&format!("{job} --json -e '$k' {flags} in"), &["every line", "--max-bad 2"]);
        }
        assert_eq!(shell.both(&format!("{job} --json -e '$k' --max-bad 2 in")).0, "");
    }
    shell.fails("mr-run --map-exec 'sed s/$/\\\\tx/' --reduce sum --bad skip in", &["every line"]);
}

#[test]
fn a_name_that_is_nearly_the_inputs_is_a_mistake() {
    let shell = Shell::new();
    shell.write("json", "{\"a\":1}\n{\"status\":1,\"req\":{\"path\":2},\"Größe\":3,\"p95\":4}\n");
    shell.write("logfmt", "a=1\nstatus=1 req.path=2 Größe=3 p95=4 level\n");
    for source in ["--json json", "--logfmt logfmt"] {
        for (job, (name, meant)) in JOBS.iter().cycle().zip([
            ("stauts", "status"),
            ("Status", "status"),
            ("tsatus", "status"),
            ("req.ptah", "req.path"),
            ("größe", "Größe"),
        ]) {
            let script = format!("{job} {source} -e '${name}'");
            shell.fails(&script, &[&format!("'{name}', but the input has '{meant}'")]);
        }
        for expression in ["$state", "$p59", "$Level", "default($Status, $status)"] {
            let (_, said) = shell.both(&format!("mr-map {source} -e '{expression}'"));
            assert!(said.contains("warning: no line has"), "{expression}");
        }
    }
    shell.write("both", "{\"Id\":1}\n{\"id\":2}\n");
    assert_eq!(shell.ok("mr-map --json -e '$id' both"), "\t1\n2\t1\n");
}

#[test]
fn sort_by_is_refused_where_it_changes_nothing() {
    let shell = Shell::with("k\t2\nk\t1\n");
    for job in [
        "mr-reduce sum,set --sort-by 2",
        "mr-reduce list --sort-by 1,1r",
        "mr-reduce --exec cat -K 2 --sort-by 2,2n",
        "mr-run -e '$1, $2' --reduce first --sort-by 3,3",
    ] {
        shell.fails(&format!("{job} in"), &["--sort-by"]);
    }
    assert_eq!(shell.ok("mr-reduce sum,list --sort-by 1 in"), "k\t3\t1,2\n");
}

#[test]
fn names_writes_a_header_where_there_is_none_to_read() {
    let shell = Shell::with("u=a\nu=a\n");
    for source in ["--words", "-r 'u=(\\w)'"] {
        shell.fails(&format!("mr-map -H {source} in"), &["--names", "--skip 1"]);
    }
    shell.fails("mr-map --names --tsv in", &["--names", "-e"]);
    shell.prints(&[
        ("mr-run --names -r 'u=(?<user>\\w)' --reduce count in", "user\tcount\na\t2\n"),
        ("mr-map --names --words --skip 1 in", "word\tcount\nu=a\t1\n"),
        ("mr-map --names -d = -e '$2, len($0)' in | mr-reduce -H sum", "$2\tsum\na\t6\n"),
        ("mr-reduce --names count in", "key\tcount\nu=a\t2\n"),
    ]);
}
