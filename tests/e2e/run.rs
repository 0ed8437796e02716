use crate::shell::{Shell, piped, wait_until};

#[test]
fn without_a_reduce_step_it_only_maps() {
    let shell = Shell::with("b 1\na 2\n");
    assert_eq!(shell.ok("mr-run -e '$2, $1' in"), "1\tb\n2\ta\n");
    shell.ok("mr-run -e '$1' --output-dir new/out in");
    assert_eq!(shell.read("new/out/part-00000"), "b\t1\na\t1\n");
    shell.fails("mr-run --top 3 in", &["need --reduce"]);
}

#[test]
fn ops_address_the_mapped_record() {
    let input = "a,x,1\na,y,2\na,x,3\n";
    assert_eq!(
        piped(input, "mr-run -d , -e '$2, $1, $3 * 2' -K 2 --reduce count,sum --top 1"),
        "x\ta\t2\t8\n"
    );
    assert_eq!(piped(input, "mr-run -d , --reduce max:3"), "a\t3\n");
    assert_eq!(piped(input, "mr-run -d , -e '$3' -K 0 --reduce sum"), "6\n");
}

#[test]
fn an_emitted_field_that_nothing_uses_suggests_a_longer_key() {
    Shell::with("a b\n").fails("mr-run -e '$1, $2' --reduce count in", &["field 2 of -e", "-K 2"]);
}

#[test]
fn a_bad_value_names_the_input_line_and_takes_the_whole_line_with_it() {
    let shell = Shell::with("a 1\nb x\n");
    let job = "mr-run -e '$1, $2' -e '\"total\", 1' --reduce sum in";
    shell.fails(job, &["mr-run: in:2: field 2: 'x' is not a number, in the line 'b x'"]);
    assert_eq!(shell.both(&format!("{job} --bad-file bad")).0, "a\t1\ntotal\t1\n");
    assert_eq!(shell.read("bad"), "b x\n");
}

#[test]
fn only_a_jobs_output_is_overwritten_and_only_on_success() {
    let shell = Shell::new();
    shell.write("logs/in", "a\nb\n");
    let job = "mr-run --reduce count --output-dir logs/out logs";
    shell.ok(&format!("{job} -R 3; chmod 750 logs/out"));
    shell.fails(job, &["it exists already"]);
    shell.fails(&format!("{job} --overwrite --map-exec false"), &["status 1"]);
    assert_eq!(shell.ok("ls logs/out | wc -l"), "4\n");
    assert_eq!(
        shell.ok(&format!("{job} --overwrite; stat -c %a logs/out; cat logs/out/*")),
        "750\na\t1\nb\t1\n"
    );
    assert_eq!(
        shell.files(),
        ["logs", "logs/in", "logs/out", "logs/out/_SUCCESS", "logs/out/part-00000"]
    );

    shell.write("logs/out/notes.txt", "mine");
    shell.fails(&format!("{job} --overwrite"), &["it holds 'notes.txt'"]);
    shell.ok("rm logs/out/notes.txt logs/out/_SUCCESS");
    shell.fails(&format!("{job} --overwrite"), &["it has no _SUCCESS"]);
    shell.ok(&format!("rm logs/out/*; {job} --overwrite"));
    shell.fails(
        &format!("{job} --overwrite --map-exec 'touch logs/out/late'"),
        &["it holds 'late'"],
    );
    shell.fails("mr-run --output-dir logs/in --overwrite logs", &["Not a directory"]);
}

#[test]
fn a_second_run_on_the_same_output_fails_at_once() {
    let shell = Shell::with("a\n");
    let mut first = shell.start("exec mr-run --output-dir out --overwrite");
    wait_until("it has begun", || shell.path(".out.mrtools-tmp/_SUCCESS").exists());
    shell.fails("mr-run --output-dir out --overwrite in", &["another run"]);
    first.send("first\n");
    drop(first.0.stdin.take());
    assert!(first.0.wait().unwrap().success());
    assert_eq!(shell.read("out/part-00000"), "first\n");
}

#[test]
fn a_dry_run_checks_and_describes_but_does_nothing() {
    let shell = Shell::with("a\nb\n");
    let plan = shell.ok("mr-run --dry-run --map-exec 'touch ran' --maps 2 --reduce sum -R 4 --output-dir out --report page -j 3 -S 64M in");
    assert_eq!(
        plan,
        "input: 1 file, 4 bytes\n  in\nmap tasks: 2\n  in, bytes 0 to 2\n  in, bytes 2 to 4\nmap: 'touch ran'\n\
         group: a key of 1 field, 4 partitions\nreduce: sum\noutput: the directory out\nresources: 3 threads, 64 MiB\n"
    );
    shell.fails("mr-run --dry-run -e '$1 +' in", &["^"]);
    shell.fails("mr-run --dry-run -e '$1, $2' --reduce count in", &["-K 2"]);
    shell.fails("mr-run --dry-run absent", &["cannot read absent"]);
    assert_eq!(shell.files(), ["in"]);
}

#[test]
fn a_low_priority_makes_the_programs_nicer() {
    let shell = Shell::with("");
    let niceness = |priority| {
        shell
            .ok(&format!("mr-run --priority {priority} --map-exec nice in"))
            .to_string()
            .trim()
            .parse::<i32>()
            .unwrap()
    };
    let usual = niceness("NORMAL");
    assert_eq!(
        [niceness("very_high"), niceness("LOW"), niceness("VERY_LOW")],
        [0, 10, 19].map(|steps| (usual + steps).min(19))
    );
}
