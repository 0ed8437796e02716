//! `--engine hadoop`, as far as it can be tested without Hadoop. `tests/hadoop` runs its jobs.

use crate::shell::Shell;

/// Leaves only our commands on the path.
const ALONE: &str = "PATH=$(dirname \"$(command -v mr-run)\"); unset HADOOP_HOME;";

#[test]
fn a_job_whose_rows_would_differ_is_refused_with_the_reason() {
    let shell = Shell::with("a\n");
    for (job, reason) in [
        ("-e 'offset()'", "every byte"),
        ("--cache cache", "--cache"),
        ("--bad-file bad", "--bad-file"),
        ("--trace", "terminal"),
        ("-o hdfs:///file", "--output-dir"),
        ("--output-dir hdfs:///out --overwrite", "swap"),
        (&format!("--counter g,{} 1", "n".repeat(65)), "64 characters"),
    ] {
        shell.fails(
            &format!("mr-run --engine hadoop {job} in"),
            &["--engine hadoop cannot run", reason],
        );
    }
    shell.fails("mr-run hdfs:///logs", &["needs --engine hadoop"]);
    shell.fails("mr-run --output-dir hdfs:///out in", &["needs --engine hadoop"]);
    shell.fails(&format!("{ALONE} mr-run --engine hadoop in"), &["HADOOP_HOME"]);
    assert_eq!(shell.files(), ["in"]);
}

#[test]
fn a_dry_run_shows_the_submission_by_whichever_command_is_there() {
    let shell = Shell::with("a\n");
    ["home/bin/hadoop", "home/share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar", "my map.py"]
        .iter()
        .for_each(|file| shell.write(file, ""));
    let job = "mr-run --engine hadoop --dry-run --name 'a b' --queue q --priority very_low --env TOKEN=secret --map-exec 'python3 \"my map.py\"' --reduce sum -R 3 in hdfs:///logs";
    let plan = |before: &str| shell.ok(&format!("{ALONE} {before} {job}")).to_string();
    let by_home = plan("HADOOP_HOME=home");
    for expected in [
        "upload: in\n",
        "/my map.py\n",
        "submit: home/bin/hadoop jar home/share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar -D 'mapreduce.job.name=a b'",
        "mapreduce.job.queuename=q",
        "mapreduce.job.priority=VERY_LOW",
        "mapreduce.job.reduces=3",
        "-input hdfs:///logs",
    ] {
        assert!(by_home.contains(expected) && !by_home.contains("secret"), "{expected}: {by_home}");
    }
    assert!(plan("PATH=$PATH:home/bin").contains("/hadoop-streaming-3.4.2.jar"));
    shell.write("home/bin/mapred", "");
    assert!(plan("PATH=$PATH:home/bin").contains("submit: home/bin/mapred streaming -D"));
}
