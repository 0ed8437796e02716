//! Users' programs as mappers, combiners and reducers.

use crate::shell::{Shell, piped, wait_until};

const AWK_MAP: &str = r#"'awk "{ for (i = 1; i <= NF; i++) print \$i \"\t1\" }"'"#;
const PYTHON_SUM: &str = "import itertools, sys
for key, lines in itertools.groupby((line.split('\\t') for line in sys.stdin), lambda line: line[0]):
    print(key, sum(int(line[1]) for line in lines), sep='\\t')
";

fn with_text() -> Shell {
    let shell = Shell::with(
        (0..30_000).map(|at| format!("w{} v{}\n", at % 977, at % 13)).collect::<String>(),
    );
    shell.write("sum.py", PYTHON_SUM);
    shell
}

#[test]
fn programs_and_built_in_steps_mix_in_any_way() {
    let shell = with_text();
    let expected = shell.ok("mr-run --words --reduce sum in");
    let sum = "'python3 sum.py'";
    for job in [
        format!(
            "mr-map --exec {AWK_MAP} in | mr-combine --exec {sum} -S 1M | mr-reduce --exec {sum}"
        ),
        format!(
            "mr-map --exec {AWK_MAP} --maps 3 --combine sum in | mr-sort | mr-reduce --sorted --exec {sum}"
        ),
        format!("mr-run --map-exec {AWK_MAP} --reduce sum --split-size 40K in"),
        format!("mr-run --map-exec {AWK_MAP} --reduce-exec {sum} --maps 2 -R 3 in"),
        format!(
            "cat in | mr-run --map-exec {AWK_MAP} --combine-exec {sum} --reduce-exec {sum} --maps 2"
        ),
        format!("mr-run --words --combine-exec {sum} --reduce sum --maps 2 < in"),
        format!("mr-run --words --reduce-exec {sum} -S 100K in"),
        format!("mr-split -n 3 --exec {AWK_MAP} in | mr-reduce sum"),
    ] {
        assert_eq!(shell.ok(&job), expected, "{job}");
    }
}

#[test]
fn a_mapper_runs_once_for_each_input_and_is_told_which() {
    let shell = Shell::with("one\r\n\ntwo");
    shell.write("a $(b) 'c'\n", "three\n");
    shell.write("empty", "");
    let mapper = r#"'echo "$mapreduce_task_partition $mapreduce_task_ismap <$mapreduce_map_input_file> $map_input_length $X"; cat'"#;
    assert_eq!(
        shell.ok(&format!("mr-map --exec {mapper} --env X=a=b in a* empty")),
        "0 true <in> 9 a=b\none\ntwo\n1 true <a $(b) 'c'\n> 6 a=b\nthree\n2 true <empty> 0 a=b\n"
    );
    let ranges = shell.ok(
        "seq 1000 1999 > n; mr-map --maps 2 --exec 'echo $mapreduce_map_input_start $(wc -l)' n",
    );
    assert_eq!(ranges, "0 500\n2500 500\n");
    let ids = shell.ok("mr-run --name 'my job' --reduce-exec 'echo $mapreduce_job_name $mapred_task_is_map $mapreduce_task_attempt_id' in | sed 's/local[0-9]*/ID/'");
    assert_eq!(ids, "my job false attempt_ID_0001_r_000000_0\n");
}

#[test]
fn the_order_of_the_input_is_kept_when_later_tasks_end_first() {
    let shell = with_text();
    let mapper = "'[ $mapreduce_task_partition = 0 ] && sleep 0.2; cat'";
    assert_eq!(
        shell.ok(&format!("mr-map --exec {mapper} --maps 40 -j 3 -S 100K in")),
        shell.read("in")
    );
    assert_eq!(
        shell.ok(&format!("mr-split --lines 999 --exec {mapper} -j 3 -S 100K in")),
        shell.read("in")
    );
}

#[test]
fn tasks_run_at_once_but_no_more_than_asked() {
    let shell = Shell::with("a\nb\nc\nd\n");
    let meeting =
        "'touch $mapreduce_task_partition; until [ -e 0 -a -e 1 ]; do sleep 0.01; done; cat'";
    assert_eq!(
        shell.ok(&format!("mr-map --maps 2 -j 2 --timeout 60 --exec {meeting} in")),
        "a\nb\nc\nd\n"
    );
    shell.ok("mr-map --maps 4 -j 1 --exec 'mkdir alone && sleep 0.02 && rmdir alone' in");
}

#[test]
fn a_reducer_gets_each_keys_records_in_the_order_of_the_input() {
    let input = "b\t2\na\t9\n\nb\na\t1\nb\t1\n";
    assert_eq!(piped(input, "mr-reduce --exec cat"), "a\t9\na\t1\nb\t2\nb\nb\t1\n");
    assert_eq!(piped(input, "mr-reduce -K 2 --exec cat -"), "a\t1\na\t9\nb\nb\t1\nb\t2\n");
    assert_eq!(piped("", "mr-reduce --exec 'wc -l'"), "0\n");
    Shell::with(input).fails(
        "mr-reduce --sorted --exec cat in",
        &["in:2: the key 'a' is out of order after 'b'"],
    );
}

#[test]
fn counters_and_status_are_taken_from_standard_error() {
    let shell = Shell::with("a\nb\n");
    let mapper = "'printf \"reporter:counter:G,up,5\\nreporter:counter:G,down,-3\\nreporter:status:busy\\nreporter:counter:G,x\\nnote\" >&2; cat'";
    let (printed, said) =
        shell.both(&format!("mr-map --exec {mapper} --maps 2 -j 1 --stats-json stats.json in"));
    assert_eq!((printed, said), ("a\nb\n".into(), "reporter:counter:G,x\nnote\n".repeat(2)));
    let stats: serde_json::Value = serde_json::from_slice(&shell.read("stats.json")).unwrap();
    assert_eq!(stats["counters"]["G"], serde_json::json!({"up": 10, "down": -6}));
    shell.fails(
        "mr-map --exec 'seq -f reporter:counter:G,%g,1 2000 >&2' in",
        &["more than the limit of 1000 counters"],
    );
}

#[test]
fn records_are_counted_at_each_step() {
    let shell = Shell::new();
    shell.write("sum.py", PYTHON_SUM);
    shell.ok(&format!("mr-run --map-exec {AWK_MAP} --combine-exec 'python3 sum.py' --reduce-exec 'python3 sum.py' -R 2 --stats-json stats.json \"$PROJECT\"/examples/data/greetings-*"));
    let steps = [
        "Map input records",
        "Map output records",
        "Combine input records",
        "Combine output records",
        "Reduce input records",
        "Reduce input groups",
        "Reduce output records",
        "Launched map tasks",
        "Launched reduce tasks",
        "Lines read",
    ];
    assert_eq!(steps.map(|name| shell.counter(name)), [4, 8, 8, 6, 6, 4, 4, 2, 2, 4]);
}

#[test]
fn a_failure_names_the_task_its_input_and_its_last_words() {
    let shell = with_text();
    shell.write("out", "earlier\n");
    let mapper = "'cat; [ $mapreduce_task_partition = 0 ] || { seq 50 >&2; printf \"\\033[2Jgone\" >&2; exit 3; }'";
    let said = shell.fails(
        &format!("mr-run --map-exec {mapper} --maps 2 --retries 1 --reduce count -o out in"),
        &["mr-run: map task 1 (in, bytes 1", "failed 2 times", "exited with status 3"],
    );
    assert!(said.ends_with("standard error:\n  42\n  43\n  44\n  45\n  46\n  47\n  48\n  49\n  50\n  \\x1b[2Jgone\n"), "{said}");
    shell.fails(
        "mr-run --reduce-exec 'kill -9 $$' -o out in",
        &["reduce task 0 (partition 0) failed", "was killed by SIGKILL"],
    );
    shell.fails(
        "mr-run --combine-exec false --reduce count -o out in",
        &["'false' exited with status 1"],
    );
    shell.fails(
        "mr-map --exec 'mr-split absent | cat' -o out in",
        &["a command in 'mr-split absent | cat' failed"],
    );
    shell.fails(
        "mr-split -n 2 --exec 'exit $mapreduce_task_partition' in | mr-reduce count -o out",
        &["(part 1)", "an earlier stage failed"],
    );
    shell.fails("mr-map --exec '' -o out in", &["the command is empty"]);
    shell.fails("mr-map --exec cat -e 'file()' -o out in", &["file() and offset() cannot"]);
    assert_eq!(shell.read("out"), "earlier\n");
    assert_eq!(shell.files(), ["in", "out", "sum.py"]);
}

#[test]
fn a_program_never_sees_the_end_of_an_input_that_has_failed() {
    let shell = with_text();
    shell.ok("gzip < in | head -c 9000 > cut.gz");
    shell.fails(
        "mr-map --exec 'cat > /dev/null; touch finished' --retries 2 cut.gz",
        &["truncated or corrupt"],
    );
    shell.fails(
        "mr-split --lines 1000000 --exec 'touch finished' cut.gz",
        &["truncated or corrupt"],
    );
    shell.fails("mr-map --exec true cut.gz", &["truncated or corrupt"]);
    assert!(!shell.path("finished").exists());
}

#[test]
fn an_admitted_status_is_no_failure() {
    let shell = Shell::with("a\nb\n");
    shell.fails("mr-map --exec 'grep a' --maps 2 in", &["map task 1", "status 1"]);
    assert_eq!(shell.ok("mr-map --exec 'grep a' --maps 2 --ok-status 1 in"), "a\n");
    shell.fails("mr-run --timeout 5 --reduce count in", &["this job runs none"]);
}

#[test]
fn a_failed_attempt_leaves_no_records_and_no_counts() {
    let shell = with_text();
    let flaky = "'cat; echo reporter:counter:G,runs,1 >&2; case $mapreduce_task_attempt_id in *_[01]) exit 1; esac'";
    let job = format!(
        "mr-run --map-exec {flaky} --combine-exec cat --reduce-exec {flaky} --maps 3 -R 2 -K 0 --retries 2 --stats-json stats.json"
    );
    for job in [format!("{job} -S 200K in"), format!("cat in | {job}")] {
        assert_eq!(shell.ok(&job), shell.read("in"));
        let names = [
            "runs",
            "Lines read",
            "Map output records",
            "Combine input records",
            "Reduce output records",
            "Failed map tasks",
            "Launched reduce tasks",
        ];
        assert_eq!(
            names.map(|name| shell.counter(name)),
            [5, 30_000, 30_000, 30_000, 30_000, 6, 6]
        );
    }
}

#[test]
fn a_header_passes_by_the_program() {
    let shell = Shell::with("name\tn\nb\t1\na\t2\nb\t3\n");
    for input in ["--maps 3 in in", "in - < in"] {
        assert_eq!(
            shell
                .ok(&format!("mr-run -H --map-exec 'grep b' --ok-status 1 --reduce sum:n {input}")),
            "name\tsum:n\nb\t8\n"
        );
    }
    assert_eq!(
        shell.ok("cat in | mr-map -H --exec 'tr a-z A-Z' -w '$n > 1' -e '$name'"),
        "name\tcount\nA\t1\nB\t1\n"
    );
    assert_eq!(shell.ok("mr-reduce -H --exec cat in"), "name\tn\na\t2\nb\t1\nb\t3\n");
    assert_eq!(
        shell.ok("mr-split -H --lines 2 --exec 'cut -f 1 | paste -s -' in"),
        "name\tb\ta\nname\tb\n"
    );
}

#[test]
fn bad_lines_are_kept_from_programs_and_bad_records_from_ops() {
    let shell = Shell::with("a\t1\nb\tx\n");
    shell.ok("mr-combine count in > partials");
    for stage in ["mr-map", "mr-combine", "mr-reduce"] {
        shell.fails(
            &format!("{stage} --exec cat partials"),
            &["partials:1: this is a partial result"],
        );
    }
    shell.fails(
        "mr-run --map-exec cat --reduce sum in",
        &["the mapper's output:2: field 2: 'x' is not a number"],
    );
    let job = "mr-run --map-exec cat --reduce sum --retries 1 in partials";
    assert_eq!(
        shell.both(&format!("{job} --bad-file bad")),
        ("a\t1\n".into(), "mr-run: skipped 3 bad lines\n".into())
    );
    assert_eq!(shell.ok("wc -l < bad"), "3\n");
    shell.fails(&format!("{job} --max-bad 2"), &["--max-bad 2"]);
    shell.fails(
        "mr-run --map-exec 'echo x' --reduce count --fail-empty /dev/null",
        &["--fail-empty"],
    );
}

#[test]
fn output_comes_while_the_input_is_still_open() {
    let shell = Shell::new();
    for stage in
        ["mr-map --exec cat", "mr-reduce --sorted --exec cat", "mr-split --lines 1 --exec cat"]
    {
        let mut running = shell.start(&format!("exec {stage}"));
        running.send("early\n");
        assert_eq!(running.first_line(), "early\n", "{stage}");
    }
    let mut running = shell.start("exec mr-run --map-exec 'head -n 1' --reduce count");
    running.send("only\n");
    wait_until("it has ended", || running.0.try_wait().unwrap().is_some());
    assert_eq!(running.first_line(), "only\t1\n");
    assert_eq!(shell.ok("yes | mr-map --exec 'head -n 1'"), "y\n");
}

#[test]
fn each_part_can_go_through_a_program_into_its_file() {
    let shell = Shell::with("a\t1\nb\t2\na\t3\n");
    shell.ok("mr-split -n 3 --by-key --exec 'cut -f 2' --output-dir parts in");
    assert_eq!(
        shell.ok("head parts/part-* | xargs"),
        "==> parts/part-00000 <== 2 ==> parts/part-00001 <== ==> parts/part-00002 <== 1 3\n"
    );
}

#[test]
fn the_examples_with_python_programs() {
    let shell = Shell::new();
    let index = shell.ok("\"$PROJECT\"/examples/inverted-index.sh");
    let one = "greetings-1.txt";
    let two = "greetings-2.txt";
    assert_eq!(
        index,
        format!("bye\t{one},{two}\nhadoop\t{two}\nhello\t{one},{two}\nworld\t{one}\n")
    );
    let visits = "tac \"$PROJECT\"/examples/logs/access.log | PAUSE_MINUTES=5 \"$PROJECT\"/examples/visits.sh - | grep ^203";
    assert_eq!(
        shell.ok(visits),
        "203.0.113.7\t2027-01-02T05:01:10Z\t3\t229\t/orders\n203.0.113.7\t2027-01-02T05:11:02Z\t1\t0\t/users/42\n"
    );
}
