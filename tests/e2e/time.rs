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
    check("--tz Asia/Kolkata", "bucket($1, \"1h\")", &[(INSTANT, "2027-01-02T04:30:00Z")]);
    // Berlin's clocks go back at 01:00 UTC on this day, which so has 25 hours and 02:30 twice.
    let (day, berlin) = ("2026-10-24T22:00:00Z", "--tz Europe/Berlin");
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
