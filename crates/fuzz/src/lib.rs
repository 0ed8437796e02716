//! What must hold for any input to our parsers. `make fuzz` searches for inputs that break it, from
//! those in `cases/`. One that it finds belongs there too, where `cargo test` replays it.
//! Each case must be accepted, unless its name ends in `.refused`.
//!
//! Most targets take a first line of arguments, and then the input.

mod jobs;

use std::ffi::OsString;

use bigdecimal::BigDecimal;
use bstr::ByteSlice;
use mrtools_cli::{CombineCommand, MapCommand, ReduceCommand, SortCommand};
use mrtools_record::number::{Decimal, ShortDecimal};
use mrtools_record::{Span, Text};

use jobs::{same_in_any_blocks, try_run};

/// Panics if the input shows a fault. Returns whether the input was accepted: of one that is
/// refused, little is checked.
pub type FuzzTarget = fn(&[u8]) -> bool;

/// Each target, after the name of its directory in `cases/`.
pub const TARGETS: [(&str, FuzzTarget); 6] = [
    ("expressions", expressions),
    ("numbers", numbers),
    ("keys", keys),
    ("partials", partials),
    ("formats", formats),
    ("streaming", streaming),
];

fn first_line(data: &[u8]) -> (&[u8], &[u8]) {
    data.split_once_str("\n").unwrap_or((data, b""))
}

/// The choice that the first byte makes, and the rest.
fn choose<'a, T: Copy>(choices: &[T], data: &'a [u8]) -> (T, &'a [u8]) {
    let (first, rest) = data.split_first().unwrap_or((&0, &[]));
    (choices[usize::from(first.wrapping_sub(b'0')) % choices.len()], rest)
}

fn expressions(data: &[u8]) -> bool {
    let sources = ["--tsv", "--words", "--json", "--access-log", "--regex=(?<a>\\w)(\\S*)"];
    let (source, data) = choose(&sources, data);
    let (expression, input) = first_line(data);
    let emit = [b"--emit=", expression].concat();
    same_in_any_blocks::<MapCommand>(&[source.as_bytes(), b"--year=2027", &emit], input).is_some()
}

fn formats(data: &[u8]) -> bool {
    let sources = [
        ["--json", "--emit=$a, $b.c, $d[1], $d[0].e"],
        ["--logfmt", "--emit=$a, $b, $msg"],
        ["--access-log", "--emit=$ip, $user, $time, $method, $path, $query, $bytes, $agent"],
        ["--syslog", "--emit=$time, $host, $app, $pid, $message"],
        ["--csv", "--emit=$1, $2, $-1"],
        ["--csv", "--no-header"],
        ["--tsv", "--emit=time($1), epoch($1), bucket($1, \"1w\"), bucket($1, \"5mo\")"],
    ];
    let ([source, fields], input) = choose(&sources, data);
    let flags = [source, fields, "--year=2027", "--tz=America/Sao_Paulo"].map(str::as_bytes);
    let Some(printed) = same_in_any_blocks::<MapCommand>(&flags, input) else { return false };
    assert!(!printed.contains(&0x1F), "text poses as a partial result");
    if let Some(list) = fields.strip_prefix("--emit=") {
        let tabs = list.matches(", $").count() + list.matches("), ").count();
        assert!(
            printed.lines().all(|line| line.find_iter("\t").count() == tabs),
            "a column shifted"
        );
    }
    true
}

fn numbers(data: &[u8]) -> bool {
    let read = |bytes: &[u8]| {
        let number = Decimal::parse(bytes).ok();
        if let Some(short) = ShortDecimal::parse(&Text::from(bytes), Span::new(0, bytes.len())) {
            assert_eq!(Some(short.into()), number);
        }
        let number = number?;
        assert_eq!(Decimal::parse_result(bytes).as_ref(), Ok(&number));
        // The other parser wants a digit on both sides of a point.
        let text = bytes.to_str_lossy().trim().replace("+.", "0.").replace("-.", "-0.");
        let big = text.parse::<BigDecimal>().unwrap_or_else(|_| exact(&number));
        assert_eq!(exact(&number), big);
        Some((number, big))
    };
    let (one, other) = first_line(data);
    let (Some((a, big_a)), Some((b, big_b))) = (read(one), read(other)) else { return false };
    assert_eq!(a.cmp(&b), big_a.cmp(&big_b));
    assert_eq!(exact(&(&a - &b)), &big_a - &big_b);
    assert_eq!(exact(&(&a * &b)), &big_a * &big_b);
    let [ordered_a, ordered_b] = [&a, &b].map(|number| {
        let mut text = Text::default();
        number.write_ordered(&mut text);
        text.to_vec()
    });
    assert_eq!(ordered_a.cmp(&ordered_b), a.cmp(&b));
    let is_close = |found: BigDecimal| (found - &big_a).abs() * 10_u64.pow(13) <= big_a.abs();
    assert!(a.divided_by(&b).is_none_or(|quotient| is_close(exact(&quotient) * &big_b)));
    assert!(a.root_of_quotient(&b).is_none_or(|root| is_close(exact(&(&root * &root)) * &big_b)));
    true
}

fn exact(number: &Decimal) -> BigDecimal {
    number.to_string().parse().expect("we print plain decimals")
}

fn keys(data: &[u8]) -> bool {
    let (definitions, input) = first_line(data);
    let flags = Vec::from_iter(definitions.split_str(" ").map(|key| [b"--key=", key].concat()));
    let mut flags = Vec::from_iter(flags.iter().map(Vec::as_slice));
    let Some(sorted) = same_in_any_blocks::<SortCommand>(&flags, input) else { return false };
    flags.push(b"--check");
    // The first line may now be one that passes for another encoding.
    if !mrtools_io::is_encoded(&sorted) {
        try_run::<SortCommand>(&flags, &sorted, 4096).expect("what is sorted passes the check");
    }
    true
}

fn partials(data: &[u8]) -> bool {
    let (ops, input) = first_line(data);
    let flags = [b"--", ops];
    let Some(rows) = same_in_any_blocks::<ReduceCommand>(&flags, input) else { return false };
    let Ok(combined) = try_run::<CombineCommand>(&flags, input, 4096) else { return false };
    if mrtools_io::is_encoded(&combined) {
        return false;
    }
    // Plain partial results hold their fields in place, whichever the stored ops were about.
    let Ok(again) = try_run::<ReduceCommand>(&flags, &combined, 4096) else { return false };
    assert_eq!(again.as_bstr(), rows.as_bstr());
    true
}

fn streaming(data: &[u8]) -> bool {
    // Options name files to read, and without a slash none is outside the working directory.
    let text = data.to_str_lossy().replace(['/', '%'], "_");
    let (options, lines) = text.split_once('\n').unwrap_or((&text, ""));
    let arguments = Vec::from_iter(options.split('|').map(OsString::from));
    let input = format!("{lines}\n");
    mrtools_hadoop::streaming::run_without_programs(&arguments, input.as_bytes()).is_ok()
}

#[test]
fn the_cases_pass() {
    for (name, target) in TARGETS {
        let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(name);
        let cases = Vec::from_iter(cases.read_dir().unwrap().map(|case| case.unwrap().path()));
        assert!(!cases.is_empty(), "{name}");
        for case in cases {
            println!("{}", case.display());
            let is_refused = case.extension().is_some_and(|extension| extension == "refused");
            assert_eq!(target(&std::fs::read(&case).unwrap()), !is_refused, "{}", case.display());
        }
    }
}
