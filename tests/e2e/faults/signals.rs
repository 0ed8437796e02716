//! Signals, and two runs at once.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{all_jobs, size, with_records};
use crate::shell::{Running, Shell, wait_until};

const SIGNALS: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL];

#[test]
fn at_a_random_moment_the_result_is_the_earlier_or_the_whole() {
    let shell = with_records(40_000);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut interrupted = 0;
    for job in all_jobs() {
        shell.with_earlier_result(job);
        let started = Instant::now();
        shell.both(job);
        let usual_time = started.elapsed();
        let whole = shell.result();
        for signal in SIGNALS.repeat(size(2, 100)) {
            let earlier = shell.with_earlier_result(job);
            let context = format!("{job}, {signal:?}");
            let mut running = shell.start(&format!("exec env --default-signal {job} 2> said"));
            std::thread::sleep(usual_time.mul_f64(rng.f64()));
            kill_process(Pid::from_child(&running.0), signal).unwrap();
            let status = running.0.wait().unwrap();
            let result = shell.result();
            assert!(
                status.success() || status.signal() == Some(signal.as_raw()),
                "{context}: {status}"
            );
            assert!(result == whole || (result == earlier && !status.success()), "{context}");
            interrupted += usize::from(result == earlier);
            if signal == Signal::KILL {
                // Any later run will do, except for what is in a cache.
                shell.ok("mr-run --reduce count --cache cache -o other /dev/null");
            }
            shell.assert_clear(&context);
        }
    }
    assert!(interrupted > 30, "{interrupted}");
}

fn start_writing(shell: &Shell, option: &str) -> Running {
    let mut running = shell.start(&format!("exec mr-run {option} out"));
    running.send("a line\n");
    wait_until("the line is staged", || {
        shell.assert("grep -rq 'a line' .out*").try_success().is_ok()
    });
    running
}

#[test]
fn a_second_run_is_refused_and_a_later_one_clears_up_after_sigkill() {
    for option in ["-o", "--output-dir"] {
        let shell = Shell::new();
        let running = start_writing(&shell, option);
        shell.fails(&format!("echo b | mr-run {option} out"), &["another run"]);
        shell.ok("echo c | mr-run -o other; rm other; grep -rq 'a line' .out*");
        drop(running);
        assert_eq!(shell.ok(&format!("echo b | mr-run {option} out; mr-split out")), "b\n");
        assert!(shell.files().iter().all(|name| name.starts_with("out")));
    }
}

#[test]
fn of_runs_that_race_for_one_output_each_is_whole_or_refused() {
    let shell = with_records(3000);
    for option in ["-o", "--overwrite --output-dir"].repeat(size(5, 300)) {
        let run =
            format!("mr-map --tsv -e \"$n, \\$1\" in | mr-split {option} out 2>> said && echo $n");
        let winners =
            shell.ok(&format!("rm -rf out said; for n in 1 2 3 4; do ({run}) & done; wait"));
        let counted = shell.ok("mr-reduce count out");
        assert!(counted[1..] == *b"\t3000\n" && winners.contains(&counted[0]), "{counted}");
        assert_eq!(shell.ok("grep -v 'another run' said; true"), "");
        shell.assert_clear(option);
    }
}

#[test]
fn runs_on_their_own_outputs_do_not_take_each_other_for_leftovers() {
    let shell = Shell::with("a\n");
    let count = size(200, 5000);
    shell.ok(&format!("seq {count} | xargs -P 8 -I N mr-split in -o outN"));
    assert_eq!(shell.ok("mr-reduce count out*"), format!("a\t{count}\n"));
}

#[test]
fn any_run_clears_a_killed_runs_spill_directory() {
    let shell = Shell::with("k\t1\n");
    shell.write("tmp/.mrtools-spill-abc/0", "left over");
    shell.write("tmp/someone-elses", "");
    shell.ok("mr-split in");
    assert_eq!(shell.files(), ["in", "tmp/someone-elses"]);
}

#[test]
fn a_stage_that_a_signal_ends_tells_the_next() {
    let shell = Shell::new();
    shell.write("out", "earlier");
    // In the second case the pipe is still full when the stage has gone.
    for (input, wait) in [("(echo a; exec sleep 2)", ""), ("yes", "sleep 1.5;")] {
        let pipe = format!("{input} | timeout 0.7 mr-map | ({wait} mr-reduce count -o out)");
        shell.fails(&pipe, &["an earlier stage failed (mr-map: ended by SIGTERM)"]);
    }
    assert_eq!(shell.read("out"), "earlier");
}

#[test]
fn ctrl_c_on_a_pipe_is_not_the_end_of_its_input() {
    let shell = Shell::new();
    for _ in 0..size(30, 1000) {
        let mut command =
            shell.command("cat | env --default-signal mr-reduce count -o out > /dev/null");
        let mut running = Running(command.process_group(0).stdin(Stdio::piped()).spawn().unwrap());
        running.send("a\n");
        wait_until("the output is open", || shell.path(".out.mrtools-tmp").exists());
        kill_process_group(Pid::from_child(&running.0), Signal::INT).unwrap();
        running.0.wait().unwrap();
        wait_until("it has cleared up", || !shell.path(".out.mrtools-tmp").exists());
        assert!(!shell.path("out").exists());
    }
}
