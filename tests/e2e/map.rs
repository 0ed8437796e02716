use crate::shell::{Shell, piped};

#[test]
fn each_source_has_its_usual_record() {
    assert_eq!(piped(" a  b\tc \n \t\n\n", "mr-map"), " a  b\tc \n");
    assert_eq!(piped("a b\t\tc\n", "mr-map --tsv"), "a b\t\tc\n");
    assert_eq!(piped("a,b\tc,\nd\n", "mr-map -d ,"), "a\tb␉c\t\nd\n");
    assert_eq!(piped("a:::b::c\n", "mr-map -d ::"), "a\t:b\tc\n");
    assert_eq!(piped("a\tb\n", r"mr-map -d '\t' -e '$2'"), "b\t1\n");
    assert_eq!(piped("a\x0bb\u{a0}c\n", "mr-map --words"), "a\t1\nb\u{a0}c\t1\n");
    assert_eq!(piped("x1 y22\nnone\n", r"mr-map -r '\d*'"), "1\t1\n22\t1\n");
    assert_eq!(piped("x1 y22\n", r"mr-map -r '([a-z])\d'"), "x\t1\ny\t1\n");
    assert_eq!(piped("x1 y\n", r"mr-map -r '([a-z])(\d)?'"), "x\t1\ny\t\n");
}

#[test]
fn fields_by_number_name_and_from_the_end() {
    assert_eq!(piped("a b c\nd\n", "mr-map -e '$-1, $2, $-3, $0'"), "c\tb\ta\ta b c\nd\t\t\td\n");
    assert_eq!(
        piped("k=v\n", r#"mr-map -r '(?<key>\w)=(\w)' -e '$2, $key, ${"key"}, $0'"#),
        "v\tk\tk\tk=v\n"
    );
}

#[test]
fn text_cannot_shift_a_column_or_pose_as_a_partial_result() {
    assert_eq!(
        piped("a\tb\rc \x1fd\n", "mr-map --blanks -e '$0, $-1, \"x\\ny\"'"),
        "a␉b␍c ␟d\t␟d\tx␊y\n"
    );
    Shell::with("a\t\x1fd\n").fails("mr-map in", &["in:1:", "would pass for a partial result"]);
    Shell::with("a\n").fails(
        "mr-combine count in | mr-map --words",
        &["standard input:1: this is a partial result"],
    );
}

#[test]
fn filters_all_apply_and_emits_keep_their_order() {
    let script = "mr-map -w '$2 > 1' -w '$1 != \"c\"' -e '$1, $2' -e '\"all\"'";
    assert_eq!(piped("a 1\nb 2\nc 3\nd 4\n", script), "b\t2\nall\t1\nd\t4\nall\t1\n");
}

#[test]
fn counters_see_filtered_lines_and_count_each_once() {
    let shell = Shell::with("x1 x2 y3\ny4\nnothing\n");
    let counters = "--counter g,x '$1 == \"x\"' --counter g,n /n/";
    shell
        .ok(&format!(r#"mr-map -r '(\w)\d' -w '$1 == "y"' {counters} --stats-json stats.json in"#));
    assert_eq!(
        [shell.counter("x"), shell.counter("n"), shell.counter("Filtered lines")],
        [1, 1, 1]
    );
}

#[test]
fn a_long_line_gives_all_its_records_or_none() {
    let long = "12 345 ".repeat(30_000);
    let shell = Shell::with(format!("{long}\n{long}x\n7\n"));
    for source in ["--words", r"-r '\S+'"] {
        let script = format!(
            "mr-run {source} -w '$0 !~ /y/' -e '$1, $1' --reduce sum --bad skip --counter g,n '$1 == 12' --stats-json stats.json in"
        );
        assert_eq!(shell.both(&script).0, "12\t360000\n345\t10350000\n7\t7\n");
        assert_eq!([shell.counter("n"), shell.counter("Bad lines")], [1, 1]);
    }
}

#[test]
fn a_trace_shows_every_line_harmlessly() {
    let shell = Shell::with(b"a\x1b[2J 1\n\nb 0\nc x\n");
    let (_, trace) = shell.both("mr-map -w '$2 > 0' -e '$1' --bad skip --trace in");
    let expected = "input\tin\nmap\t0\ta\\x1b[2J 1 -> (a\\x1b[2J, 1)\nmap\t8\t -> blank\nmap\t9\tb 0 -> filtered\nmap\t13\tc x -> bad\n";
    assert_eq!(trace, format!("{expected}mr-map: skipped 1 bad line\n"));
}

#[test]
fn usage_errors() {
    let shell = Shell::with("a\n");
    shell.fails("mr-map --words --tsv in", &["cannot be used with"]);
    shell.fails("mr-map -d '' in", &["the separator is empty"]);
    shell.fails("mr-map -K 2 in", &["-K needs --combine"]);
    shell.fails("mr-map --counter name /a/ in", &["GROUP,NAME"]);
    shell.fails("mr-map -r 'a(b' in", &["-r: unclosed group\n    a(b\n     ^"]);
    shell.fails("mr-map -r '(a)' -e '$2' in", &["no such group"]);
    shell.fails("mr-map --words -e '$2' in", &["only fields are $1"]);
    shell.fails("mr-map -e '$name' in", &["numbers, not names"]);
}

#[test]
fn records_many_times_the_size_of_their_lines_are_printed_whole() {
    let fields = ["$1"; 20].join(", ");
    let words = Vec::from_iter(
        (0..100).map(|number| "w".repeat(if number == 50 { 20_000 } else { 300 + number })),
    );
    let expected = String::from_iter(words.iter().map(|word| [&**word; 20].join("\t") + "\n"));
    assert!(piped(words.join("\n"), &format!("mr-map -e '{fields}'")) == expected);
}
