//! Logs that are rotated after a job has listed them, or are still being written.

use std::fs::File;
use std::io::Write;

use itertools::Itertools;

use crate::shell::{Shell, compress, wait_until};

/// Each counts the lines of `logs`. It first reads standard input, and so waits after its listing.
const JOBS: [&str; 4] = [
    "mr-run --reduce count - logs",
    "mr-run --reduce count --cache cache - logs/*",
    "mr-run --map-exec cat --reduce count --retries 1 - logs",
    "mr-sort - logs | mr-reduce count",
];

/// Returns what the job printed, or if it failed, what it said.
fn change_after_listing(job: &str, change: &str) -> Result<String, String> {
    let shell = Shell::new();
    shell.write("logs/app.log", "today\n");
    shell.write("logs/app.log.1", "yesterday\n");
    shell.write("logs/app.log.2.gz", compress("gz", b"before\n"));
    let mut running = shell.start(&format!("exec > out 2> said; {job} -j 1"));
    // No pipe holds so much, so the job is reading by the time that it is all sent.
    running.send(b"\n".repeat(2 << 20));
    shell.ok(&format!("cd logs; {change}"));
    drop(running.0.stdin.take());
    wait_until("the job has ended", || running.0.try_wait().unwrap().is_some());
    let outcome = |name| shell.read(name).to_string();
    if running.0.wait().unwrap().success() { Ok(outcome("out")) } else { Err(outcome("said")) }
}

#[test]
fn the_files_that_were_listed_are_read_or_the_job_fails() {
    let listed = Ok("before\t1\ntoday\t1\nyesterday\t1\n".to_owned());
    let rename = "mv app.log.2.gz app.log.3.gz; mv app.log.1 app.log.2; mv app.log app.log.1";
    let compress = "rm app.log.2.gz; gzip < app.log.1 > app.log.2.gz; mv app.log app.log.1";
    for (job, limit) in JOBS.into_iter().cartesian_product(["", "ulimit -n 16;"]) {
        let job = format!("{limit} {job}");
        let after =
            |change: &str| change_after_listing(&job, &format!("{change}; echo new > app.log"));
        assert_eq!(after(rename), listed, "{job}");
        assert_eq!(after("mkdir old; mv app* old"), listed, "{job}");
        match after(compress) {
            Err(said) => {
                assert!(!limit.is_empty() && said.contains("was deleted"), "{job}: {said}")
            }
            read => assert_eq!(read, listed, "{job}"),
        }
        let said = after("cp app.log copy; echo a longer line > app.log").unwrap_err();
        assert!(said.contains("app.log was truncated"), "{job}: {said}");
    }
}

#[test]
fn ranges_and_streaming_tasks_stay_with_their_files() {
    let shell = Shell::new();
    let create = "seq 2 > a; seq 3 4 > b; rm -rf out";
    let rotate = "cat; test -e b.1 || { mv b b.1; seq 5 6 > b; }";
    let splits = format!("mr-split --ranges 2 a b | mr-map -j 1 --splits --exec '{rotate}'");
    assert_eq!(shell.ok(&format!("{create}; ulimit -n 16; {splits}; rm b.1")), "1\n2\n3\n4\n");
    let job = format!("-D mrtools.threads=1 -input a b -mapper \"sh -c '{rotate}'\" -output out");
    assert_eq!(
        shell.both(&format!("{create}; mr-streaming {job}; cut -f 1 out/p*")).0,
        "1\n2\n3\n4\n"
    );
}

#[test]
fn a_line_that_is_still_being_written_is_left_out_and_counted() {
    let shell = Shell::new();
    let mut writer = File::create(shell.path("in")).unwrap();
    writer.write_all(&[&b"a\t1000\n".repeat(100)[..], b"a\t10"].concat()).unwrap();
    let jobs = [
        "mr-reduce sum in",
        "mr-reduce sum --block-size 9 < in",
        "mr-run --tsv --reduce sum --cache cache --split-size 99 in",
        "mr-run --map-exec cat --maps 3 --reduce sum in",
        "printf 'in\\t0\\t704\\n' | mr-run --splits --tsv --reduce sum",
    ];
    for job in jobs {
        let (printed, said) = shell.both(&format!("{job} --stats-json stats.json"));
        assert_eq!(printed, "a\t100000\n", "{job}");
        assert!(said.contains("left out 1 last line still being written"), "{job}: {said}");
        assert_eq!(shell.counter("Unfinished lines"), 1);
    }
    drop(writer);
    // A shell that another test is starting holds a copy of the descriptor for a moment.
    wait_until("it is closed", || shell.both("mr-split in").1.is_empty());
    jobs.iter().for_each(|job| assert_eq!(shell.ok(job), "a\t100010\n", "{job}"));

    let csv = "exec 3> in; printf 'k,v\\nx,1\\nx,\"a\\n' >&3; mr-map --csv in";
    let (printed, said) = shell.both(csv);
    assert_eq!(printed, "x\t1\n");
    assert!(said.contains("left out 1 last line"), "{said}");
    assert_eq!(shell.ok("exec 3> in; printf 'k,v\\nx,1\\n' >&3; mr-map --csv in"), "x\t1\n");
}

#[test]
fn without_a_lease_a_file_that_has_just_changed_is_watched_for_a_moment() {
    let shell = Shell::new();
    let preload = shell.preload("NO_LEASES");
    let slow = "(printf 'a\\nb'; while test ! -e done; do printf b; sleep 0.05; done) > in &";
    let job =
        format!("{slow} until test -s in; do :; done; {preload} mr-split in; touch done; wait");
    assert_eq!(shell.both(&job).0, "a\n");
    let finished =
        format!("printf 'a\\nb' > in; touch -d '3 seconds ago' in; {preload} mr-split in");
    assert_eq!(shell.ok(&finished), "a\nb\n");
}

#[test]
fn a_log_and_its_unfinished_copy_are_not_both_counted() {
    for (copy, fill) in [("log.1", "head -c 9000"), ("log-20270102", "cat"), ("log.gz", "gzip <")] {
        let shell = Shell::new();
        let copying = format!("mkdir -p d; seq 5000 > d/log; exec 3> d/{copy}; {fill} d/log >&3");
        for inputs in ["d", "d/*"] {
            let job = format!("{copying}; mr-reduce -K 0 count {inputs}");
            shell.fails(&job, &[&format!("d/log is being copied to d/{copy}")]);
        }
    }
    let not_yet_reopened =
        "mkdir d; seq 9 > d/log; exec 3> d/log.1; seq 5 7 >&3; mr-split d | wc -l";
    assert_eq!(Shell::new().ok(not_yet_reopened), "12\n");
    let finished = "mkdir d; seq 9 > d/log; cp d/log d/log.1; mr-split d | wc -l";
    assert_eq!(Shell::new().ok(finished), "18\n");
}
