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
