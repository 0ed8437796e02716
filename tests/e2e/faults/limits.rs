//! Few descriptors, and little address space.

use super::{all_jobs, size, with_records};
use crate::shell::Shell;

#[test]
fn sixteen_descriptors_do_for_any_number_of_spills() {
    let shell = with_records(size(60_000, 1_000_000));
    for job in all_jobs() {
        shell.succeeds_alike(&job.replace("256K", "32K -j 8"), "ulimit -n 16; @");
    }
}

#[test]
fn and_for_a_thousand_inputs() {
    let shell = with_records(3000);
    shell.ok("mkdir many; split -a 3 -l 3 in many/; gzip many/a[a-m]*; rm in; mv many in");
    for job in all_jobs() {
        shell.succeeds_alike(&job.replace("-files in", ""), "ulimit -n 16; @");
    }
}

#[test]
fn and_for_a_thousand_parts() {
    let shell = with_records(3000);
    for job in [
        "mr-split --lines 3 in --output-dir out",
        "mr-split -n 1000 --by-key --exec cat in --output-dir out",
        "mr-reduce sum -R 1000 in --output-dir out",
        "mr-run --map-exec cat --combine-exec cat --reduce-exec cat -R 1000 --output-dir out < in",
        "mr-streaming -input in -mapper cat -combiner cat -numReduceTasks 1000 -output out",
    ] {
        shell.succeeds_alike(job, "ulimit -n 16; @");
        assert_eq!(shell.ok("ls out | grep -c part"), "1000\n", "{job}");
    }
}

#[test]
fn the_default_budget_fits_a_limit_on_address_space() {
    let shell = with_records(size(2_500_000, 20_000_000));
    for job in [
        "mr-sort -k 2 in -o out",
        "mr-sort -k 2 -j 16 in -o out",
        "mr-reduce -K 2 count,sum:2 -j 16 in -o out",
        "mr-reduce -K 0 median:2,distinct:2,list:1 in -o out",
        "mr-join -K 2 in in -o out",
        "mr-run --map-exec cat --reduce-exec cat -R 2 in -o out",
    ] {
        shell.succeeds_alike(job, "ulimit -v 120000; @");
    }
}

#[test]
fn a_lack_of_memory_is_an_error_like_any_other() {
    let shell = with_records(3_000_000);
    shell.fails_whole("mr-sort -S 1G in in -o out", "ulimit -v 80000; @", "smaller -S");
    shell.fails_whole(
        "mr-sort --max-line 500M /dev/zero -o out",
        "ulimit -v 80000; @",
        "out of memory",
    );
    let pipe = "(ulimit -v 80000; mr-split --max-line 500M /dev/zero) | mr-sort";
    Shell::new().fails(pipe, &["an earlier stage failed (out of memory)"]);
}

#[test]
fn a_combiner_beside_its_mapper_needs_a_few_more_descriptors() {
    let job = "mr-run --map-exec cat --combine-exec cat --reduce-exec cat -S 256K --retries 1 --maps 2 in -o out";
    let shell = with_records(60_000);
    shell.succeeds_alike(job, "ulimit -n 24; @");
    shell.fails_whole(job, "ulimit -n 12; @", "Too many open files");
}
