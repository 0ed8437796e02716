//! `mr-streaming`, as far as it can be tested without Hadoop. `tests/hadoop` compares the two.

use crate::shell::{Shell, has_ended, wait_until};

#[track_caller]
fn ends_with(shell: &Shell, status: i32, arguments: &str, expected: &str) {
    let ended = shell.assert(&format!("mr-streaming {arguments}")).code(status);
    let said = String::from_utf8_lossy(&ended.get_output().stderr).into_owned();
    assert!(said.contains(expected), "{arguments}: {said}");
}

#[test]
fn part_files_and_counters() {
    let shell = Shell::with("hello\ra\r\nhello\tx");
    ends_with(
        &shell,
        0,
        "-input in -output out -mapper cat -reducer cat -numReduceTasks 10",
        "\t\tReduce input groups=2\n",
    );
    assert_eq!(
        shell.ok("cd out; grep . *; ls | wc -l"),
        "part-00003:hello\t\npart-00003:hello\tx\npart-00008:a\t\n11\n"
    );
    ends_with(&shell, 5, "-input in -output out", "exists already");
    ends_with(&shell, 5, "-input absent -output new", "absent does not exist");
}

#[test]
fn what_would_change_the_result_is_refused_by_name() {
    let shell = Shell::with("a\n");
    shell.write("a.snappy", "");
    for (generic, option, name) in [
        ("", "-mapper com.example.MyMapper", "com.example.MyMapper"),
        ("", "-partitioner com.example.Mine", "com.example.Mine"),
        ("", "-inputformat SequenceFileInputFormat", "SequenceFileInputFormat"),
        (
            "",
            "-outputformat org.apache.hadoop.mapred.lib.MultipleTextOutputFormat",
            "MultipleTextOutputFormat",
        ),
        ("", "-inputreader StreamXmlRecordReader,begin=a", "StreamXmlRecordReader"),
        ("", "-io typedbytes -mapper cat", "typedbytes"),
        ("", "-input hdfs://host/logs", "hdfs://host/logs"),
        ("-fs hdfs://host", "", "hdfs://host"),
        (
            "-D mapred.output.value.groupfn.class=X",
            "",
            "mapreduce.job.output.group.comparator.class",
        ),
        (
            "-D mapred.output.compress=true -D mapred.output.compression.codec=org.apache.hadoop.io.compress.SnappyCodec",
            "",
            "SnappyCodec",
        ),
    ] {
        ends_with(&shell, 1, &format!("{generic} -input in -output out {option}"), name);
    }
    ends_with(&shell, 5, "-input a.snappy -output out", "snappy is not supported");
    assert_eq!(shell.files(), ["a.snappy", "in"]);
}

#[test]
fn a_task_has_four_attempts_and_a_failed_job_leaves_nothing() {
    let shell = Shell::with("a\n");
    shell.write("map.sh", "cat; echo tried >> \"$1\"; touch \"${mapreduce_task_output_dir#file:}/$mapred_task_id\"; [ ${mapred_task_id##*_} = $2 ]");
    ends_with(
        &shell,
        1,
        "-files map.sh -input in -output out -mapper \"map.sh $PWD/log 4\"",
        "failed 4 times",
    );
    assert_eq!(
        (shell.files(), shell.read("log")),
        (vec!["in".into(), "log".into(), "map.sh".into()], "tried\n".repeat(4).into())
    );
    ends_with(
        &shell,
        0,
        "-files map.sh -input in -output out -mapper 'map.sh log 3'",
        "Failed map tasks=3",
    );
    assert_eq!(
        shell.ok(
            "cat out/part-00000; ls out | grep -c attempt; stat -c %A map.sh | grep -c x; true"
        ),
        "a\t\n1\n0\n"
    );
}

#[test]
fn only_silence_counts_against_the_timeout() {
    let shell = Shell::with("a\n");
    let job = "-D mapred.task.timeout=1500 -D mapreduce.map.maxattempts=1 -input in -output out";
    ends_with(
        &shell,
        1,
        &format!("{job} -mapper \"sh -c 'sleep 600 & echo \\$! > pid; wait'\""),
        "timed out",
    );
    wait_until("it is gone", || has_ended(&shell, "pid"));
    ends_with(
        &shell,
        0,
        &format!(
            "{job} -mapper \"sh -c 'for i in \\$(seq 20); do echo reporter:status:on >&2; sleep 0.1; done'\""
        ),
        "Counters",
    );
}

#[test]
fn threads_memory_and_splits_leave_the_result_as_it_is() {
    let shell = Shell::with(
        (0..200_000).map(|at| format!("LongValueSum:{}\t{at}\r\n", at % 5003)).collect::<String>(),
    );
    let expected = shell.ok("mr-reduce sum in | cut -d : -f 2");
    for settings in ["", "-D mrtools.memory.mb=1 -D mrtools.threads=3 -D mapreduce.job.maps=7"] {
        ends_with(
            &shell,
            0,
            &format!(
                "{settings} -input in -output out -mapper cat -reducer aggregate -numReduceTasks 3"
            ),
            "Map input records=200000",
        );
        assert_eq!(shell.ok("mr-sort out; rm -r out"), expected);
    }
}

#[test]
fn tasks_get_the_variables_and_files_that_properties_name() {
    let shell = Shell::with("x\n");
    shell.write("tools/list", "shipped\n");
    let show = "\"sh -c 'cat; echo \\$A \\$B \\$mapreduce_task_io_sort_factor'\"";
    for (properties, of_mapper, of_reducer) in [
        ("-D mapred.child.env=A=1,B=2", "1 2 10", "1 2 10"),
        ("-D mapred.child.env=B=2 -D mapreduce.map.env='A=$OURS/x,A=y'", "o/x:y 10", "2 10"),
        ("-D mapred.reduce.child.env=A=1,B=2 -D mapreduce.reduce.env.A=3,4", "10", "3,4 2 10"),
        ("-D io.sort.factor=12345 -D stream.jobconf.truncate.limit=3", "123", "123"),
    ] {
        let job = format!("{properties} -input in -output out -mapper {show} -reducer {show}");
        let (printed, _) =
            shell.both(&format!("rm -rf out; OURS=o mr-streaming {job}; cat out/p*"));
        assert_eq!(printed, format!("{of_mapper}\t\nx\t\n{of_reducer}\t\n"), "{properties}");
    }
    let job = "-D mapred.cache.files=tools/list#l -input in -output shipped -mapper 'cat l'";
    assert_eq!(shell.both(&format!("mr-streaming {job}; cat shipped/p*")).0, "shipped\t\n");
}

#[test]
fn no_list_of_inputs_is_too_long_to_start_a_task() {
    let shell = Shell::new();
    let directory = vec!["d".repeat(250); 12].join("/");
    (0..50).for_each(|index| shell.write(&format!("{directory}/{index}"), "x\n"));
    let job = format!("mr-streaming -input {directory}/* -output out -mapper cat -reducer 'wc -l'");
    assert_eq!(shell.both(&format!("{job}; cat out/p*")).0, "50\t\n");
}

#[test]
fn inputs_are_found_and_read_by_hadoops_rules() {
    let shell = Shell::new();
    shell.write("a/x", "\u{feff}1\n\u{feff}2\n");
    shell.write("b/y", "3\n");
    shell.write("b/z", "4\n");
    ends_with(
        &shell,
        0,
        "-input '{a/x,b/{y,w}}' -output out -mapper cat -reducer cat",
        "records=3\n",
    );
    assert_eq!(shell.read("out/part-00000"), "1\t\n3\t\n\u{feff}2\t\n");

    shell.write("in", "1\n2\n3\n4\n5\n");
    let by_twos = "-D mapreduce.input.lineinputformat.linespermap=2 -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat";
    ends_with(
        &shell,
        0,
        &format!("{by_twos} -input in -output twos -mapper 'wc -l' -numReduceTasks 0"),
        "map tasks=3\n",
    );
    assert_eq!(shell.ok("cat twos/part-* | xargs"), "2 2 1\n");
}

#[test]
fn numeric_keys_and_the_bytes_that_they_take() {
    let shell = Shell::with("10\n-2\n9\n-11\n");
    let numeric = "-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator -D mapreduce.partition.keycomparator.options=-n";
    ends_with(
        &shell,
        0,
        &format!("{numeric} -input in -output out -mapper cat -reducer cat"),
        "records=4\n",
    );
    assert_eq!(shell.ok("xargs < out/part-00000"), "-11 -2 9 10\n");

    // A length takes one byte up to 127, and then two. Each empty value takes one more.
    shell.write("long", format!("{}\n{}\n", "k".repeat(127), "k".repeat(128)));
    ends_with(
        &shell,
        0,
        "-input long -output sized -mapper cat -reducer cat",
        "Map output bytes=260\n",
    );
}
