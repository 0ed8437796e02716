use crate::shell::{Shell, piped, quoted};

#[track_caller]
fn check(flags: &str, expression: &str, cases: &[(&str, &str)]) {
    for (stamp, value) in cases {
        let printed = piped(
            format!("{stamp}\tend\n"),
            &format!("TZ=Asia/Tokyo mr-map --tsv {flags} -e {}", quoted(expression)),
        );
        assert_eq!(printed, format!("{value}\t1\n"), "{expression} of {stamp}");
    }
}

const INSTANT: &str = "2027-01-02T05:10:00Z";

#[test]
fn the_usual_forms_are_read() {
    let stamps = [
        INSTANT,
        "2027-01-02T06:10:00.999+01:00",
        "2027-01-02 05:10:00,123",
        "2027-01-02 05:10",
        "2027/01/02 05:10:00",
        "2027-01-01 21:10:00 -0800",
        "2027-01-02 05:10:00 +0000 UTC",
        "2027-01-02 05:10:00 UTC",
        "20270102T051000Z",
        "20270102051000",
        "202701020510",
        "[02/Jan/2027:06:40:00 +0130]",
        "[02/Jan/2027:05:10:00",
        "Jan  2 05:10:00",
        " 1798866600 ",
        "1798866600.5",
        "1798866600123",
        "1798866600123456",
        "1798866600123456789",
    ];
    check("--year 2027", "time($1)", &stamps.map(|stamp| (stamp, INSTANT)));
    check(
        "",
        "time($1)",
        &[
            ("2027-01-02", "2027-01-02T00:00:00Z"),
            ("-1.5", "1969-12-31T23:59:58Z"),
            ("-", ""),
            ("", ""),
        ],
    );
}

#[test]
fn a_format_reads_any_other_and_nothing_is_guessed() {
    check("--tz +01:00", "time($1, \"%d.%m.%Y %H:%M\")", &[("02.01.2027 06:10", INSTANT)]);
    check("", "time($1, \"%Y-%m\")", &[("2027-03", "2027-03-01T00:00:00Z")]);
    check("--year 2027", "time($1, \"%m/%d %T %z\")", &[("01/02 06:10:00 +0100", INSTANT)]);
    for stamp in [
        "01/02/2027",
        "2027-02-30T00:00:00Z",
        "2027-01-02 05:10:00 PST",
        "Jan  2 05:10:00 2019",
        "yesterday",
        "1e300",
        "-99999999999",
    ] {
        Shell::with(stamp).fails("mr-map -e 'time($0)' in", &["in:1:", "is not a time"]);
    }
    Shell::new().fails("mr-map --tz Mars/Olympus", &["Europe/Berlin"]);
    Shell::new().fails("mr-map -e 'bucket($1, \"5x\")'", &["expected a width"]);
}

#[test]
fn epochs_keep_their_fraction() {
    check(
        "",
        "epoch($1)",
        &[(INSTANT, "1798866600"), ("2027-01-02T05:10:00.25Z", "1798866600.25")],
    );
    check("", "epoch($1) - epoch(\"2027-01-02\")", &[(INSTANT, "18600")]);
}

#[test]
fn buckets_follow_the_zones_clock() {
    for (width, start) in [
        ("30s", "2027-01-02T05:14:30Z"),
        ("5m", INSTANT),
        ("6h", "2027-01-02T00:00:00Z"),
        ("1w", "2026-12-28T00:00:00Z"),
        ("3mo", "2027-01-01T00:00:00Z"),
    ] {
        check("", &format!("bucket($1, \"{width}\")"), &[("2027-01-02T05:14:59Z", start)]);
    }
    check("", "bucket($1, \"3mo\")", &[("2027-06-30T23:59:59Z", "2027-04-01T00:00:00Z")]);
    // Havana's clocks go back from 01:00 to midnight. The day began at the first of the two.
    check(
        "--tz America/Havana",
        "bucket($1, \"1d\")",
        &[("2026-11-01T17:00:00Z", "2026-11-01T04:00:00Z")],
    );
    check("--tz Asia/Kolkata", "bucket($1, \"1h\")", &[(INSTANT, "2027-01-02T04:30:00Z")]);
    // Berlin's clocks go back at 01:00 UTC on this day, which so has 25 hours and 02:30 twice.
    let day = "2026-10-24T22:00:00Z";
    let berlin = "--tz Europe/Berlin";
    check(
        berlin,
        "bucket($1, \"1d\")",
        &[("2026-10-24T22:00:00Z", day), ("2026-10-25T22:59:59Z", day)],
    );
    check(
        berlin,
        "bucket($1, \"6h\")",
        &[("2026-10-25T00:30:00Z", day), ("2026-10-25T04:59:00Z", day)],
    );
    check(
        berlin,
        "bucket($1, \"1h\")",
        &[
            ("2026-10-25T00:30:00Z", "2026-10-25T00:00:00Z"),
            ("2026-10-25T01:30:00Z", "2026-10-25T01:00:00Z"),
        ],
    );
}

#[test]
fn digits_in_the_form_of_a_date_are_that_date_or_an_error() {
    check(
        "",
        "epoch($1)",
        &[
            ("20270102051000123", "1798866600.123"),
            ("20270102051000123456", "1798866600.123456"),
            ("20270102051000123456789", "1798866600.123456789"),
            ("20270102051000.5", "1798866600.5"),
            ("20270102061000+0100", "1798866600"),
            ("2027-01", "1798761600"),
            ("2027.01.02", "1798848000"),
            ("02/Jan/2027:06:10:00.25 +01:00", "1798866600.25"),
            ("86400", "86400"),
            ("2000000000", "2000000000"),
        ],
    );
    let impossible =
        ["20270230", "20271301", "202701022510", "20270102056100", "20270230051000123"];
    let doubtful = ["2027", "202701", "270102", "2027002", "02012027", "20270102.0", "2025010205"];
    let others = ["2027-01-02 05:10:00  PM", "Jan  2 05:10:0012", "02/Jan/2027:05:10:00 +0199"];
    for stamp in [&impossible[..], &doubtful, &others].concat() {
        Shell::with(stamp).fails("mr-map -e 'time($0)' in", &["in:1:", "is not a time"]);
    }
}

#[test]
fn a_zone_means_what_people_mean() {
    for (zone, time) in [
        ("UTC+2", "03:00"),
        ("gmt-5", "10:00"),
        ("'UTC +5:30'", "23:30"),
        ("+0100", "04:00"),
        ("+1", "04:00"),
        ("Z", "05:00"),
        ("Etc/GMT+2", "07:00"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "04:00"),
    ] {
        let script = format!("mr-map --tz {zone} -e 'time($0)' | cut -c 12-16");
        assert_eq!(piped("2027-01-02 05:00:00", &script), format!("{time}\n"), "{zone}");
    }
    for zone in ["CET+1", "EST-5", "UTC+", "UTC+26", "Etc/Unknown", "''"] {
        Shell::new().fails(&format!("mr-map --tz {zone}"), &["expected a zone"]);
    }
}

#[test]
fn every_directive_of_a_format_counts() {
    for (format, stamp, expected) in [
        ("%Y %W", "2027 10", "2027-03-07T23:00:00Z"),
        ("%Y %U", "2027 10", "2027-03-06T23:00:00Z"),
        ("%Y %W", "2027 00", "2026-12-31T23:00:00Z"),
        ("%G-W%V", "2026-W53", "2026-12-27T23:00:00Z"),
        ("%C%y %j", "1927 002", "1927-01-01T23:00:00Z"),
        ("%F %I:%M %p", "2027-01-02 12:10 AM", "2027-01-01T23:10:00Z"),
        ("%FT%TZ", INSTANT, INSTANT),
        ("%a, %d %b %Y %T GMT", "Sat, 02 Jan 2027 05:10:00 GMT", INSTANT),
    ] {
        check("--tz +01:00", &format!("time($1, \"{format}\")"), &[(stamp, expected)]);
    }
    check("", "epoch(time($1, \"%s%.f\"))", &[("2027.25", "2027.25")]);
    for (format, stamp) in [
        ("%F %j", "2027-01-02 003"),
        ("%F %V", "2027-01-02 01"),
        ("%Y %m %W", "2027 01 10"),
        ("%s %Y", "1798866600 2026"),
        ("%d.%m.%Y", "02.01.27"),
        ("%F %z %Q", "2027-01-02 +0500 Europe/Berlin"),
    ] {
        Shell::with(stamp).fails(&format!("mr-map -e 'time($0, \"{format}\")' in"), &["in:1:"]);
    }
    for format in ["%Y %V", "%F %I:%M", "%F %Z", "%Y-%M-%d", "%F %d", "%C", "%T", "%F %", "%Y %a"] {
        Shell::new().fails(&format!("mr-map -e 'time($0, \"{format}\")'"), &["-e: ", "^"]);
    }
}

#[test]
fn times_compare_as_instants() {
    let late = "2027-01-02T06:10:00.5+01:00";
    for (condition, value, holds) in [
        ("$1 > \"2027-01-02T05:10:00Z\"", late, "1"),
        ("$1 < \"2027-01-02 06:10:01\"", late, "1"),
        ("\"2027-01\" <= $1", "2026-12-31T23:00:00Z", "1"),
        ("$1 < \"2027-01\"", "2026-12", "1"),
        ("$1 >= \"02/Jan/2027\"", "1798866600123", "1"),
        ("$1 >= \"2027-01-02\"", "-", "0"),
        ("$1 == \"2027-01-02\"", "2027-01-02 00:00", "0"),
        ("$1 < \"1.10\"", "1.9", "0"),
        ("time($1) == \"2027-01-02 06:10:00.5\"", late, "1"),
        ("time($1) > 1798866600", late, "1"),
        ("time($1) != \"\"", "", "0"),
        ("bucket($1, \"1d\") == \"2027-01-02\"", late, "1"),
        ("time(\"2027-01-02\") != $1", "never", "1"),
        ("time(\"2027-01-02\") == $1", "20270102", "1"),
        ("default(time($1), time(\"2027-01\")) == \"2027-01-01\"", "", "1"),
        ("$1 < trim(\"2027-01-02T05:30:00Z\")", late, "1"),
    ] {
        check("--tz Europe/Berlin", condition, &[(value, holds)]);
    }
    let syslog = "mr-map --syslog --year 2027 -w '$time > \"2027-01-02 05:10\"' -e '$time, $app'";
    let lines = "Jan  2 05:10:00.000 h a: x\nJan  2 05:10:00.001 h b: x\n";
    assert_eq!(piped(lines, syslog), format!("{INSTANT}\tb\n"));
    assert_eq!(piped("{\"time\":9.5}", "mr-map --json -w '$time < 10' -e '$time'"), "9.5\t1\n");

    let shell = Shell::with("900ms 2s\n");
    shell.fails("mr-map -w '$1 > \"2027-01-02\"' in", &["in:1: '900ms' is not a time"]);
    shell.fails("mr-map -w '$1 < $2' in", &["in:1:", "would be ordered as texts"]);
    for condition in [
        "time($1) > \"yesterday\"",
        "time($1) == \"05:10\"",
        "time($1) > 2027-01-02",
        "time($1) > 5",
        "$1 > \"2027-02-30\"",
        "$1 > \"01/02/2027\"",
        "$1 > \"1s\"",
        "\"5 MB\" <= $1",
        "$1 < \"1h30m\"",
    ] {
        shell.fails(&format!("mr-map -w '{condition}' in"), &["-w: ", "^"]);
    }
    assert_eq!(shell.ok("mr-map -w '$2 == \"2s\"' in"), "900ms 2s\n");
}
