//! The sources that know a format.

use itertools::Itertools;

use crate::shell::{Shell, piped};

#[test]
fn csv_follows_rfc_4180() {
    let input = "name,note,n\r\n\"a,b\",\"say \"\"hi\"\"\",1\r\n5\" disk,\"two\r\nlines\tand a tab\",\r\n,,\r\n\"\",\"\"\r\nshort\r\n";
    assert_eq!(
        piped(input, "mr-map --csv"),
        "a,b\tsay \"hi\"\t1\n5\" disk\ttwo␊lines␉and a tab\t\nshort\n"
    );
    assert_eq!(
        piped(input, "mr-map --csv -H -e '$N, $1, $-1'"),
        "N\tname\tn\n1\ta,b\t1\n\t5\" disk\t\n\tshort\tshort\n"
    );
    assert_eq!(piped("1;\"a;b\"\n", "mr-map --csv --no-header -d ';'"), "1\ta;b\n");
}

#[test]
fn csv_records_with_newlines_survive_any_cut() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pieces = ["a", "b c", ",", "\"", "\n", "\n\n", "\"\n\"", "x,y,z\n"];
        let mut field = |_| (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).join("");
        let records = (0..80).map(|index| [index.to_string(), field(0), field(1)]).collect_vec();
        let quote = |field: &String| match field.contains([',', '"', '\n']) || seed % 2 == 0 {
            true => format!("\"{}\"", field.replace('"', "\"\"")),
            false => field.clone(),
        };
        let saved = format!(
            "\"x\",y,z\n{}",
            records.iter().map(|record| record.iter().map(quote).join(",")).join("\n")
        );
        let shell = Shell::with(if seed % 3 == 0 {
            format!("\u{feff}{}", saved.replace('\n', "\r\n"))
        } else {
            saved
        });
        let expected = records
            .iter()
            .map(|[x, y, z]| format!("{z}\t{x}\t{y}").replace('\n', "␊") + "\n")
            .join("");
        let map = format!(
            "mr-map --csv -e '$z, $x, $y' -j 3 --block-size {}",
            [1, 7, 64, 500][seed as usize % 4]
        );
        assert_eq!(shell.ok(&format!("{map} in")), expected, "seed {seed}");
        assert_eq!(shell.ok(&format!("mr-split in | {map}")), expected, "seed {seed}");
    }
}

#[test]
fn broken_csv_is_bad_at_its_own_line() {
    let shell = Shell::with("a,b\n\"two\nlines\",1\n1,5,2\nx,\"open\ngood,3\ny,\"z\"\nok,2\n");
    shell.fails("mr-map --csv in", &["in:4: it has 3 fields and the header has 2"]);
    assert_eq!(
        shell.both("mr-map --csv --bad-file bad in").0,
        "two␊lines\t1\ngood\t3\ny\tz\nok\t2\n"
    );
    assert_eq!(shell.read("bad"), "1,5,2\nx,\"open\n");
    let shell = Shell::with(format!("a,b\ny,0\nx,\"never closed\n{}", "y,1\n".repeat(5000)));
    shell.fails("mr-map --csv in", &["in:3: a quote is not closed"]);
    shell.fails(
        "mr-map --csv --max-line 50 --block-size 16 in",
        &["in:3:", "a quote in this record is not closed"],
    );
    assert_eq!(
        shell.both("mr-run --csv --reduce sum --max-bad 1 --block-size 16 in").0,
        "y\t5000\n"
    );
}

#[test]
fn json_values_are_taken_as_written() {
    let line = r#" {"id": 12345678901234567890, "x": 1.10, "req": {"path": "/a\tb\u00e9\ud83d\ude00", "ok": false},
        "tags": ["p", {"k": null}], "http.status": 200, "odd name": {"a": [1, 2]}, "\u0061": 7} "#.replace('\n', "");
    let fields = r#"$id, $x, $req.path, $req.ok, $tags[0], $tags[1].k, $http.status, ${"odd name"}, ${"odd name"}.a[1], $a"#;
    let expected = "12345678901234567890\t1.10\t/a␉bé😀\tfalse\tp\t\t200\t{\"a\": [1, 2]}\t2\t7\n";
    assert_eq!(piped(&line, &format!("mr-map --json -e '{fields}'")), expected);
    assert_eq!(
        piped(&line, "mr-run --json -w '!$req.ok' -e '$id' --reduce count"),
        "12345678901234567890\t1\n"
    );
}

#[test]
fn what_is_not_a_json_object_is_bad() {
    let deep = |depth| {
        format!(
            "{{\"a\":1,\"s\":\"{}\",\"b\":{}{}}}",
            "[".repeat(300),
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(piped(deep(127), "mr-map --json -e '$a'"), "1\t1\n");
    for (line, cause) in [
        ("{\"a\": 1", "not one whole JSON object"),
        ("{\"a\": 1, \"b\": tru}", "not one whole JSON object"),
        ("{\"a\": 1} {\"a\": 2}", "trailing characters"),
        ("[{\"a\": 1}]", "jq -c"),
        ("Traceback", "not a JSON object"),
        (&deep(128), "nested more than 128"),
    ] {
        Shell::with(format!("{{\"a\": 0}}\n \n{line}\n"))
            .fails("mr-map --json -e '$a' in", &["in:3:", cause]);
    }
}

#[test]
fn a_name_that_never_occurs_earns_a_warning() {
    let shell = Shell::with("{\"level\": \"info\", \"none\": null}\n{\"rare\": 1}\n");
    let (_, said) = shell.both("mr-map --json -e '$level, $none, $rare, $levle' in");
    assert_eq!(said, "mr-map: warning: no line has a field called 'levle'\n");
    shell.fails("mr-map --json in", &["say which fields to emit"]);
    shell.fails("mr-map --access-log -e '$url' in", &["the fields are $ip, $user"]);
}

#[test]
fn logfmt() {
    let line = r#"msg  a=1 msg="say \"hi\" b=3\n" b= c=x=y debug http.path=C:\temp d="C:\q""#;
    let printed = piped(line, "mr-map --logfmt -e '$a, $msg, $b, $c, $debug, $http.path, $d'");
    assert_eq!(printed, "1\tsay \"hi\" b=3␊\t\tx=y\ttrue\tC:\\temp\tC:\\q\n");
    Shell::with("a=1\njust words\n")
        .fails("mr-map --logfmt -e '$a' in", &["in:2: it has no key=value pair"]);
    Shell::with("a=\"open\n").fails("mr-map --logfmt -e '$a' in", &["never closed"]);
}

#[test]
fn access_logs() {
    let all = "mr-map --access-log -e '$ip, $user, $time, $method, $path, $query, $status, $bytes, $referer, $agent'";
    for (line, fields) in [
        (
            r#"::1 - al b [02/Jan/2027:00:30:00 +0130] "GET /a b?x=1?y HTTP/1.1" 200 5 "http://r/" "A \"q\" \\" 0.03"#,
            r#"::1|al b|2027-01-01T23:00:00Z|GET|/a b|x=1?y|200|5|http://r/|A \"q\" \\"#,
        ),
        (
            r#"h id - [02/Jan/2027:00:30:00 -0800] "HEAD /" 304 -"#,
            "h|-|2027-01-02T08:30:00Z|HEAD|/||304|-||",
        ),
        (
            r#"site:443 1.2.3.4 - - [02/Jan/2027:00:00:00 +0000] "-" 408 0 "-" "-""#,
            "1.2.3.4|-|2027-01-02T00:00:00Z||||408|0|-|-",
        ),
        (
            r#"h - - [02/Jan/2027:00:00:00 +0000] "\x16\x03 \x01" 400 9 "" """#,
            "h|-|2027-01-02T00:00:00Z||||400|9||",
        ),
    ] {
        assert_eq!(piped(line, all), fields.replace('|', "\t") + "\n");
    }
    for line in [
        "plain text",
        "h - - [02/Jan/2027:00:00:00 +0000] \"GET / HT",
        "h - - [x] \"GET /\" OK 1",
        "h - - [x] \"GET /\" 200 1 \"cut",
    ] {
        Shell::with(line).fails(
            "mr-map --access-log -e '$ip' in",
            &["in:1: this is not in the common or combined log format"],
        );
    }
}

#[test]
fn syslog() {
    for (line, fields) in [
        (
            "Mar  2 05:10:00 web1 sshd[81]: Failed: twice",
            "2020-03-02T04:10:00Z|web1|sshd|81|Failed: twice",
        ),
        ("<13>Jul 12 05:10:00 web1 kernel: [0.1] up", "2020-07-12T03:10:00Z|web1|kernel||[0.1] up"),
        ("Jul 12 05:10:00 su[4]: local", "2020-07-12T03:10:00Z||su|4|local"),
        (
            "Jul 12 05:10:00 web1 last message repeated 2 times",
            "2020-07-12T03:10:00Z|web1|||last message repeated 2 times",
        ),
        (
            "2027-01-02T05:10:00.123456+02:00 h postfix/smtp[7]: sent",
            "2027-01-02T03:10:00Z|h|postfix/smtp|7|sent",
        ),
        ("2027-01-02T05:10:00+0000 h app:", "2027-01-02T05:10:00Z|h|app||"),
        (
            "<165>1 2027-01-02T05:10:00.003Z h app - ID47 [a@1 k=\"] \\\"\"][b] \u{feff}text",
            "2027-01-02T05:10:00Z|h|app||text",
        ),
        ("<34>1 - - su 12 - -", "||su|12|"),
    ] {
        let map = "mr-map --syslog --year 2020 --tz Europe/Berlin -e '$time, $host, $app, $pid, $message'";
        assert_eq!(piped(line, map), fields.replace('|', "\t") + "\n", "{line}");
    }
    for line in
        ["  at com.example.Main", "May the force be", "<34>1 2027-01-02T05:10:00Z h a - - [open"]
    {
        Shell::with(line).fails("mr-map --syslog -e '$app' in", &["not a syslog line"]);
    }
}
