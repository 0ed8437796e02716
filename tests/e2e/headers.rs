//! `-H`, and files as people really save them.

use crate::shell::{Shell, compress, piped};

fn two_files() -> Shell {
    let shell = Shell::with("Host\tBytes\tms\nb\t10\t1\na\t20\t2\n");
    shell.write("swapped", "host\tMS\tbytes\na\t3\t30\n");
    shell
}

#[test]
fn each_command_writes_one_header() {
    let shell = two_files();
    for (command, expected) in [
        ("mr-split -H", "Host|Bytes|ms\nb|10|1\na|20|2\nb|10|1\na|20|2\n"),
        ("mr-sort -H -u", "Host|Bytes|ms\na|20|2\nb|10|1\n"),
        ("mr-map -H --tsv -w '$ms > 1' -e '$1, $bytes * 2'", "Host|$bytes * 2\na|40\na|40\n"),
        ("mr-map -H -w '$ms > 1' -e '$host'", "host|count\na|1\na|1\n"),
        ("mr-reduce -H count,sum:ms", "Host|count|sum:ms\na|2|4\nb|2|2\n"),
        ("mr-run -H --tsv --reduce max:BYTES", "Host|max:BYTES\na|20\nb|10\n"),
    ] {
        for way in [format!("{command} in in"), format!("cat in in | {command} --block-size 5")] {
            assert_eq!(
                shell.ok(&format!("{way} --stats-json stats.json")),
                expected.replace('|', "\t"),
                "{way}"
            );
            assert_eq!([shell.counter("Lines read"), shell.counter("Header lines")], [6, 2]);
        }
    }
    let stages = "mr-split -H in | mr-map -H --tsv | mr-combine -H mean:ms | mr-sort -H | mr-reduce -H mean:ms --sorted";
    assert_eq!(shell.ok(stages), "Host\tmean:ms\na\t2\nb\t1\n");
}

#[test]
fn names_resolve_in_each_file() {
    let shell = two_files();
    assert_eq!(
        shell.ok("mr-reduce -H sum:bytes,sum:ms in swapped"),
        "Host\tsum:bytes\tsum:ms\na\t50\t5\nb\t10\t1\n"
    );
    assert_eq!(
        shell.ok("mr-run -H -e '$host, $ms' --reduce sum in swapped"),
        "host\tsum\na\t5\nb\t1\n"
    );
    shell.ok(
        "mkdir state; for file in in swapped; do mr-combine -H mean:ms $file -o state/$file; done",
    );
    assert_eq!(shell.ok("mr-reduce -H mean:ms state"), "Host\tmean:ms\na\t2.5\nb\t1\n");
}

#[test]
fn columns_taken_by_position_must_not_move() {
    let shell = two_files();
    for command in [
        "mr-reduce -H sum",
        "mr-sort -H",
        "mr-split -H",
        "mr-map -H --tsv",
        "mr-map -H",
        "mr-run -H --reduce sum:bytes",
    ] {
        shell.fails(
            &format!("{command} in swapped"),
            &["swapped: 'Bytes' is column 3 here, and column 2 in the first file"],
        );
    }
}

#[test]
fn a_file_with_other_columns_or_no_header_is_refused() {
    let shell = two_files();
    shell.write("bare", "a\t5\t1\n");
    shell.fails(
        "mr-reduce -H sum in bare",
        &["bare: column 1 is 'a' here, and 'Host' in the first file"],
    );
    assert_eq!(piped("k\t2026\t2027\na\t1\t5\n", "mr-reduce -H sum:2027"), "k\tsum:2027\na\t5\n");
}

#[test]
fn a_name_must_be_there_and_unambiguous() {
    let shell = Shell::with("id\tID\tn\n1\t2\t3\n");
    assert_eq!(shell.ok("mr-map -H -e '$ID, $id' in"), "ID\tid\n2\t1\n");
    shell.fails("mr-map -H -e '$Id' in", &["could be any of the columns [1, 2]"]);
    shell.fails(
        "mr-reduce -H sum:size in",
        &["no column is called 'size' in the header 'id\\tID\\tn'"],
    );
    shell.fails("mr-reduce sum:n in", &["add -H"]);
    Shell::with("id;n\n1;2\n").fails("mr-reduce -H sum:n in", &["separated by ';'"]);
}

#[test]
fn a_value_may_equal_a_header_of_one_column() {
    assert_eq!(piped("word\nword\nword\n", "mr-reduce -H count"), "word\tcount\nword\t2\n");
    assert_eq!(piped("a,b\n1,2\na,b\n3,4\n", "mr-split -H"), "a,b\n1,2\n3,4\n");
}

#[test]
fn without_records_there_is_only_the_header() {
    assert_eq!(piped("k\tv\n", "mr-reduce -H sum:v"), "k\tsum:v\n");
    assert_eq!(piped("", "mr-sort -H"), "");
    Shell::new().fails("mr-split absent | mr-reduce -H sum:v", &["incomplete"]);
}

#[test]
fn a_format_that_names_its_fields_loses_no_line_to_the_header() {
    assert_eq!(piped("{\"a\": 1}\n", "mr-map --json -H -e '$a'"), "a\tcount\n1\t1\n");
}

const SUMS: &str = "mr-run --csv -e '$city, $amount' --reduce count,sum in";

#[test]
fn a_spreadsheet_gives_the_clean_result_however_it_is_saved() {
    let clean = "city,amount\nKöln,1.5\nBonn,2\nKöln,10\n";
    let utf_16: Vec<u8> = format!("\u{feff}{}", clean.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        clean.into(),
        clean.replace('\n', "\r\n").into(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}").into(),
        compress("gz", &utf_16),
        utf_16,
        "\n,\ncity,amount\n\nKöln,1.5\n,\n  \nBonn,2\nKöln,10\n,\n".into(),
        "city,amount\nKöln,  1.50\nBonn,+002 \nKöln,1e1\n".into(),
        " City ,\"AMOUNT\",\nKöln,\"1.5\",\nBonn,2,\nKöln,10,,\n".into(),
        "amount,city\n1.5,Köln\n2,Bonn\namount,city\n10,Köln\n".into(),
    ] {
        assert_eq!(Shell::with(saved).ok(SUMS), "Bonn\t1\t2\nKöln\t2\t11.5\n");
    }
    assert_eq!(
        Shell::with(b"city,amount\nK\xf6ln,1.5\nK\xf6ln,10\n").ok(SUMS),
        &b"K\xf6ln\t2\t11.5\n"[..]
    );
}

#[test]
fn what_is_ambiguous_is_named_and_the_remedy_works() {
    let shell = Shell::with("city;amount\nKöln;1,5\nKöln;10\n");
    shell.fails(SUMS, &["in:2:", "'1,5'", "decimal comma"]);
    assert_eq!(
        shell.ok("mr-run --csv -d ';' -e '$city, replace($amount, /,/, \".\")' --reduce sum in"),
        "Köln\t11.5\n"
    );
    for title in ["Sales 2027", "Sales 2027,", "Sales, by city", "Sales; final"] {
        let shell = Shell::with(format!("{title}\n\ncity,amount\nBonn,2\n"));
        shell.fails(SUMS, &["Sales", "--skip 1"]);
        assert_eq!(shell.ok(&format!("{SUMS} --skip 1")), "Bonn\t1\t2\n");
    }
    Shell::with("Sales\t\ncity\tamount\nBonn\t2\n")
        .fails("mr-reduce -H count in", &["in:1:", "title"]);
}

#[test]
fn a_header_that_comes_again_in_another_order_is_no_record() {
    for (later, flags) in [("n\thost", "-H"), ("Host\tn", "-H"), ("n\thost", "--csv -d '\\t'")] {
        let shell = Shell::with(format!("host\tn\na\t1\nsoth\tn\n{later}\n2\ta\n"));
        shell
            .fails(&format!("mr-run {flags} --reduce count in"), &["in:4: the header comes again"]);
    }
}

#[test]
fn a_header_may_be_longer_than_the_sample_of_a_large_file() {
    let name = "n".repeat(20_000);
    let shell = Shell::with(format!("k\t{name}\tv\n{}", "a\t0\t1\n".repeat(100_000)));
    assert_eq!(shell.ok("mr-reduce -H sum:v in"), "k\tsum:v\na\t100000\n");
}

#[test]
fn a_number_is_a_position_up_to_the_last_column_and_a_name_beyond_it() {
    assert_eq!(
        piped("k\t3\t4\na\t10\t200\n", "mr-reduce -H sum:3,sum:4 | tail -n 1"),
        "a\t200\t200\n"
    );
}

#[test]
fn a_header_is_not_among_the_mappers_input_records() {
    let shell = Shell::with("k\tv\na\t1\nb\t2\n");
    for job in ["mr-map --tsv", "mr-map --exec cat", "mr-run --tsv --reduce sum --cache cache"] {
        shell.ok(&format!("{job} -H --stats-json stats.json in"));
        assert_eq!(shell.counter("Map input records"), 2, "{job}");
    }
}
