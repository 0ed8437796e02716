use crate::shell::{Shell, piped, quoted};

/// Checks the value of each expression on one tab-separated line.
#[track_caller]
fn check(line: &str, cases: &[(&str, &str)]) {
    for (expression, value) in cases {
        let printed =
            piped(format!("{line}\n"), &format!("mr-map --tsv -e {}", quoted(expression)));
        assert_eq!(printed, format!("{value}\t1\n"), "{expression}");
    }
}

#[test]
fn arithmetic_is_exact() {
    check(
        "0.1\t+0317\t-\t9007199254740993",
        &[
            ("$1 + 0.2", "0.3"),
            ("1 + 2 * 3 - 4 / 8", "6.5"),
            ("(1 + 2) * -$2", "-951"),
            ("10 - 2 - 3", "5"),
            ("$4 + 1", "9007199254740994"),
            ("$4 * $4 * $4", "730750818665451702490757660178213618792745926657"),
            ("2 / 3", "0.666666666666667"),
            ("1e3 + 1.50e-1", "1000.15"),
            ("$3 + 1", ""),
            ("$9 * 2", ""),
            ("num($2)", "317"),
        ],
    );
}

#[test]
fn comparisons_are_numeric_or_by_bytes() {
    check(
        "9\t10\t9.0\tabc\t-",
        &[
            ("$1 < $2", "1"),
            ("$1 < \"10\"", "0"),
            ("$1 == $3", "0"),
            ("$1 == $3 + 0", "1"),
            ("$3 == 9", "1"),
            ("10 > $1", "1"),
            ("$2 <= $4", "1"),
            ("$4 == 1", "0"),
            ("$4 != 1", "1"),
            ("$5 == 0 || $5 != 0 || $5 < 1 || $5 >= 1 || $5 < $1 || $9 != 1", "0"),
            ("$9 == \"\"", "1"),
            ("$4 ~ /^a.c$/ && $4 !~ \"\\d\" && /10/", "1"),
            ("!($1 > 9) && $1 >= 9", "1"),
        ],
    );
}

#[test]
fn conditions_short_circuit() {
    check(
        "abc\t0",
        &[
            ("$1 ~ /^\\d/ && $1 > 5", "0"),
            ("$2 == 0 || 1 / $2 > 1", "1"),
            ("$2 ? 1 / $2 : $1 ? \"text\" : \"none\"", "text"),
        ],
    );
}

#[test]
fn functions() {
    check(
        " Été 42 \tb\t-\t/users/17/orders/9",
        &[
            ("cols(2,6)", "Été"),
            ("cols(88,92)", ""),
            ("rest(3)", "-␉/users/17/orders/9"),
            ("rest(5)", ""),
            ("lower(trim($1))", "été 42"),
            ("upper($1)", " ÉTÉ 42 "),
            ("len($1)", "10"),
            ("concat($2, \":\", 1 + 1, 'q\\x41')", "b:2qA"),
            ("concat(default($3, \"none\"), default($9, 0), default($2, 1 / 0))", "none0b"),
            ("replace($4, /\\d+/, \":id\")", "/users/:id/orders/:id"),
            ("replace($4, /\\/(?<w>\\w)(\\w*)/, \"$2${w}$$\")", "sersu$71$rderso$9$"),
            ("replace($2, /x*/, \"-\")", "-b-"),
            ("extract($4, /\\d+/)", "17"),
            ("extract($4, /orders.(\\d+)/)", "9"),
            ("extract($4, /none/)", ""),
        ],
    );
    assert_eq!(Shell::with("a\nb\n").ok("mr-map -e 'file(), offset()' in"), "in\t0\nin\t2\n");
}

#[test]
fn bad_values_name_their_line() {
    let shell = Shell::with("1 1\n\n12ms 0\n");
    shell.fails(
        "mr-map -w '$1 > 5' in",
        &["mr-map: in:3: '12ms' is not a number, in the line '12ms 0'", "--bad skip"],
    );
    shell.fails("mr-map -e '1 / $2' in", &["in:3: division by zero"]);
    Shell::with("1e401\n").fails("mr-map -w '$1 == 1' in", &["past the limit of 400 digits"]);
}

#[test]
fn a_syntax_error_has_a_caret() {
    let shell = Shell::with("a\n");
    for (expression, message, column) in [
        ("$1 = 2", "to compare, write ==", 3),
        ("$1 +", "expected a value", 4),
        ("\"日本\" $2", "expected an operator", 7),
        ("($1", "expected ')'", 3),
        ("$1 ~ /a[/", "unclosed character class", 7),
        ("$1, \"open", "never closed", 4),
        ("status", "write $status", 0),
        ("1 + size($1)", "no such function", 4),
        ("cols(5,2)", "not a length", 7),
        ("$1 > 5ms", "not a number", 5),
    ] {
        let caret = format!("\n    {expression}\n    {}^\n", " ".repeat(column));
        shell.fails(&format!("mr-map -e {} in", quoted(expression)), &[message, &caret]);
    }
}

#[test]
fn nesting_has_a_limit_and_length_has_none() {
    let nested = |depth| format!("mr-map -e '{}1{}' in", "(".repeat(depth), ")".repeat(depth));
    let shell = Shell::with("a\n");
    assert_eq!(shell.ok(&nested(128)), "1\t1\n");
    shell.fails(&nested(129), &["nested more than 128 deep"]);
    shell.fails(&format!("mr-map -e '{}1' in", "!".repeat(20_000)), &["nested more than 128 deep"]);
    assert_eq!(shell.ok(&format!("mr-map -e '0{}' in", "+1".repeat(20_000))), "20000\t1\n");
}
