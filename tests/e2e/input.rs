//! What all commands share in reading.

use crate::shell::{CODECS, Shell, compress, piped};

#[test]
fn a_directory_is_read_in_name_order_without_hidden_files_or_own_outputs() {
    let shell = Shell::new();
    for name in ["b", "a/2", "a/1", ".hidden", "_temporary/x", "out", "bad"] {
        shell.write(&format!("logs/{name}"), name);
    }
    shell.ok(
        "ln -s nowhere logs/.#lock; mr-split logs -o logs/out --bad-file logs/bad > logs/stdout",
    );
    assert_eq!(shell.read("logs/out"), "a/1\na/2\nb\n");
    assert_eq!(shell.ok("mr-split logs/.hidden logs/_temporary"), ".hidden\n_temporary/x\n");
    shell.fails("ln -s nowhere logs/link; mr-split logs", &["cannot read logs/link"]);
}

#[test]
fn a_damaged_archive_is_an_error() {
    for codec in CODECS {
        let whole = compress(codec, "some line\n".repeat(50).as_bytes());
        for damaged in
            [whole[..whole.len() - 1].to_vec(), [&whole[..], b"trailing text\n"].concat()]
        {
            Shell::with(damaged).fails(
                "mr-reduce count --bad skip in",
                &["cannot read in", "truncated or corrupt"],
            );
        }
    }
}

#[test]
fn an_archive_that_follows_text_is_an_error() {
    for codec in CODECS {
        let shell = Shell::with([b"a\nb\n", &compress(codec, b"c\n")[..]].concat());
        shell.fails("cat in | mr-map --bad skip", &["standard input:3:", "data follows text"]);
    }
    Shell::with([b"no newline", &compress("gz", b"c\n")[..]].concat())
        .fails("mr-split in", &["gzip data follows text"]);
}

#[test]
fn text_that_starts_like_an_archive_is_text() {
    for text in ["BZh9 is a word\n", "(\n", "P*M\n", "B\n"] {
        assert_eq!(piped(text, "mr-split"), text);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_by_name() {
    let shell = Shell::with("a\t1\rb\t2\r".repeat(20));
    for options in ["", "--block-size 8", "--max-line 20 --block-size 8"] {
        shell.fails(&format!("mr-reduce count {options} in"), &["in:1:", "CR"]);
        shell.fails(&format!("cat in | mr-reduce count {options}"), &["CR"]);
    }
}

#[test]
fn a_line_may_be_as_long_as_the_limit_and_no_longer() {
    let shell = Shell::with(format!("a\r\n{}\r\nb", "x".repeat(100)));
    for way in ["mr-split in", "mr-split in --block-size 7", "cat in | mr-split --block-size 7"] {
        assert_eq!(shell.ok(&format!("{way} --max-line 100")).len(), 105);
        for limit in [99, 20] {
            shell.fails(
                &format!("{way} --max-line {limit}"),
                &[":2: the line is longer", "--max-line"],
            );
        }
    }
    shell.fails("mr-split /dev/zero --max-line 1M", &["the line is longer"]);
}

#[test]
fn bad_lines_can_be_limited() {
    let shell = Shell::with("a\tx\nb\t1\nc\ty\n");
    assert_eq!(
        shell.both("mr-reduce sum --max-bad 2 in"),
        ("b\t1\n".into(), "mr-reduce: skipped 2 bad lines\n".into())
    );
    shell.fails("mr-reduce sum --bad skip --max-bad 1 in", &["in:3:", "--max-bad 1"]);
    shell.fails("mr-reduce sum --bad fail --bad-file bad in", &["--bad fail"]);
}

#[test]
fn an_error_shows_a_short_harmless_excerpt() {
    let shell = Shell::new();
    shell.write("odd\nname", [b"k\t\x1b]0;\xff".as_slice(), &b"z".repeat(5000)].concat());
    let message = shell.fails("mr-reduce sum odd*", &["odd\\nname:1:", "'\\x1b]0;\\xffzzz"]);
    assert!(message.len() < 400 && !message.contains('\x1b'), "{message}");
}

#[test]
fn fail_empty_wants_a_record() {
    let shell = Shell::with("\n\n");
    shell.fails("mr-reduce count --fail-empty -o out in", &["no record"]);
    shell.fails("false | mr-sort --fail-empty", &["no record"]);
    assert_eq!(shell.files(), ["in"]);
    assert_eq!(shell.ok("echo a | mr-map -w /b/ --fail-empty"), "");
}

#[test]
fn standard_input_is_read_from_where_it_stands() {
    let shell = Shell::with("header\na\nb\n");
    assert_eq!(
        shell.ok("{ read -r line; mr-split --offsets --block-size 2; cat; } < in"),
        "0\ta\n2\tb\n"
    );
}

#[test]
fn an_input_that_standard_output_appends_to_is_refused() {
    let shell = Shell::with("a\n");
    shell.fails("mr-map in >> in", &["in is also the output"]);
    assert_eq!(shell.read("in"), "a\n");
}

#[test]
fn many_files_need_few_descriptors() {
    let shell = Shell::new();
    (0..300).for_each(|index| shell.write(&format!("logs/{index}"), compress("gz", b"k\t1\n")));
    assert_eq!(
        shell.ok("ulimit -n 16; mr-reduce median,count -j 64 -S 1K -o out logs; cat out"),
        "k\t1\t300\n"
    );
}

#[test]
fn a_line_of_just_the_limit_is_read_wherever_its_block_ends() {
    // The reader looks 4, 16 and then 64 bytes further for the end of a line.
    for limit in [8, 24, 50, 88] {
        let input = format!("{}\n", "x".repeat(limit)).repeat(3);
        let shell = Shell::with(&input);
        let job = "mr-split --block-size 1 in --max-line";
        assert_eq!(shell.ok(&format!("{job} {limit}")), input);
        shell.fails(&format!("{job} {}", limit - 1), &["in:1:", "longer than the limit"]);
    }
}

#[test]
fn an_empty_input_has_no_bad_lines() {
    assert_eq!(piped("", "mr-reduce count --bad skip"), "");
}
