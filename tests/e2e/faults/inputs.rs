//! Inputs that cannot be read, are cut short, or change meanwhile.

use std::io::Read;

use itertools::Itertools;

use super::{all_jobs, size, with_records, without_privilege};
use crate::shell::{CODECS, Shell, compress};

#[test]
fn an_unreadable_input() {
    let shell = with_records(10);
    shell.ok("chmod 0 in");
    for job in all_jobs() {
        shell.fails_whole(job, &format!("{} @", without_privilege()), "in: Permission denied");
    }
    shell.fails_whole("mr-sort /proc/self/mem -o out", "@", "Input/output error");
}

#[test]
fn an_archive_cut_at_any_byte() {
    let lines = (0..size(20, 2000)).map(|n| format!("line {}\n", n * n)).join("");
    for codec in CODECS {
        let member = compress(codec, lines.as_bytes());
        let shell = Shell::new();
        let both = member.repeat(2);
        // A cut between members leaves a sound archive.
        for len in (0..both.len()).filter(|&len| len != member.len()) {
            shell.write(&format!("cut/{len}.{codec}"), &both[..len]);
        }
        let passed = "for f in cut/*; do mr-reduce count --bad skip $f -o out >/dev/null 2>> said && echo $f; done; true";
        assert_eq!(shell.ok(passed), "", "{codec}");
        assert_eq!(
            shell.ok("grep -c 'truncated or corrupt' said"),
            format!("{}\n", both.len() - 1)
        );
        assert!(!shell.path("out").exists());
        shell.fails(&format!("mr-split < cut/4.{codec}"), &["truncated or corrupt"]);
    }
}

/// Runs `change` while a job that prints `in` waits for its output to be read. Returns what it
/// printed, if it succeeded, and else what it said.
fn change_midway(shell: &Shell, job: &str, change: &str) -> Result<Vec<u8>, String> {
    let mut running = shell.start(&format!("exec {job} 2> said"));
    let mut stdout = running.0.stdout.take().unwrap();
    let mut printed = vec![0];
    stdout.read_exact(&mut printed).unwrap();
    shell.ok(change);
    stdout.read_to_end(&mut printed).unwrap();
    if running.0.wait().unwrap().success() {
        Ok(printed)
    } else {
        Err(shell.read("said").to_string())
    }
}

const PRINTERS: [&str; 5] = [
    "mr-split -S 4M in",
    "mr-split -S 4M < in",
    "mr-map --csv --no-header -d '\\t' -S 4M in",
    "mr-sort -m -S 4M in",
    "mr-map --exec cat -S 4M in",
];

#[test]
fn an_input_that_is_truncated_while_it_is_read() {
    let changes = [": > in", ": > in; truncate -s 20M in", "seq 3000000 > in"];
    for (job, change) in PRINTERS.into_iter().cartesian_product(changes) {
        let said = change_midway(&with_records(500_000), job, change).unwrap_err();
        assert!(said.contains("was truncated while it was read"), "{job}: {said}");
    }
    let job = "mr-streaming -input in -mapper 'sh -c \"head -c 1; : > in; cat\"' -output out";
    let job = job.replace("-input", "-D mapreduce.map.maxattempts=1 -input");
    with_records(500_000).fails_whole(&job, "@", "was truncated while it was read");
}

#[test]
fn an_input_that_is_overwritten_under_the_same_start() {
    let changes = [
        "printf X | dd of=in bs=1 seek=3000001 conv=notrunc 2> /dev/null",
        "(head -n 9000 in; seq 3000000) > new; cat new 1<> in",
    ];
    for (job, change) in PRINTERS.into_iter().cartesian_product(changes) {
        let said = change_midway(&with_records(500_000), job, change).unwrap_err();
        assert!(said.contains("or overwritten"), "{job}: {said}");
    }
}

#[test]
fn an_input_that_grows_or_is_rotated_while_it_is_read() {
    for (job, change) in
        PRINTERS.into_iter().cartesian_product(["echo z >> in", "mv in old; : > in", "rm in"])
    {
        let shell = with_records(500_000);
        let before = shell.read("in");
        let printed = change_midway(&shell, job, change).unwrap();
        assert!(printed == *before, "{job}");
    }
}
