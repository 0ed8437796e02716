//! Outputs, spill files and streams that cannot be written.

use super::{FILE_JOBS, all_jobs, with_records, without_privilege};

#[test]
fn a_limit_on_the_size_of_files() {
    let shell = with_records(40_000);
    for job in all_jobs().filter(|job| !job.contains("-K 0")) {
        shell.fails_whole(job, "ulimit -f 20; @", "File too large");
    }
    for codec in crate::shell::CODECS {
        shell.fails(&format!("ulimit -f 20; mr-split in -o new.{codec}"), &["File too large"]);
        shell.assert_clear(codec);
    }
}

#[test]
fn a_full_or_closed_standard_output() {
    let shell = with_records(40_000);
    for job in FILE_JOBS {
        shell.fails_whole(job.trim_end_matches("-o out"), "@ > /dev/full", "No space left");
        shell.fails_whole(job.trim_end_matches("-o out"), "@ >&-", "Bad file descriptor");
    }
}

#[test]
fn a_spill_that_fails() {
    let shell = with_records(100_000);
    shell.ok("mkdir -m 500 closed");
    for job in all_jobs().filter(|job| job.contains("-S 256K") || job.contains("memory.mb")) {
        let script = format!("TMPDIR=closed {} @", without_privilege());
        shell.fails_whole(
            job,
            &script,
            "cannot spill to closed (choose another directory with -T): Permission denied",
        );
    }
    // The result is small here, so only a spill can reach the limit.
    for op in ["median:2", "distinct:2"] {
        let job = format!("mr-reduce -K 0 {op} -S 256K in -o out");
        shell.fails_whole(&job, "ulimit -f 20; @", "-T): File too large");
    }
}

#[test]
fn an_unwritable_place_for_the_output() {
    let shell = with_records(10);
    for job in all_jobs() {
        let script = format!("chmod 500 .; {} @; s=$?; chmod 700 .; exit $s", without_privilege());
        shell.fails_whole(job, &script, "Permission denied");
    }
}

#[test]
fn standard_error_is_not_needed() {
    let shell = with_records(1000);
    for job in all_jobs() {
        shell.succeeds_alike(job, "@ 2>&-");
        shell.succeeds_alike(job, "@ 2> /dev/full <&- >&-");
    }
    for lost in ["2>&-", "2> /dev/full"] {
        shell.assert(&format!("mr-reduce sum:1 in -o new {lost}")).code(2);
        shell.assert(&format!("mr-reduce --nonsense {lost}")).code(2);
        let noisy = format!(
            "mr-map --exec 'echo x >&2; cat' in {lost} | mr-reduce count --trace --stats {lost}"
        );
        assert_eq!(shell.ok(&noisy), shell.ok("mr-reduce count in"));
    }
}
