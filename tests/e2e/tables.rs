//! Tables with tabs, commas or other separators, and how one command reads what another has written.

use itertools::Itertools;

use crate::shell::Shell;

const SUMS: &str = "mr-run --csv -e '$k, $v' --reduce sum";

#[test]
fn each_csv_file_shows_its_own_separator() {
    let shell = Shell::new();
    let files = [
        "k,v\nx,1\n",
        "k;v\r\n;\r\nx;1\r\n",
        "v\tk\n1\tx\n",
        "\u{feff}\"k\"|\"v\"\n\"x\"|1\n",
        "k;price, net;v\nx;\"a;\nb\";1\n",
        "k,a|b|c,v\nx,,1\n",
        "sep=:\nk:v\nx:1\n",
        "\u{feff}\"sep=;\"\r\nk;v;a,b,c,d\r\nx;1;,,,\r\nsep=;\r\nk;v;a,b,c,d\r\n",
    ];
    (0..).zip(files).for_each(|(index, file)| shell.write(&format!("d/{index}"), file));
    for flags in ["", "--block-size 3", "--cache cache", "--cache cache"] {
        assert_eq!(shell.ok(&format!("{SUMS} {flags} d")), "x\t8\n", "{flags}");
    }
    shell.prints(&[
        ("mr-map --csv -H d/0 d/1 d/3 d/6", "k\tv\nx\t1\nx\t1\nx\t1\nx\t1\n"),
        ("mr-map --csv --no-header d/6", "k\tv\nx\t1\n"),
        ("mr-map --csv -d , -e '$1' d/6", "x:1\t1\n"),
        ("printf 'sep=;\\nSales\\nk;v\\nx;1\\n' | mr-map --csv --skip 2", "x\t1\n"),
    ]);
    let doubtful = Shell::with("k;v, net\nx;1,5\n");
    doubtful.fails("mr-map --csv in", &["in:1:", "-d ',' or -d ';'"]);
    assert_eq!(doubtful.ok("mr-map --csv -d ';' in"), "x\t1,5\n");
}

#[test]
fn a_long_quoted_field_is_told_from_a_stray_quote() {
    let rows = "x,1\n".repeat(150_000);
    for (text, expected, bad) in [
        (format!("k,v,w\nx,1,\"{rows}\"\"\"\r\nx,2\n"), 3, 0),
        (format!("k,v\n\"y,1\n{rows}"), 150_000, 1),
        (format!("k,v\nx,1\n\"y,1\n{rows}\"y,1\n{rows}\"x\",1\n"), 300_002, 2),
    ] {
        let shell = Shell::with(text);
        for job in ["@ in", "cat in | @", "gzip -1 < in | @"] {
            let job = job.replace('@', &format!("{SUMS} --bad skip --stats-json stats.json"));
            assert_eq!(shell.both(&job).0, format!("x\t{expected}\n"), "{job}");
            assert_eq!(shell.counter("Bad lines"), bad);
        }
    }
}

#[test]
fn a_stray_quote_is_one_bad_line_however_far_the_next_is() {
    let shell = Shell::with(format!("k,v\n\"y,1\n{}", "x,1\n".repeat(500_000)));
    assert_eq!(shell.both(&format!("{SUMS} --max-line 600K --bad skip in")).0, "x\t500000\n");
    shell.ok("echo '\",1' >> in");
    shell.fails(&format!("{SUMS} --max-line 600K --bad skip in"), &["in:2:", "--max-line"]);
}

#[test]
fn a_table_is_not_cut_at_blanks_unasked() {
    let rows = "GET\t1\n".repeat(50);
    for (odd, fields) in [("HTTP 500\t2", "$2"), ("\t2", "$1"), ("a\t\t2", "$2"), ("a\tb c", "$-1")]
    {
        let shell = Shell::with(format!("\n{rows}{odd}\n"));
        for job in ["mr-map @ in", "cat in | mr-map @", "mr-run --cache c --split-size 50 @ in"] {
            let job = job.replace('@', &format!("--block-size 20 --bad skip -e '{fields}'"));
            shell.fails(&job, &[":52: ", "--tsv or --blanks"]);
        }
    }
    Shell::with("first name\tage\nann\t3\n")
        .fails("mr-map -H -e '$age' in", &["--tsv or --blanks"]);
    let shell = Shell::with("a\t1\tsome text\nb\t2\tmore\n");
    shell.write("log", "a 1\nb c\t2\n");
    shell.prints(&[
        ("mr-map -e '$2' in log | cut -f 1", "1\n2\n1\nc\n"),
        ("mr-map --blanks -e '$3' in | cut -f 1", "some\nmore\n"),
        ("mr-map --tsv -e '$3' in | cut -f 1", "some text\nmore\n"),
    ]);
}

#[test]
fn a_number_after_a_space_is_no_missing_value() {
    let shell = Shell::with("c\t3\nno number\nHTTP 500\t1\na b  -1.5 \n");
    for job in
        ["mr-reduce sum", "mr-combine mean", "mr-run --reduce max", "mr-run --tsv --reduce p9"]
    {
        shell.fails(&format!("{job} in"), &["in:4:", "separated by tabs"]);
    }
    assert_eq!(shell.ok("mr-reduce -K 0 count,distinct:2 in"), "4\t2\n");
}

#[test]
fn a_row_like_the_header_reaches_the_last_stage() {
    let shell = Shell::with("k,v,z\nk,v,1\nV,K,2\na,b,3\n");
    let maps = ["mr-map", "mr-run --cache cache"];
    for (map, between) in maps.iter().cartesian_product(["cat", "mr-sort -H", "mr-split -H"]) {
        let pipe = format!("{map} -H --csv -e '$k, $v' in | {between} | mr-reduce -H -K 2 count");
        assert_eq!(shell.ok(&pipe), "k\tv\tcount\nV\tK\t1\na\tb\t1\nk\tv\t1\n", "{pipe}");
    }
}

#[test]
fn join_says_when_it_is_given_csv() {
    let shell = Shell::new();
    shell.write("left", "id,name\n1,ann\n");
    shell.write("semicolons", "id;city\n1;rome\n");
    shell.write("table", "1\trome, it\n");
    shell.write("people", "Doe, Jo\nRoe, Al\n");
    shell.write("ages", "Doe, Jo\t3\nx\t4\n");
    for arguments in ["left left", "-H left semicolons", "--anti left table", "table semicolons"] {
        shell.fails(&format!("mr-join {arguments}"), &["seems to be CSV", "mr-map --csv"]);
    }
    shell.prints(&[
        ("mr-join --semi ages people", "Doe, Jo\t3\n"),
        ("mr-map --csv left | mr-join - table", "1\tann\trome, it\n"),
    ]);
}
