//! `mr-run --engine hadoop` gives the rows and counts of the local engine.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::shell::{Shell, say_skipped, wait_until};

/// Hadoop's local runner goes through the same classes as a cluster, in a fifth of the time.
const LOCAL_RUNNER: &str = "export HADOOP_CONF_DIR=;";

fn counters(shell: &Shell) -> Value {
    let mut stats: Value = serde_json::from_slice(&shell.read("stats.json")).unwrap();
    let counters = stats["counters"].as_object_mut().unwrap();
    counters.remove("Job Counters");
    let framework = counters["Map-Reduce Framework"].as_object_mut().unwrap();
    framework.remove("Spilled Records");
    stats["counters"].take()
}

/// Puts `inputs` on HDFS, and compares the part files that two reducers leave there.
#[track_caller]
fn on_hdfs(shell: &Shell, name: &str, job: &str, inputs: &str) {
    shell.ok(&format!(
        "mkdir in; cp {inputs} in; mr-run {job} -R 2 --output-dir here --stats-json stats.json in"
    ));
    let expected = counters(shell);
    shell.both(&format!("hadoop fs -put in /{name}"));
    shell.ok(&format!("mr-run --engine hadoop {job} -R 2 --output-dir hdfs:///{name}-results/out --stats-json stats.json hdfs:///{name}"));
    assert_eq!(counters(shell), expected);
    // A busy cluster may start a task twice. The files below show that there were two.
    assert!(shell.counter("Launched reduce tasks") >= 2);
    assert_eq!(
        shell
            .both(&format!(
                "hadoop fs -get /{name}-results there; ls there; diff -r here there/out"
            ))
            .0,
        "out\n"
    );
}

/// Runs a job with local inputs and output on both engines. Returns what it prints.
#[track_caller]
fn same(shell: &Shell, before: &str, job: &str) -> String {
    let run = |engine| {
        (
            shell.both(&format!("{before} mr-run --engine {engine} --stats-json stats.json {job}")),
            counters(shell),
        )
    };
    let here = run("local");
    assert_eq!(run("hadoop"), here, "{job}");
    here.0.0.to_string()
}

const DATA: &str = "\"$PROJECT\"/examples/data";

#[test]
fn word_count() {
    let shell = Shell::new();
    on_hdfs(&shell, "letters", "--words --reduce sum", &format!("{DATA}/letters.txt"));
    assert_eq!(shell.ok("mr-sort there/out"), "a\t4\nb\t3\nc\t4\nd\t4\ng\t1\nh\t1\nr\t1\ns\t2\n");
}

#[test]
fn word_count_with_a_combiner_per_file() {
    let shell = Shell::new();
    on_hdfs(
        &shell,
        "greetings",
        "--words --combine-exec 'mr-combine sum' --reduce sum",
        &format!("{DATA}/greetings-*"),
    );
    assert_eq!(
        (shell.counter("Combine input records"), shell.counter("Combine output records")),
        (8, 6)
    );
}

#[test]
fn game_scores() {
    let job = r#"-r 'play\sgame\sDouDiZhu.*uid=(\d+),score=(-?\d+),money=(-?\d+)' -e '$1, $2' -e '"total", 1' --reduce sum"#;
    on_hdfs(&Shell::new(), "game", job, &format!("{DATA}/game.log"));
}

#[test]
fn highest_temperature() {
    let job = "-w 'cols(88,92) != 9999 && cols(93,93) ~ /[01459]/' -e 'cols(16,19), cols(88,92)' --reduce max";
    let shell = Shell::new();
    let Ok(records) = std::env::var("NCDC_1902") else {
        say_skipped(
            "NOAA's records for 1902, since NCDC_1902 does not name them; a sample stands in",
        );
        return on_hdfs(&shell, "weather", job, &format!("{DATA}/weather.txt"));
    };
    on_hdfs(&shell, "weather", job, &records);
    assert_eq!(shell.ok("cat there/out/part-*"), "1902\t244\n");
    assert_eq!(
        ["Map input records", "Reduce input records", "Bytes Written"]
            .map(|name| shell.counter(name)),
        [6565, 6565, 9]
    );
}

#[test]
fn user_counters() {
    let shell = Shell::new();
    let job = "--words --counter 'Sensitive words,hello' '$0 ~ /hello/' --counter 'Odd é,a, b=%2C' '$0 ~ /bye w/' --reduce sum";
    on_hdfs(&shell, "counted", job, &format!("{DATA}/greetings-*"));
    assert_eq!((shell.counter("hello"), shell.counter("a, b=%2C")), (2, 1));
}

#[test]
fn percentiles_and_distinct_values_over_several_splits() {
    let shell = Shell::new();
    shell.write(
        "numbers",
        (0..60_000)
            .map(|at| format!("k {}\t{}.5\n", at % 37, at * 7919 % 1009))
            .collect::<String>(),
    );
    on_hdfs(
        &shell,
        "numbers",
        "--tsv --reduce p99,distinct,mean,first,last --split-size 250K",
        "numbers",
    );
    assert_eq!(shell.counter("Launched map tasks"), 3);
}

#[test]
fn csv_on_hdfs_in_a_queue_with_a_report() {
    let shell = Shell::new();
    shell.write("in/a b/1.csv", "Who,n\r\n\"it's \"\"x\"\"\n y\",2\r\nz,3\r\n");
    shell.write("in/a b/_notes", "\"");
    shell.ok("printf 'n,who\\n5,z\\n' | gzip > in/a.csv.gz");
    let job = r#"--csv -H -w '$who != "a '\''b'\''  \"c\""' -e '$who, $n' --reduce sum:n -R 2"#;
    let expected = shell.ok(&format!("mr-run {job} in"));
    shell.both("hadoop fs -put in /csv");
    let flags =
        "--engine hadoop --name 'two \"words\"' --queue nightly --priority low --report page.html";
    assert_eq!(shell.ok(&format!("mr-run {flags} {job} hdfs://localhost:9000/csv")), expected);
    assert!(shell.read("page.html").to_string().contains("hdfs://localhost:9000/csv/a b/1.csv"));
    let summary = "grep 'name=two \"words\"' \"$CLUSTER\"/ResourceManager.log; true";
    wait_until("the application is over", || !shell.ok(summary).is_empty());
    assert!(shell.ok(summary).to_string().contains("queue=root.nightly"));
}

#[test]
fn programs_are_shipped_and_get_what_they_would_here() {
    let shell = Shell::new();
    shell.write("lib/helper.py", "SEPARATOR = '|'\n");
    shell.write("my job/map.py", "import os, sys\nsys.path.append('../lib')\nimport helper\nfor line in sys.stdin:\n    print(line.rstrip(), os.environ['TAG'], os.environ['mapreduce_map_input_file'], sep=helper.SEPARATOR)\n    print('reporter:counter:G,lines,1', file=sys.stderr)\n");
    shell.write("reduce.sh", "cat -n; echo \"end of $mapreduce_task_partition\"\n");
    shell.write("my job/one", "b\t2\na\t9\nb\t1\n");
    shell.write("my job/two", "b\t2\na\t10\n");
    let job = "--map-exec 'python3 map.py' --reduce-exec \"sh $PWD/reduce.sh\" --env 'TAG=a \"b\" $c' --ship ../lib --sort-by 2,2n -R 3 one two";
    let job = job.replace("$PWD", "$top");
    shell.ok(&format!(
        "top=$PWD; cd 'my job'; mr-run {job} --output-dir ../here --stats-json ../stats.json"
    ));
    let expected = counters(&shell);
    // The one node is this machine, so the job proves that it has its own copies by outliving these.
    let remove = "{ until hadoop fs -ls -R /user 2> /dev/null | grep -q '/in/000001'; do :; done; rm -r map.py ../lib ../reduce.sh; } &";
    shell.ok(&format!("top=$PWD; cd 'my job'; {remove} mr-run --engine hadoop {job} --output-dir ../there --stats-json ../stats.json; diff -r ../here ../there"));
    assert_eq!(counters(&shell), expected);
    assert!(!shell.path("reduce.sh").exists());
}

#[test]
fn a_tasks_failure_is_told_and_leaves_nothing() {
    let shell = Shell::with("a\t1\nb\t12ms\n");
    shell.both("hadoop fs -put in /bad");
    let job = "mr-run --engine hadoop --tsv --reduce sum -D mapreduce.map.maxattempts=1 --output-dir hdfs:///bad-results/out hdfs:///bad";
    shell.fails(job, &["failed on the cluster", "hdfs:///bad:2: field 2: '12ms' is not a number"]);
    assert_eq!(shell.both("hadoop fs -ls /bad-results").0, "");
    shell.fails("mr-run --engine hadoop --output-dir hdfs:///bad in", &["exists already"]);
    shell.fails(
        "mr-run --engine hadoop hdfs:///absent",
        &["cannot read hdfs:///absent", "No such file"],
    );
}

#[test]
fn progress_is_relayed_and_a_signal_kills_the_job() {
    for (signal, name) in [(Signal::INT, "interrupted"), (Signal::KILL, "killed")] {
        let shell = Shell::with("a\n");
        let job = format!(
            "--name {name} --report page.html --reduce-exec 'sleep 600' --output-dir hdfs:///{name}/out in"
        );
        let mut running =
            shell.start(&format!("exec env --default-signal mr-run --engine hadoop {job}"));
        wait_until("the map is done", || {
            std::fs::read_to_string(shell.path("page.html"))
                .is_ok_and(|page| page.contains(">100%<"))
        });
        kill_process(Pid::from_child(&running.0), signal).unwrap();
        assert!(!running.0.wait().unwrap().success());
        let summary = format!("grep name={name} \"$CLUSTER\"/ResourceManager.log; true");
        wait_until("the application is over", || !shell.ok(&summary).is_empty());
        assert!(shell.ok(&summary).to_string().contains("finalStatus=KILLED"));
        let is_clear = || shell.both(&format!("hadoop fs -ls /{name}")).0.is_empty();
        assert!(signal == Signal::KILL || is_clear());
        wait_until("its directory is gone", is_clear);
    }
}

#[test]
fn order_framing_and_views() {
    let shell = Shell::new();
    shell.write("in/1", b"\xef\xbb\xbfb\t5\tx\r\n\na\tmid\rline\ty\n\xff\t7\tz");
    shell.write("in/2: [odd], name", "b\t1\tw\n".repeat(4));
    shell.write("in/3", crate::shell::compress("xz", b"a\t3\tv\nb\t3\tu\n"));
    for job in [
        "--tsv -e '$1, $3, file()' in",
        "--tsv --reduce list:3,last:3 --sort-by 2,2n -R 2 in",
        "--tsv --reduce sum,mean --bad skip --top 2 --format table --decimals 1 -R 2 in",
        "--tsv -K 0 --reduce count,distinct:1 -R 3 -H in/3",
        "--tsv -K 0 --reduce count -R 2 -w '$1 == \"none\"' - < in/3",
        "--json -e 'bucket($t, \"1d\"), $none' --tz Asia/Tokyo -K 2 --reduce count - <<END\n{\"t\": \"Jan  2 23:00:00\"}\nEND",
    ] {
        assert!(!same(&shell, LOCAL_RUNNER, job).is_empty(), "{job}");
    }
    let on_cluster = |job| format!("{LOCAL_RUNNER} mr-run --engine hadoop {job}");
    shell.fails(&on_cluster("in/1"), &["holds a CR"]);
    shell.fails(&on_cluster("--tsv --reduce sum:4 in/3"), &["no record has a field 4"]);
    shell.fails(&on_cluster("--tsv --reduce sum --max-bad 1 in/1 in/1"), &["--max-bad 1"]);
    shell.fails(
        &on_cluster("--tsv --reduce count file://$PWD/in/3"),
        &["compressed in a way that Hadoop does not know"],
    );
    shell.ok(&on_cluster("-e '$1' --output-dir file://$PWD/mapped in/2*"));
    assert_eq!(shell.ok("mr-reduce sum mapped"), "b\t4\n");
    assert!(!shell.files().iter().any(|file| file.contains("mrtools")));
}
