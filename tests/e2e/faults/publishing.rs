//! Only whole results are published, and only to those who may read them.

use itertools::Itertools;

use super::without_privilege;
use crate::shell::{Shell, say_skipped, wait_until};

#[test]
fn a_stage_that_gets_sigkill_fails_the_stages_after_it() {
    let shell = Shell::new();
    shell.write("out", "earlier\n");
    shell.ok("mkfifo pipe");
    // The stage kills itself: at once, and after its watchdog has become a shell.
    for (pause, after) in ["0", "0.3"].iter().cartesian_product(["| mr-sort |", "-o pipe & < pipe"])
    {
        let stage = format!("mr-map --exec 'cat; sleep {pause}; kill -9 $PPID; sleep 9'");
        let job = format!("seq 9 | {stage} {after} mr-reduce count -o out");
        shell.fails(&job, &["an earlier stage failed (mr-map: killed)"]);
        assert_eq!(shell.read("out"), "earlier\n");
    }
    shell.assert_clear("a killed stage");
}

#[test]
fn an_abort_line_goes_only_where_the_result_does() {
    let shell = Shell::new();
    let killed = "--exec 'kill $PPID; sleep 9' /dev/null";
    for (flags, failure) in ["-o out", "-oout", "--output-dir=out"].iter().cartesian_product([
        "count absent",
        "count --wrong",
        killed,
    ]) {
        let script = format!("mr-reduce {flags} {failure} | cat");
        assert_eq!(shell.both(&script).0, "", "{script}");
    }
    for flags in ["", "-o -", "-o /dev/stdout", "--wrong -o -"] {
        assert_eq!(shell.both(&format!("mr-sort {flags} absent | grep -c abort:")).0, "1\n");
    }
}

#[test]
fn without_working_locks_overlapping_runs_publish_only_whole_results() {
    let faults = ["NFS_LOCKS", "NO_LOCKS", "UNSEEN_LOCKS"];
    for (fault, output) in faults.iter().cartesian_product(["-o", "-R 2 --overwrite --output-dir"])
    {
        let shell = Shell::new();
        let job = format!("exec {} mr-reduce count {output} out 2>> said", shell.preload(fault));
        let mut runs = ["a", "b"].map(|name| {
            let mut running = shell.start(&job);
            // No pipe holds so much, so the output is open once it is sent, unless the run has ended.
            let lines = format!("{name}\n").repeat(1 << 20);
            _ = std::io::Write::write_all(running.0.stdin.as_mut().unwrap(), lines.as_bytes());
            (name, running)
        });
        let mut published = String::new();
        for (name, running) in &mut runs {
            drop(running.0.stdin.take());
            wait_until("the run has ended", || running.0.try_wait().unwrap().is_some());
            if running.0.wait().unwrap().success() {
                published = format!("{name}\t1048576\n");
            }
            let found = shell.ok("test ! -e out || find out -type f -exec cat {} +");
            assert_eq!(found, published, "{fault} {output}: {}", shell.read("said"));
        }
        assert!(!published.is_empty(), "{fault} {output}: {}", shell.read("said"));
    }
}

#[test]
fn overwrite_finds_out_at_once_that_it_cannot_swap() {
    let shell = Shell::with("a\n");
    if shell.assert("strace -o /dev/null true").try_success().is_err() {
        return say_skipped("the failure of renameat2, which needs strace");
    }
    shell.ok("mr-split in --output-dir out");
    let strace = "strace -f -o /dev/null -e trace=renameat2 -e inject=renameat2:error=EINVAL";
    let job = format!("{strace} mr-run --map-exec 'touch ran' --overwrite --output-dir out in");
    shell.fails(&job, &["cannot swap directories"]);
    assert_eq!(shell.files(), ["in", "out", "out/_SUCCESS", "out/part-00000"]);
}

#[test]
fn two_outputs_may_not_have_one_place() {
    let shell = Shell::with("a\n");
    shell.ok("echo earlier > out; ln -s out link; ln -s . here");
    for flags in [
        "-o out --report ./out",
        "-o link --bad-file out",
        "--stats-json new --report here/new",
        "--output-dir new --report new/page.html",
        "--bad-file out >> out",
    ] {
        shell.fails(&format!("mr-run in {flags}"), &["would write to the same place"]);
        assert_eq!(shell.read("out"), "earlier\n");
    }
    shell.ok("mr-run in -o /dev/null --bad-file /dev/null");
}

#[test]
fn bad_lines_get_no_more_readers_than_the_inputs() {
    let shell = Shell::with("k\t1\nk\tsecret\n");
    for (setup, inputs, mode) in [
        ("chmod 644 in", "in", "644"),
        ("chmod 644 in; umask 027", "< in", "640"),
        ("chmod 644 in; cp in other; chmod 640 other", "in other", "640"),
        ("chmod 600 in; touch bad; chmod 666 bad", "in", "600"),
        ("chmod 644 in; touch bad; chmod 600 bad", "in", "600"),
        ("mkdir -m 700 d; cp in d", "d", "600"),
        ("mkfifo pipe; (cat in > pipe &)", "pipe", "600"),
    ] {
        let job = format!("rm -f bad; umask 022; {setup}; mr-reduce sum --bad-file bad {inputs}");
        assert_eq!(
            shell.both(&format!("{job} > /dev/null; stat -c %a bad")).0,
            format!("{mode}\n"),
            "{setup}"
        );
    }
}

#[test]
fn overwrite_keeps_the_modes_of_the_directory_and_its_parts() {
    let shell = Shell::with("a\nb\n");
    let job = format!(
        "umask 022; {} mr-reduce count in --overwrite --output-dir out",
        without_privilege()
    );
    shell.ok(&format!("{job} -R 2; chmod 751 out; chmod 600 out/*0; chmod 440 out/*1; {job} -R 3"));
    assert_eq!(shell.ok("stat -c %a out out/part* | paste -s"), "751\t600\t440\t600\n");
    shell.assert_clear("--overwrite");
}
