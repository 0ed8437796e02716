//! `--cache` saves work and changes nothing else.

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{Shell, wait_until};

const JOB: &str = "-e '$1, $2' --reduce count,sum,median,last logs";

fn log(day: usize, lines: usize) -> String {
    (0..lines).map(|at| format!("key{} {}\n", at % 7, 100_000 * day + at)).collect()
}

fn with_logs() -> Shell {
    let shell = Shell::new();
    (1..=3).for_each(|day| shell.write(&format!("logs/{day}"), log(day, 100)));
    shell
}

/// Runs a job with and without the cache, which must print, say and count the same. Returns how
/// many splits were found in the cache, and how many were computed.
#[track_caller]
pub fn compare(shell: &Shell, job: &str) -> (u64, u64) {
    let run = |cache: &str| {
        let printed = shell.both(&format!("mr-run {cache} --stats-json stats.json {job}"));
        let mut stats: serde_json::Value =
            serde_json::from_slice(&shell.read("stats.json")).unwrap();
        let counters = stats["counters"].as_object_mut().unwrap();
        counters.retain(|group, _| !["Job Counters", "mrtools cache"].contains(&&**group));
        counters["Map-Reduce Framework"]["Spilled Records"] = 0.into();
        (printed, stats["counters"].take())
    };
    assert_eq!(run(""), run("--cache cache"), "{job}");
    (shell.counter("Cached splits"), shell.counter("Computed splits"))
}

#[test]
fn a_new_file_an_append_and_a_rename_cost_only_what_is_new() {
    let shell = with_logs();
    let job = &format!("{JOB} --split-size 10K");
    assert_eq!(compare(&shell, job), (0, 3));
    assert_eq!(compare(&shell, job), (3, 0));
    shell.write("logs/4", log(4, 2000));
    assert_eq!(compare(&shell, job), (3, 3));
    shell.ok("printf 'key1 1' >> logs/4");
    assert_eq!(compare(&shell, job), (5, 1));
    shell.ok("echo 23 >> logs/4");
    assert_eq!(compare(&shell, job), (5, 1));
    shell.ok("mv logs/4 logs/0; gzip logs/1");
    assert_eq!(compare(&shell, job), (5, 1));
    assert_eq!(compare(&shell, &format!("{job} --top 2 --format json -j 1 -S 1M")), (6, 0));
    assert_eq!(shell.ok("stat -c %a cache cache/* | uniq"), "700\n600\n");
}

#[test]
fn a_file_that_changes_in_place_is_read_anew() {
    let shell = with_logs();
    compare(&shell, JOB);
    shell.ok("truncate -s 120 logs/1");
    assert_eq!(compare(&shell, JOB), (2, 1));
    shell.ok("touch -r logs/2 old; printf yek | dd of=logs/2 bs=1 seek=600 conv=notrunc status=none; touch -r old logs/2");
    assert_eq!(compare(&shell, JOB), (2, 1));
}

#[test]
fn a_changed_flag_finds_no_entry() {
    let shell = Shell::with("1 2 2027-01-02T05:10:00 4\nx\n5 6 2027-01-02T05:10:00 8\n");
    for job in [
        "-e '$1, $2' --reduce sum",
        "-e '$1, $4' --reduce sum",
        "-e '$1, $2' --reduce max",
        "-e '$1, $2' -K 2 --reduce count",
        "-e '$1, $2'",
        "-e '$1, $2' -d ' '",
        "-e '$1, $2' -w '$2 > 2'",
        "-e '$1, $2' --skip 1",
        "-e '$1, $2' -H",
        "-e '$1, $2' --counter a,b '$2 > 2'",
        "-e '$1, $2' --counter a,c '$2 > 2'",
        "-e 'time($3)'",
        "-e 'time($3)' --tz +01:00",
        "-e 'time($3)' --tz Asia/Tokyo",
        "-e '$1 + 1' --bad skip",
        "-e '$1 + 1' --bad-file /dev/stderr",
    ] {
        assert_eq!(compare(&shell, &format!("{job} in")), (0, 1), "{job}");
        assert_eq!(compare(&shell, &format!("{job} in")), (1, 0), "{job}");
    }
    shell.fails("mr-run --cache cache -e '$1 + 1' in", &["in:2:"]);
    shell.fails("mr-run --cache cache -e '$1 + 1' --max-bad 1 in in", &["--max-bad 1"]);
    shell.fails("mr-run --cache cache --map-exec cat in", &["cannot be used with"]);
}

#[test]
fn a_changed_header_reaches_every_split() {
    let shell =
        Shell::with(["a\tb\n".into(), log(1, 3000).replace("key", "").replace(' ', "\t")].concat());
    let job = "-H --tsv -e '$a, $b' --reduce sum:b --split-size 10K in";
    assert_eq!(compare(&shell, job), (0, 3));
    shell.ok("sed -i '1s/.*/b\ta/' in");
    assert_eq!(compare(&shell, job), (0, 3));
    shell.write("other", "a\tb\n1\t2\n");
    compare(&shell, "-H --tsv --reduce count in");
    shell.fails(
        "mr-run --cache cache -H --tsv --reduce count other in",
        &["in: 'a' is column 2 here"],
    );
}

#[test]
fn names_and_offsets_count_only_for_jobs_that_use_them() {
    let shell = Shell::with("same\n".repeat(4));
    assert_eq!(compare(&shell, "-e 'file()' --reduce sum in"), (0, 1));
    assert_eq!(compare(&shell, "-e 'offset()' --split-size 5 -j 1 in"), (0, 4));
    assert_eq!(compare(&shell, "-e '$1' --split-size 5 -j 1 in"), (2, 2));
    shell.ok("mv in renamed");
    assert_eq!(compare(&shell, "-e 'file()' --reduce sum renamed"), (0, 1));
}

#[test]
fn a_damaged_entry_is_computed_again() {
    let shell = with_logs();
    compare(&shell, JOB);
    for damage in [
        "truncate -s -1 $1",
        ": > $1",
        "printf 9 | dd of=$1 bs=1 seek=3 conv=notrunc status=none",
        "sed -i 's/UsedLines\",100/UsedLines\",101/' $1",
        "cp $2 $1",
    ] {
        shell.ok(&format!("set -- cache/*; {damage}"));
        assert_eq!(compare(&shell, JOB), (2, 1), "{damage}");
    }
    assert_eq!(compare(&shell, JOB), (3, 0));
}

#[test]
fn a_killed_run_is_resumed() {
    let shell = with_logs();
    // The run cannot end while its last input is open.
    let mut running = shell.start(&format!("exec mr-run --cache cache -j 1 -o out {JOB} -"));
    wait_until("the files are cached", || {
        shell.ok("ls cache 2> /dev/null | grep -vc tmp; true") == "3\n"
    });
    kill_process(Pid::from_child(&running.0), Signal::KILL).unwrap();
    running.0.wait().unwrap();
    shell.ok("set -- cache/*; mv $1 $1.tmp; cp $1.tmp $2.tmp");
    assert_eq!(compare(&shell, JOB), (2, 1));
    assert_eq!(shell.ok("ls cache | wc -l"), "3\n");
}

#[test]
fn the_size_is_capped_and_only_entries_are_removed() {
    let shell = with_logs();
    shell.write("cache/_mine", "x".repeat(100_000));
    let job = |inputs: &str| {
        shell.both(&format!("mr-run --cache cache --cache-size 8K -j 1 --stats-json stats.json --reduce count {inputs}")).1
    };
    assert!(job("logs").contains("exceed --cache-size"));
    assert_eq!(job("logs/2 logs/3"), "");
    assert_eq!((shell.counter("Cached splits"), shell.ok("ls cache | wc -l")), (1, "3\n".into()));
    job("logs/2 logs/3");
    assert_eq!(shell.counter("Cached splits"), 2);
    assert!(shell.path("cache/_mine").exists());
}

#[test]
fn what_only_all_splits_can_tell() {
    let shell = Shell::with("a\n");
    shell.write("wide", "a\t1\n");
    for _ in 0..2 {
        compare(&shell, "--tsv --reduce sum in wide");
        shell.fails("mr-run --cache cache --tsv --reduce sum in in", &["no record has a field 2"]);
        shell.fails(
            "mr-run --cache cache -K 0 --reduce count --fail-empty /dev/null",
            &["--fail-empty"],
        );
    }
    shell.write("one.json", "{\"a\": 1}\n");
    shell.write("two.json", "{\"b\": 1}\n");
    compare(&shell, "--json -e '$a, $b, $c' one.json two.json");
    assert_eq!(compare(&shell, "--json -e '$a, $b, $c' one.json two.json"), (2, 0));
}

#[test]
fn keys_that_look_like_framing_and_a_cache_among_the_inputs() {
    let shell = Shell::new();
    shell.write("in", b"x \xff\xfea\ny \xef\xbb\xbfb\nz BZh91AY&SY\n");
    for _ in 0..2 {
        compare(&shell, "-e '$2' --reduce sum,last --sort-by 2 . < /dev/null");
        compare(&shell, "-w '$1 == \"x\"' -e '$2' --reduce first --sort-by 2 . < /dev/null");
    }
}
