use crate::shell::{Shell, compress, piped};

#[test]
fn never_fuses_two_files_lines() {
    let shell = Shell::with("a\n\nb");
    shell.write("more.gz", compress("gz", b"c\r\nd"));
    assert_eq!(shell.ok("echo e | mr-split in more.gz - in"), "a\n\nb\nc\nd\ne\na\n\nb\n");
}

#[test]
fn offsets_are_within_each_file() {
    let shell = Shell::with("\u{feff}ab\r\n\r\nc\n");
    shell.write("more.gz", compress("gz", b"xy\nz\n"));
    for blocks in ["", "--block-size 2"] {
        assert_eq!(
            shell.ok(&format!("mr-split --offsets {blocks} in more.gz")),
            "0\tab\n7\t\n9\tc\n0\txy\n3\tz\n"
        );
    }
}

#[test]
fn a_carriage_return_that_is_data_survives_any_number_of_stages() {
    assert_eq!(piped("a\rb\nc\r\r\n", "mr-split | mr-sort | mr-map | mr-map --tsv"), "a␍b\nc␍\n");
}

#[test]
fn passes_a_line_on_while_its_input_stays_open() {
    let shell = Shell::new();
    let mut running = shell.start("mr-split | mr-map --words");
    running.send("a\nunfinished");
    assert_eq!(running.first_line(), "a\t1\n");
}

fn parts(shell: &Shell, flags: &str) -> Vec<String> {
    shell.ok(&format!("rm -rf out; ulimit -n 16; {flags} --output-dir out; test -f out/_SUCCESS"));
    let names = shell.files().into_iter().filter(|name| name.starts_with("out/part-"));
    names.map(|name| shell.read(&name).to_string()).collect()
}

#[test]
fn chunks_hold_whole_lines_in_order() {
    let shell = Shell::with("a\r\nbb\nlong line\nc\nd");
    for split in ["mr-split in", "gzip < in | mr-split --block-size 2"] {
        assert_eq!(
            parts(&shell, &format!("{split} --lines 2")),
            ["a\nbb\n", "long line\nc\n", "d\n"]
        );
        assert_eq!(parts(&shell, &format!("{split} --lines 5")).len(), 1);
        assert_eq!(
            parts(&shell, &format!("{split} --bytes 5")),
            ["a\nbb\n", "long line\n", "c\nd\n"]
        );
        assert_eq!(
            parts(&shell, &format!("{split} -n 4")),
            ["a\nbb\n", "long line\n", "", "c\nd\n"]
        );
        assert_eq!(
            parts(&shell, &format!("{split} -n 40 -S 1")).concat(),
            "a\nbb\nlong line\nc\nd\n"
        );
        assert_eq!(
            parts(&shell, &format!("{split} --lines 3 -H")),
            ["a\nbb\nlong line\nc\n", "a\nd\n"]
        );
    }
    assert_eq!(parts(&shell, "mr-split -n 2 /dev/null"), ["", ""]);
    shell.fails("mr-split --lines 2 in", &["--output-dir"]);
}

#[test]
fn partitions_are_hadoops() {
    let keys: [(&[u8], usize); 8] = [
        (b"", 1),
        (b"a", 8),
        (b"hello", 3),
        (b"mapreduce", 5),
        ("é".as_bytes(), 1),
        ("日本語".as_bytes(), 5),
        ("😀".as_bytes(), 6),
        (b"\xff", 0),
    ];
    let lines = |round: usize, part: Option<usize>| -> Vec<u8> {
        let keys = keys.iter().filter(|(_, own)| part.is_none_or(|part| part == *own));
        keys.flat_map(|(key, _)| [key, format!("\t{round}\n").as_bytes()].concat()).collect()
    };
    let rounds = |part| (0..50).flat_map(|round| lines(round, part)).collect::<Vec<u8>>();
    let shell = Shell::with(rounds(None));
    assert_eq!(parts(&shell, "mr-split -n 10 --by-key -S 1K --block-size 30 in").len(), 10);
    for part in 0..10 {
        assert_eq!(shell.read(&format!("out/part-0000{part}")), rounds(Some(part)));
    }
}

#[test]
fn ranges_cover_every_line_once() {
    let shell = Shell::with("k\tv\r\n\r\naa\t1\r\nb\t22\r\nc\t3");
    shell.write("odd\tname.gz", compress("gz", b"k\tv\nz\t9\n"));
    assert_eq!(shell.ok("mr-split --ranges 6 in"), "in\t0\t7\nin\t7\t6\nin\t13\t6\nin\t19\t3\n");
    let map = "mr-map -H -e '$v, offset()'";
    let whole = shell.ok(&format!("{map} in odd*"));
    for size in 1..24 {
        assert_eq!(
            shell.ok(&format!("mr-split --ranges {size} in odd* | {map} --splits --block-size 4")),
            whole
        );
    }
    assert_eq!(shell.ok("printf 'in\\t8\\t6' | mr-run --splits --tsv --reduce sum"), "b\t22\n");
}

#[test]
fn a_range_that_cannot_be_read_is_an_error() {
    let shell = Shell::with("a,b\n1,2\nx,3\n");
    shell.fails("mr-split --ranges 4 in | mr-map --splits --csv", &["only be read whole"]);
    assert_eq!(shell.ok("mr-split --ranges 1G in | mr-map --splits --csv"), "1\t2\nx\t3\n");
    shell.fails("printf 'in\\t8\\t5' | mr-map --splits", &["in has 12 bytes"]);
    shell.fails("printf 'in\\t8\\t4' | mr-map --splits -d , -e '$1 + 1'", &["in:3:"]);
    shell.fails("mr-map --splits in", &["in:1: expected a file, a start and a length"]);
    shell.fails("cat in | mr-split --ranges 4", &["not a file"]);
}

#[test]
fn standard_input_has_no_ranges_even_if_it_is_a_file() {
    Shell::with("a\n").fails("mr-split --ranges 1K < in", &["standard input is not a file"]);
}
