//! Programs that behave badly: no deadlock, no mixed lines, and no process left behind.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{Shell, has_ended, wait_until};

/// Starts a grandchild that ignores SIGTERM, and notes its number.
const STUBBORN: &str = "(trap \"\" TERM; exec sleep 600) & echo $! > new; mv new pid";

fn large() -> Shell {
    Shell::with("a line of input\n".repeat(400_000))
}

#[test]
fn a_flood_before_reading_and_no_reading_at_all() {
    let shell = large();
    let flood = "seq 500000; seq 500000 >&2; head -c 3000000 /dev/zero >&2";
    for stage in ["mr-map --exec", "mr-combine --exec", "mr-reduce --exec", "mr-split -n 1 --exec"]
    {
        for (then, lines) in
            [("cat", "900000\n"), ("true", "500000\n"), ("exec <&-; sleep 0.1", "500000\n")]
        {
            assert_eq!(
                shell.ok(&format!("{stage} '{flood}; {then}' in 2> said | wc -l")),
                lines,
                "{stage} {then}"
            );
            assert_eq!(shell.ok("tr -d '\\0' < said | grep -c ."), "500000\n");
        }
    }
}

#[test]
fn lines_of_two_children_are_never_mixed() {
    let shell = Shell::with("a\nb\nc\nd\n");
    shell.write(
        "dribble.py",
        "import os
task = os.environ['mapreduce_task_partition'].encode()
for _ in range(300):
    for piece in [task * 999] * 3 + [b'\\n']:
        os.write(1, piece)
        os.write(2, piece)
os.write(1, task * 2997)
",
    );
    let lengths = "awk '{ print substr($1, 1, 1), length($1), $1 ~ /^(0+|1+|2+|3+)$/, $2 }'";
    let counted = shell.ok(&format!(
        "mr-run --map-exec 'python3 dribble.py' --maps 4 -j 4 --reduce count in 2> said | {lengths}"
    ));
    assert_eq!(counted, "0 2997 1 301\n1 2997 1 301\n2 2997 1 301\n3 2997 1 301\n");
    assert_eq!(
        shell.ok(&format!("mr-reduce count said | {lengths}")),
        counted.to_string().replace("301", "300")
    );
}

#[test]
fn an_endless_line_is_refused() {
    Shell::with("").fails(
        "mr-map --exec 'cat /dev/zero' --max-line 1M in",
        &["printed a line of over 1048576 bytes"],
    );
}

#[test]
fn the_whole_group_ends_on_a_timeout_or_a_failure() {
    for (job, cause) in [
        (
            format!("--map-exec '{STUBBORN}; while :; do echo; sleep 0.01; done' --timeout 1s"),
            "timed out after 1s",
        ),
        (
            format!("--reduce-exec '{STUBBORN}; exec >&- 2>&-; wait' --timeout 1s"),
            "timed out after 1s",
        ),
        (format!("--map-exec '{STUBBORN}; exit 7'"), "status 7"),
        (
            format!("--map-exec '{STUBBORN}; printf \"k\\tx\\n\"; wait' --reduce sum"),
            "is not a number",
        ),
        (
            format!(
                "--maps 2 -j 2 --map-exec 'if [ $mapreduce_task_partition = 0 ]; then {STUBBORN}; wait; fi; until [ -e pid ]; do sleep 0.01; done; exit 5'"
            ),
            "status 5",
        ),
    ] {
        let shell = large();
        shell.fails(&format!("mr-run {job} in"), &[cause]);
        wait_until(&job, || has_ended(&shell, "pid"));
    }
}

#[test]
fn the_whole_group_ends_on_any_signal() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let shell = large();
        let mut running = shell.start(&format!(
            "exec env --default-signal mr-run --map-exec '{STUBBORN}; wait' --reduce count --output-dir out in"
        ));
        wait_until("the program runs", || shell.path("pid").exists());
        kill_process(Pid::from_child(&running.0), signal).unwrap();
        assert_eq!(running.0.wait().unwrap().signal(), Some(signal.as_raw()));
        wait_until("the grandchild is gone", || has_ended(&shell, "pid"));
        assert!(signal == Signal::KILL || shell.files() == ["in", "pid"]);
    }
}

#[test]
fn a_program_may_clear_up_before_it_is_killed() {
    let shell = Shell::with("");
    shell.fails(
        "mr-map --exec 'trap \"touch cleared; exit\" TERM; sleep 600 & wait' --timeout 1s in",
        &["timed out"],
    );
    assert!(shell.path("cleared").exists());
}

#[test]
fn a_closed_output_ends_the_programs_quietly() {
    let shell = large();
    assert_eq!(shell.ok(&format!("mr-map --exec '{STUBBORN}; yes' in | head -n 1")), "y\n");
    wait_until("the grandchild is gone", || has_ended(&shell, "pid"));
}

#[test]
fn waiting_for_our_reader_does_not_count_against_the_timeout() {
    assert_eq!(large().ok("mr-map --exec cat --timeout 2s in | { sleep 2.5; wc -l; }"), "400000\n");
}
