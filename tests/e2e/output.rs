//! What all commands share in writing and in ending.

use crate::shell::{CODECS, Shell, compress};
use std::io::Read;

#[test]
fn the_output_may_be_an_input_and_keeps_its_mode() {
    let shell = Shell::with("b\na\n");
    assert_eq!(
        shell.ok("chmod 640 in; mr-sort in -o in; cat in; ls -l in | cut -c 1-10"),
        "a\nb\n-rw-r-----\n"
    );
    assert_eq!(shell.ok("umask 077; mr-sort in -o new; ls -l new | cut -c 1-10"), "-rw-------\n");
    assert_eq!(shell.files(), ["in", "new"]);
}

#[test]
fn links_devices_and_pipes_are_written_through() {
    let shell = Shell::with("a\n");
    assert_eq!(
        shell
            .ok("mkdir d; ln -s ../real d/link; mr-split in -o d/link; test -L d/link && cat real"),
        "a\n"
    );
    assert_eq!(shell.ok("mkfifo fifo; mr-split in -o fifo & cat fifo; wait; test -p fifo"), "a\n");
    assert_eq!(
        shell.ok("{ echo 1; mr-split in -o /dev/stdout; echo 2; } > log; cat log"),
        "1\na\n2\n"
    );
    assert_eq!(shell.ok("mr-split in -o /dev/null; mr-split in -o -"), "a\n");
    shell.fails("mr-split absent -o fifo > /dev/null & mr-sort fifo", &["fifo is incomplete"]);
}

#[test]
fn the_extension_chooses_the_compression() {
    let shell = Shell::with("a\n".repeat(1000));
    for codec in CODECS {
        assert_eq!(
            shell.ok(&format!("mr-split in -o out.{codec}; mr-split out.{codec}")),
            shell.read("in")
        );
        let written = shell.read(&format!("out.{codec}"));
        assert!(written.len() < 200 && written[..2] == compress(codec, b"")[..2]);
    }
    assert_eq!(shell.ok("gzip -dc out.gz"), shell.read("in"));
}

#[test]
fn a_compressed_output_is_one_stream_whatever_the_threads() {
    let shell = Shell::with((0..700_000_u64).map(|n| format!("{}\n", n * n)).collect::<String>());
    for codec in ["gz", "zst", "xz"] {
        shell.ok(&format!(
            "for j in 1 3; do mr-split -S 1G -j $j in -o $j.{codec}; done; cmp 1.{codec} 3.{codec}"
        ));
        // These decoders stop after the first member.
        let written = shell.read(&format!("3.{codec}"));
        let decoder: Box<dyn Read> = match codec {
            "gz" => Box::new(flate2::read::GzDecoder::new(&written[..])),
            "zst" => Box::new(zstd::Decoder::new(&written[..]).unwrap().single_frame()),
            _ => Box::new(liblzma::read::XzDecoder::new(&written[..])),
        };
        assert!(std::io::read_to_string(decoder).unwrap() == shell.read("in"), "{codec}");
        assert_eq!(
            shell.ok(&format!("mr-split /dev/null -o empty.{codec}; mr-split empty.{codec}")),
            ""
        );
    }
    shell.ok("gzip -t 3.gz empty.gz");
}

#[test]
fn a_failed_write_is_named_and_publishes_nothing() {
    let shell = Shell::with("line\n".repeat(10_000));
    shell.write("out", "earlier");
    shell.fails("ulimit -f 1; mr-sort in -o out", &["cannot write out: File too large"]);
    shell.fails("mr-sort in -o absent/out", &["cannot write absent/out"]);
    shell.fails("mr-sort in -o tmp", &["cannot write tmp: Is a directory"]);
    shell.fails(
        "mr-sort in -o out --stats-json out",
        &["-o and --stats-json would write to the same place"],
    );
    shell.fails("mr-map in >&-", &["cannot write standard output: Bad file descriptor"]);
    shell.fails("mr-map -o out <&-", &["cannot read standard input: Bad file descriptor"]);
    shell.fails("mr-map in > /dev/full", &["cannot write standard output: No space left"]);
    shell.fails("mr-map in -o out --stats-json /dev/full", &["cannot write /dev/full"]);
    assert_eq!(
        (shell.read("out"), shell.files()),
        ("earlier".into(), vec!["in".into(), "out".into()])
    );
}

#[test]
fn an_existing_output_directory_is_refused() {
    let shell = Shell::with("a\n");
    shell.write("out/precious", "");
    shell.fails("mr-reduce count --output-dir out/ in", &["cannot write out/: it exists"]);
    assert_eq!(shell.files(), ["in", "out", "out/precious"]);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_by_sigpipe() {
    let shell = Shell::with((0..400_000).map(|key| format!("key {key}\n")).collect::<String>());
    for command in
        ["mr-split", "mr-map", "mr-sort", "mr-combine count", "mr-reduce count", "mr-run"]
    {
        let printed = shell.ok(&format!(
            "{{ {command} --bad-file bad in; echo $? > status; }} | head -c 3; cat status"
        ));
        assert_eq!(printed, "key141\n", "{command}");
        assert_eq!(shell.files(), ["in", "status"]);
    }
}

#[test]
fn the_abort_line_goes_to_pipes_only() {
    let shell = Shell::new();
    shell
        .assert("mr-split absent")
        .code(2)
        .stdout("\x1fabort:mr-split: cannot read absent: No such file or directory\n");
    shell.fails("mr-split absent > out", &["absent"]);
    assert_eq!(shell.read("out"), "");
}

#[test]
fn only_the_result_may_replace_an_input() {
    let shell = Shell::with("a\t1\n");
    shell.fails("mr-reduce sum in --bad-file in", &["in is an input"]);
    shell.fails("mr-reduce sum --stats-json in < in", &["in is an input"]);
    assert_eq!(shell.read("in"), "a\t1\n");
}

#[test]
fn a_directorys_parents_are_made_only_on_success() {
    let shell = Shell::with("a\tx\n");
    shell.fails("mr-reduce sum in --output-dir x/y/z", &["not a number"]);
    assert_eq!(shell.files(), ["in"]);
    assert_eq!(shell.ok("mr-reduce count in --output-dir x/y/z; mr-split x"), "a\t1\n");
}

#[test]
fn a_directorys_only_file_is_not_replaced_by_the_result_of_nothing() {
    let shell = Shell::new();
    shell.write("d/a", "b\na\n");
    shell.fails("mr-sort d -o d/a", &["d has no file to read: d/a is an output"]);
    assert_eq!(shell.read("d/a"), "b\na\n");
}

#[test]
fn the_abort_line_passes_through_cut_and_awk() {
    let shell = Shell::new();
    for filter in ["cut -f 1", "cut -f 2", "awk '{ print $1 }'"] {
        shell.fails(
            &format!("mr-split absent | {filter} | mr-reduce count"),
            &["an earlier stage failed"],
        );
    }
}
