//! Lines in the forms in which real servers and loggers write them. Fields are shown with bars.

use crate::shell::{Shell, piped};

#[track_caller]
fn check(flags: &str, cases: &[(&str, &str)]) {
    for (line, fields) in cases {
        let printed =
            piped(format!("{line}\n"), &format!("mr-map {flags} 2> /dev/null | tr '\\t' '|'"));
        assert_eq!(printed, format!("{fields}\n"), "{line}");
    }
}

fn hit(start: &str, request: &str, end: &str) -> String {
    format!("{start} [02/Jan/2027:05:10:00 +0000] \"{request}\" 200 9{end}")
}

#[test]
fn the_clients_address_stands_alone() {
    for (start, fields) in [
        ("192.0.2.1:4001 - -", "192.0.2.1|-"),
        ("192.0.2.1, 10.0.0.7, 10.0.0.8 - ann", "192.0.2.1|ann"),
        ("192.0.2.1:99,10.0.0.7 - -", "192.0.2.1|-"),
        ("192.0.2.1, 10.0.0.7 10.0.0.8 - -", "192.0.2.1|-"),
        ("- 10.0.0.8 - -", "10.0.0.8|-"),
        ("2001:db8::1:443 - -", "2001:db8::1:443|-"),
        ("[2001:db8::1]:443 - -", "2001:db8::1|-"),
        ("example.com:443 2001:db8::1 - -", "2001:db8::1|-"),
        ("example.com client.example - -", "client.example|-"),
        ("192.0.2.1 example.com -", "192.0.2.1|-"),
        ("unix: - -", "unix:|-"),
        ("logs/a.log:192.0.2.1 - -", "192.0.2.1|-"),
        ("a.log:12:2001:db8::1 - -", "2001:db8::1|-"),
        ("a.log:2001:db8::1 - -", "2001:db8::1|-"),
        ("192.0.2.1 - bob[1] [x]", "192.0.2.1|bob[1] [x]"),
        ("192.0.2.1 - \"\"", "192.0.2.1|\"\""),
    ] {
        check("--access-log -e '$ip, $user'", &[(&hit(start, "GET /", ""), fields)]);
    }
    for start in ["Jan  2 05:10:00 h nginx: 192.0.2.1 - -", "<script> - -", "192.0.2.1 - - 0.003"] {
        Shell::with(hit(start, "GET /", ""))
            .fails("mr-map --access-log -e '$ip, $user' in", &["in:1:"]);
    }
}

#[test]
fn requests_and_headers_are_never_shifted() {
    let flags = "--access-log -e '$method, $path, $referer, $agent'";
    for (request, end, fields) in [
        (" GET   /a?b  HTTP/1.1 ", " 0.003", "GET|/a||"),
        ("OPTIONS / RTSP/1.0", r#" "-" "x" "192.0.2.9" 0.1"#, "OPTIONS|/|-|x"),
        ("GET /a", r#" 412 0.003 "http://r/" "x y""#, "GET|/a|http://r/|x y"),
        ("GET /a", r#" "-" 0.003 "x""#, "GET|/a|-|x"),
    ] {
        check(flags, &[(&hit("192.0.2.1 - -", request, end), fields)]);
    }
    for end in [r#" "curl/8""#, r#" 1 "192.0.2.9" "-" "x""#, r#" "-" "a "b" c""#, r#" ua="x""#] {
        let shell = Shell::with(hit("192.0.2.1 - -", "GET /", end));
        shell.fails(&format!("mr-map {flags} in"), &["the referer and the agent"]);
        assert_eq!(shell.ok("mr-map --access-log -e '$status' in"), "200\t1\n");
    }
}

#[test]
fn syslog_of_busybox_macos_and_journalctl() {
    for (rest, fields) in [
        ("router authpriv.info dropbear[7]: hi", "router|dropbear|7|hi"),
        ("router kern.warn kernel: [ 1.5] usb: x", "router|kernel||[ 1.5] usb: x"),
        ("<auth.info> bsd sshd[7]: hi", "bsd|sshd|7|hi"),
        ("mail.info mail.err smtpd: hi", "mail.info|smtpd||hi"),
        ("mac Some Helper (GPU)[7]: hi", "mac|Some Helper (GPU)|7|hi"),
        ("mac kernel[0] <Notice>: hi", "mac|kernel|0|hi"),
        ("mac launchd[1] (a.b[9]): hi", "mac|launchd|1|(a.b[9]): hi"),
        ("--- last message repeated 1 time ---", "|||--- last message repeated 1 time ---"),
        ("h docker/nginx:latest[3]: a: b", "h|docker/nginx:latest|3|a: b"),
        ("h http://example.com/ is down", "h|||http://example.com/ is down"),
        ("h [ 1.5] x", "h|||[ 1.5] x"),
        ("h [1.5] x", "h|||[1.5] x"),
        ("h -- MARK --", "h|||-- MARK --"),
    ] {
        let line = format!("Jan  2 05:10:00 {rest}");
        check("--syslog -e '$host, $app, $pid, $message'", &[(&line, fields)]);
    }
    for (start, fields) in [
        ("Jan 02 05:10:00.250000 h", "1798866600.25|h"),
        ("2027-01-02T06:10:00+0100 h", "1798866600|h"),
        ("Sat 2027-01-02 05:10:00 UTC h", "1798866600|h"),
        ("1798866600.250000 h", "1798866600.25|h"),
        ("2027-01-02 06:10:00.250000+0100  h", "1798866600.25|h"),
        ("Sat Jan  2 05:10:00 2021 daemon.info", "1609564200|"),
        ("Jan  2 2021 05:10:00 h", "1609564200|h"),
    ] {
        let lines = format!("-- Boot 0a1b --\n{start} app[1]: x\n-- cursor: s=1");
        let flags = "--syslog --year 2027 -w '$app == \"app\"' -e 'epoch($time), $host'";
        check(flags, &[(&lines, fields)]);
    }
}

#[test]
fn a_repeated_message_is_so_many_records() {
    let line = |message: &str| format!("Jan  2 05:10:00 h a[7]: {message}\n");
    let repeated = |count: &str| line(&format!("message repeated {count} times: [ x [y]]"));
    let shell = Shell::with([line("x [y]"), repeated("2"), line("z"), repeated("9000")].concat());
    let run = "mr-run --syslog -e '$message, $pid' --stats-json stats.json in";
    for flags in ["--reduce count,sum", "--reduce count,sum --cache c", "| mr-reduce count,sum"] {
        assert_eq!(shell.ok(&format!("{run} {flags}")), "x [y]\t9003\t63021\nz\t1\t7\n");
        assert_eq!(shell.counter("Used lines"), 4);
        assert_eq!(shell.counter("Map output records"), 9004);
    }
    let list =
        "mr-run --syslog -w '$pid' -e '1, len($message)' -e '1, 0' --reduce list in | cut -c -21";
    assert_eq!(shell.ok(list), "1\t5,0,5,0,5,0,1,0,5,0\n");
    for count in ["1000001", "99999999999999999999999"] {
        Shell::with(repeated(count)).fails(run, &["in:1:", "limit of 1000000"]);
    }
    let rfc_5424 = "<13>1 - h a 7 - -  x\n<13>1 - h a 7 - -  message repeated 2 times: [ x]\n";
    assert_eq!(piped(rfc_5424, "mr-run --syslog -e '$message' --reduce count"), " x\t3\n");
}

#[test]
fn logfmt_of_logrus_slog_and_zerolog() {
    check(
        "--logfmt -e '$time, $level, $msg, $v'",
        &[
            ("\x1b[33mWARN\x1b[0m[0002] disk full    \x1b[33mv\x1b[0m=7", "|WARN|disk full|7"),
            ("INFO[2027-01-02T05:10:00Z] started   ", "2027-01-02T05:10:00Z|INFO|started|"),
            (
                "2027/01/02 05:10:00 ERROR it's 1 = 2 \"a b\"=c v='tis",
                "2027/01/02 05:10:00|ERROR|it's 1 = 2|'tis",
            ),
            (
                "\x1b[90m5:10AM\x1b[0m WRN a.go:1\x1b[36m >\x1b[0m hi \x1b[36mv=\x1b[0m{\"a\":\"b c\"}",
                "5:10AM|WRN|hi|{\"a\":\"b c\"}",
            ),
            ("INFO first level=debug", "|debug|first|"),
            ("msg='it's \\'so\\'' v='' level='a", "|'a|it's 'so'|"),
            ("level='a msg='b c'", "|'a|b c|"),
            ("say \"v=1 x\"\tlevel=a", "|a||"),
            (
                r#"msg="\x41\101\u00e9\U0001F600\ud83d\ude00\a" v="C:\dir\new""#,
                "||AAé😀😀\x07|C:\\dir\\new",
            ),
        ],
    );
    check("--logfmt -e '${\"a b\"}'", &[("x=1 \"a b\"=c", "c|1")]);
    for line in ["a=\"x\",b=\"y\"", "{\"a\":\"b=c\"}"] {
        Shell::with(line).fails("mr-map --logfmt -e '$b' in", &["in:1:"]);
    }
}

#[test]
fn json_has_the_last_of_a_repeated_key_and_only_utf_8() {
    check(
        "--json -e '$a.x, $a.y[1], $a.z.w'",
        &[
            (r#"{"a":{"x":1,"y":[1,2]},"a":{"y":[3]}}"#, "||"),
            (r#"{"a":{"x":1},"a":null}"#, "||"),
            (r#"{"a":{"z":{"w":1},"x":2,"z":3,"x":4}}"#, "4||"),
            (r#"{"a":{"x":"\udc00a\ud83d\ud83d\ude00\ud83d"}}"#, "\u{fffd}a\u{fffd}😀\u{fffd}||"),
        ],
    );
}

#[test]
fn words_have_letters_beyond_ascii() {
    let text = "café—naïve Жук_1 ٣\u{a0}x “q”\nplain one\n";
    for (regex, matches) in [
        (r"\w+", "café|naïve|Жук_1|٣|x|q|plain|one"),
        (r"\w{4,255}", "café|naïve|Жук_1|plain"),
        (r"\b(caf|ve|one)\b", "one"),
        (r"[^\w\s]", "—|\u{a0}|“|”"),
        (r"[\w—]{7,}", "café—naïve"),
        (r"f\W|[\dЖ]", "Ж|1"),
        (r"(?-u:\w){3}", "caf|pla|one"),
        (r"(?u)\d", "1|٣"),
    ] {
        let script = format!("mr-map -r '{regex}' | cut -f 1 | paste -s -d '|'");
        assert_eq!(piped(text, &script), format!("{matches}\n"), "{regex}");
    }
    check(
        r#"-e 'replace($0, /\W+/, "-"), extract($0, /\w+/), $0 ~ /\bcaf\b/'"#,
        &[("café, né", "café-né|café|0")],
    );
    Shell::new().fails(r"mr-map -r '(\w{1,255} ){9}'", &["too large", "[[:word:]]"]);
}

#[test]
fn an_alternative_that_cannot_match_does_not_hide_the_others() {
    check("-r '(a)|[b&&c]'", &[("x a", "a|1")]);
    check(r#"-e 'replace($0, /[b&&c]|a/, "-"), extract($0, /[b&&c]|x/)'"#, &[("x a", "x -|x")]);
}
