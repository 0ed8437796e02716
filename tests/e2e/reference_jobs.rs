//! The five jobs in `examples/`, as scripts and through `mr-run`.

use crate::shell::{Shell, project};

const DATA: &str = "\"$PROJECT\"/examples/data";

fn example(shell: &Shell, call: &str) -> (bstr::BString, String) {
    shell.both(&format!("\"$PROJECT\"/examples/{call}"))
}

#[test]
fn word_count_with_a_trace() {
    let shell = Shell::new();
    let fused = shell.both(&format!("mr-run --words --reduce sum --trace {DATA}/letters.txt"));
    for (counts, trace) in [example(&shell, "wordcount.sh"), fused] {
        assert_eq!(counts, "a\t4\nb\t3\nc\t4\nd\t4\ng\t1\nh\t1\nr\t1\ns\t2\n");
        let offsets =
            trace.lines().filter_map(|line| line.strip_prefix("map\t")?.split('\t').next());
        assert_eq!(offsets.collect::<Vec<_>>(), ["0", "8", "16", "24", "32"]);
        assert!(trace.contains("map\t24\tc a r s -> (c, 1) (a, 1) (r, 1) (s, 1)\n"), "{trace}");
        assert!(trace.contains("reduce\ta\t1 1 1 1 -> 4\n"), "{trace}");
    }
}

#[test]
fn word_count_with_a_combiner_per_file() {
    let shell = Shell::new();
    let combined = |file| shell.ok(&format!("mr-map --words {DATA}/{file} | mr-combine sum"));
    assert_eq!(combined("greetings-1.txt"), "bye\t1\nhello\t1\nworld\t2\n");
    assert_eq!(combined("greetings-2.txt"), "bye\t1\nhadoop\t2\nhello\t1\n");
    example(&shell, "wordcount-combined.sh piped");
    shell.ok(&format!("mr-run --words --reduce sum --output-dir fused {DATA}/greetings-*"));
    for directory in ["piped", "fused"] {
        assert_eq!(shell.ok(&format!("LC_ALL=C ls -A {directory}")), "_SUCCESS\npart-00000\n");
        assert_eq!(
            shell.read(&format!("{directory}/part-00000")),
            "bye\t2\nhadoop\t2\nhello\t2\nworld\t2\n"
        );
    }
}

#[test]
fn game_scores() {
    let shell = Shell::new();
    for (game, expected) in [
        ("DouDiZhu", "1871653\t-480\n1900412\t360\n2004017\t0\ntotal\t4\n"),
        ("MaJiang", "1871653\t48\ntotal\t1\n"),
        ("XiangQi", ""),
    ] {
        assert_eq!(example(&shell, &format!("game-scores.sh {game}")).0, expected);
        let regex = format!(r"play\sgame\s{game}.*uid=(\d+),score=(-?\d+),money=(-?\d+)");
        let fused = format!(
            "mr-run -r '{regex}' -e '$1, $2' -e '\"total\", 1' --reduce sum {DATA}/game.log"
        );
        assert_eq!(shell.ok(&fused), expected);
    }
    assert_eq!(example(&shell, "game-scores.sh 'Dou.*('").0, "");
}

const MAX_TEMPERATURE: &str = "mr-run -w 'cols(88,92) != 9999 && cols(93,93) ~ /[01459]/' \
    -e 'cols(16,19), cols(88,92)' --reduce max --stats-json stats.json";

#[test]
fn highest_temperature() {
    let shell = Shell::new();
    let expected = "1949\t111\n1950\t22\n1951\t-41\n";
    assert_eq!(example(&shell, "max-temperature.sh").0, expected);
    assert_eq!(shell.ok(&format!("{MAX_TEMPERATURE} {DATA}/weather.txt")), expected);
    assert_eq!(shell.counter("Filtered lines"), 2);
}

#[test]
#[ignore = "needs NOAA's records for 1902, named by NCDC_1902"]
fn highest_temperature_of_1902_with_hadoops_counts() {
    let records = project().join(std::env::var("NCDC_1902").expect("NCDC_1902 names the file"));
    let (shell, records) = (Shell::new(), crate::shell::quoted(records.to_str().unwrap()));
    assert_eq!(example(&shell, &format!("max-temperature.sh {records}")).0, "1902\t244\n");
    assert_eq!(shell.ok(&format!("{MAX_TEMPERATURE} {records}")), "1902\t244\n");
    for (name, count) in [
        ("Map input records", 6565),
        ("Map output records", 6565),
        ("Reduce input records", 6565),
        ("Reduce input groups", 1),
        ("Reduce output records", 1),
        ("Bytes Written", 9),
    ] {
        assert_eq!(shell.counter(name), count, "{name}");
    }
}

#[test]
fn counters() {
    let shell = Shell::with("hello hello\nbye\n\nsay hello\n");
    let fused =
        "mr-run --words --counter 'Sensitive words,hello' '$0 ~ /hello/' --reduce sum --stats in";
    for (counts, stats) in [example(&shell, "counters.sh in"), shell.both(fused)] {
        assert_eq!(counts, "bye\t1\nhello\t3\nsay\t1\n");
        assert!(stats.contains("\tSensitive words\n\t\thello=2\n"), "{stats}");
        assert!(stats.contains("\t\tMap output records=5\n"), "{stats}");
        assert!(!stats.contains("Combine"), "{stats}");
    }
}
