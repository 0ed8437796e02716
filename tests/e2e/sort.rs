use itertools::Itertools;

use crate::shell::{Shell, piped};

#[test]
fn is_stable_and_by_bytes() {
    assert_eq!(
        piped(b"b\t2\n\xe9\na\t9\nB\n\nb\t1\na\n", "mr-sort"),
        &b"\nB\na\t9\na\nb\t2\nb\t1\n\xe9\n"[..]
    );
}

#[test]
fn a_short_line_shares_its_key_with_its_padded_twin() {
    assert_eq!(
        piped("k\t\t1\nk\nk\x01\tz\nk\t\t0\n", "mr-sort -K 2"),
        "k\x01\tz\nk\t\t1\nk\nk\t\t0\n"
    );
}

#[test]
fn a_large_input_sorts_alike_in_memory_and_on_disk() {
    let mut rng = fastrand::Rng::with_seed(1);
    let key = |rng: &mut fastrand::Rng| match rng.u8(..4) {
        0 => "hot".to_owned(),
        1 => format!("https://example.com/a/long/shared/prefix/{}", rng.u16(..3000)),
        _ => rng.u32(..).to_string(),
    };
    let lines = (0..200_000).map(|index| (key(&mut rng), index)).collect_vec();
    let text = |lines: &[(String, i32)]| {
        lines.iter().map(|(key, index)| format!("{key}\t{index}\n")).join("")
    };
    let shell = Shell::with(text(&lines));
    let expected = text(&lines.into_iter().sorted().collect_vec());
    assert!(shell.ok("mr-sort in") == expected);
    assert!(
        shell.ok("ulimit -n 16; mr-sort -S 100K --stats-json stats.json in -o out; cat out")
            == expected
    );
    assert!(shell.counter("Spilled Records") >= 400_000);
}

#[test]
fn an_unusable_spill_directory_is_named() {
    let shell = Shell::with("line\n".repeat(10_000));
    shell.fails("mr-sort -S 1K -T absent in", &["cannot spill to absent", "-T"]);
    assert_eq!(shell.ok("mr-sort -T absent in").len(), 50_000);
}

fn random_field(rng: &mut fastrand::Rng) -> String {
    let pieces = [
        "0", "1", "9", "10", "007", "-", ".", ".5", "e2", "e-1", "K", "k", "M", "G", "a", "A", "b",
        "z", " ", "~", "_", "é", ".tar", ".gz", "inf", "0x1f", "\0", "beta",
    ];
    let field: String = (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
    // GNU's releases disagree on whether a hidden file's whole name can be its extension.
    if field.trim_start().starts_with('.')
        && field.contains(|c: char| c.is_ascii_alphabetic() || c == '~')
    {
        format!("x{field}")
    } else {
        field
    }
}

fn random_flags(rng: &mut fastrand::Rng) -> String {
    let letters = |rng: &mut fastrand::Rng| {
        let order = ["", "", "n", "g", "h", "V"][rng.usize(..6)];
        ["r", "f", "b"].into_iter().filter(|_| rng.u8(..4) == 0).chain([order]).collect::<String>()
    };
    let global = letters(rng);
    let mut flags = if global.is_empty() { Vec::new() } else { vec![format!("-{global}")] };
    for _ in 0..rng.usize(1..4) {
        let own = if rng.bool() { letters(rng) } else { String::new() };
        let field = rng.usize(1..5);
        let is_version = global.contains('V') || own.contains('V');
        let byte = |rng: &mut fastrand::Rng, least| {
            if !is_version && rng.u8(..4) == 0 {
                format!(".{}", rng.usize(least..5))
            } else {
                String::new()
            }
        };
        let start = format!("{field}{}", byte(rng, 1));
        let end = format!(",{}{}", rng.usize(field.max(2) - 1..field + 2), byte(rng, 0));
        flags.push(format!("-k {start}{}{own}", if rng.u8(..4) == 0 { "" } else { &end }));
    }
    flags.extend((rng.u8(..4) == 0).then(|| "-u".to_owned()));
    flags.join(" ")
}

#[test]
fn orders_as_gnu_sort_does() {
    let version = Shell::new().both("sort --version || true").0;
    if !version.starts_with(b"sort (GNU") {
        return crate::shell::say_skipped(
            "orders_as_gnu_sort_does: the sort on the path is not GNU's",
        );
    }
    for seed in 0..crate::shell::seeds(400) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut line = |_| (0..rng.usize(..5)).map(|_| random_field(&mut rng)).join("\t") + "\n";
        let lines = (0..120).map(&mut line).join("");
        let flags = random_flags(&mut rng);
        let separator = ["\t", "\t", ":"][rng.usize(..3)];
        let shell = Shell::with(lines.replace('\t', separator));
        let expected =
            shell.ok(&format!("LC_ALL=C sort -s -t '{separator}' {flags} in | tee sorted"));
        let sort = format!(
            "mr-sort -t '{separator}' {flags} {}",
            ["", "-S 4K --block-size 50 -j 3"][rng.usize(..2)]
        );
        assert_eq!(shell.ok(&format!("{sort} in")), expected, "seed {seed}: {sort}");
        assert_eq!(
            shell.ok(&format!("{sort} --top 7 in")),
            shell.ok("head -n 7 sorted"),
            "seed {seed}: {sort}"
        );
        shell.ok(&format!("{sort} -c sorted"));
    }
}

#[test]
fn flags_without_keys_apply_to_the_first_field() {
    assert_eq!(
        piped("9\tb\n+0317\n  10\n9\ta\n-2\n", "mr-sort -n"),
        "-2\n9\tb\n9\ta\n  10\n+0317\n"
    );
    assert_eq!(piped("a\t1\nb\na\t2\n", "mr-sort -r"), "b\na\t1\na\t2\n");
    assert_eq!(piped("1G\n+2K\n900\n", "mr-sort -h"), "900\n+2K\n1G\n");
}

#[test]
fn unique_compares_whole_lines_unless_it_has_a_key() {
    let input = "a\t2\na\t1\na\t2\n";
    assert_eq!(piped(input, "mr-sort -u"), "a\t1\na\t2\n");
    assert_eq!(piped(input, "mr-sort -u -K 1"), "a\t2\n");
}

#[test]
fn check_says_no_with_status_1() {
    let shell = Shell::with("a\nb\nb\nd\nc\na\n");
    for block_size in 1..13 {
        let check = format!("mr-sort -c --block-size {block_size} in");
        shell.assert(&check).code(1).stdout("").stderr("mr-sort: in:5: disorder: 'c'\n");
        shell.assert(&format!("{check} -u")).code(1).stderr("mr-sort: in:3: disorder: 'b'\n");
    }
}

#[test]
fn merge_takes_many_sorted_files_and_no_other() {
    let shell = Shell::new();
    (0..100).for_each(|file| {
        shell.write(&format!("runs/{file:03}"), format!("{}\t{file}\n100\t{file}\n", file % 7))
    });
    assert_eq!(shell.ok("ulimit -n 16; mr-sort -m -n runs"), shell.ok("cat runs/* | mr-sort -n"));
    shell.fails("mr-sort -m runs", &["runs/002:2: disorder", "-m"]);
}

#[test]
fn a_merge_is_the_stable_sort_of_its_inputs() {
    for seed in 0..crate::shell::seeds(100) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let shell = Shell::new();
        let order = ["", "-n", "-r", "-k 2,2 -k 1,1n"][rng.usize(..4)];
        let variety = 1 << rng.u8(..12);
        let files = (0..rng.usize(1..6)).map(|file| format!("in{file}")).collect_vec();
        for file in &files {
            let count = rng.usize(..3) * rng.usize(..300);
            let line =
                |index| format!("{}\t{}\t{file}-{index}\n", rng.usize(..variety), rng.u8(..2));
            shell.write(file, (0..count).map(line).join(""));
            shell.ok(&format!("mr-sort {order} {file} -o {file}"));
        }
        let unique = if rng.bool() {
            ""
        } else if order.contains('k') {
            "-u"
        } else {
            "-u -K 1"
        };
        let settings = format!("-j {} --block-size {}", rng.usize(1..4), rng.usize(1..400));
        let all = files.join(" ");
        let later = files[1..].join(" ");
        let merge =
            format!("cat in0 | mr-sort -m -S 1G -T absent {order} {unique} {settings} - {later}");
        let sorted = shell.ok(&format!("mr-sort {order} {unique} {all}"));
        assert_eq!(shell.ok(&merge), sorted, "seed {seed}: {merge}");
    }
}

#[test]
fn a_merge_streams_and_counts_and_names_a_disorder() {
    let shell = Shell::with("k\tv\nb\t1\nd\t1\n");
    let mut running = shell.start("mr-sort -m -H - in | mr-map -w '$1 == \"b\"'");
    running.send("k\tv\na\t2\nc\t2\n");
    assert_eq!(running.first_line(), "b\t1\n");
    assert_eq!(
        shell.ok("mr-sort -m -H in in --stats-json stats.json"),
        "k\tv\nb\t1\nb\t1\nd\t1\nd\t1\n"
    );
    assert_eq!((shell.counter("Lines read"), shell.counter("Used lines")), (6, 4));
    shell.fails("echo a | mr-sort -m - in -o out", &["in:2: disorder", "-m"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn a_wrong_key_is_explained() {
    let shell = Shell::new();
    shell.fails("mr-sort -k 0", &["counting from 1"]);
    shell.fails("mr-sort -k 1M", &["'M' is not one of"]);
    shell.fails("mr-sort -k 1n,1g", &["only one of"]);
    shell.fails("mr-sort -t ab", &["single byte"]);
}
