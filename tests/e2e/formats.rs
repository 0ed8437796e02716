//! `--format` and `--every`.

use crate::shell::{Shell, piped, wait_until};

const RECORDS: &[u8] = b"\xe6\x97\xa5\xe6\x9c\xac\t10\nab\x1b[2J\t2.5\n\xe9\t-5\nnone\t-\n";

#[test]
fn a_table_lines_up_wide_characters_and_shows_controls_harmlessly() {
    let expected = "\
key        sum  first
ab\\x1b[2J  2.5  2.5
none            -
日本        10  10
\\xe9        -5  -5
";
    for settings in ["", "-S 1"] {
        assert_eq!(
            piped(RECORDS, &format!("mr-reduce sum,first --format table {settings}")),
            expected
        );
    }
}

#[test]
fn bars_are_in_proportion_to_the_first_result() {
    let bars = format!(
        "日本        10  {}\nab\\x1b[2J  2.5  {}\n\\xe9        -5  {}\nnone\n",
        "█".repeat(64),
        "█".repeat(16),
        "░".repeat(32)
    );
    assert_eq!(piped(RECORDS, "mr-reduce sum --top 9 --format bars"), bars);
    Shell::new().fails("mr-reduce set,count --format bars", &["put count first"]);
}

#[test]
fn json_has_exact_numbers_and_keeps_keys_apart() {
    let printed = piped(
        b"1.10\t9007199254740993\t\"q\"\n\xe8\t-\n\xe9\t1\t7\n",
        "mr-reduce sum,set:3 --format json",
    );
    let expected = r#"{"key":"1.10","sum":9007199254740993,"set:3":"\"\"\"q\"\"\""}
{"key":"\\xe8","sum":null,"set:3":null}
{"key":"\\xe9","sum":1,"set:3":"7"}
"#;
    assert_eq!(printed, expected);
    let named = piped("a,b\nx,y\n", "mr-run --csv -H -K 2 --reduce count --format json");
    assert_eq!(named, "{\"a\":\"x\",\"b\":\"y\",\"count\":1}\n");
}

#[test]
fn a_running_result_is_printed_when_the_input_stalls_and_only_if_it_has_changed() {
    let shell = Shell::with("");
    let mut running = shell.start("exec mr-run -e '$1' --reduce count --top 1 --every 20ms > in");
    running.send("a\nb\nb\n");
    wait_until("the first result is there", || shell.read("in") == "b\t2\n");
    running.send("a\na\n");
    wait_until("the second is there", || shell.read("in").ends_with(b"a\t3\n"));
    drop(running.0.stdin.take());
    assert!(running.0.wait().unwrap().success());
    assert_eq!(shell.read("in"), "b\t2\n\na\t3\n\na\t3\n");
}

#[test]
fn json_members_have_names_of_their_own() {
    assert_eq!(
        piped("count\na\n", "mr-reduce -H count --format json"),
        "{\"count\":\"a\",\"count_2\":1}\n"
    );
}
