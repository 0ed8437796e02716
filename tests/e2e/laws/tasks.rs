//! Splits, programs that change nothing, retries and the cache leave a result as the model has it.

use itertools::Itertools;

use super::cases::for_each_seed;
use super::model::{self, text};
use crate::cache::compare;

#[test]
fn a_reducer_program_gets_the_sorted_records() {
    for_each_seed(60, |case| {
        let key_fields = case.rng.usize(..3);
        let mut lines = case.lines(key_fields, 0);
        case.shell.write("in", text(&lines));
        lines.retain(|line| !line.is_empty());
        let before = case.pick(&[
            "--map-exec cat",
            "--map-exec cat --combine-exec cat",
            "--map-exec cat --retries 1",
        ]);
        let maps = case.rng.usize(1..5);
        let reducers = case.rng.usize(1..5);
        // Under the smallest budgets, each record would have a combiner of its own.
        let settings = if before.contains("combine") { "-S 1M".into() } else { case.settings() };

        let job = format!(
            "mr-run {before} --reduce-exec cat -K {key_fields} --maps {maps} -R {reducers} {settings} --stats-json stats.json in"
        );
        assert_eq!(case.shell.ok(&job), text(&model::sort(&lines, key_fields)), "{job}");
        let key = |line: &Vec<u8>| {
            line.split(|&byte| byte == b'\t')
                .pad_using(key_fields, |_| &[])
                .take(key_fields)
                .map(Vec::from)
                .collect_vec()
        };
        assert_eq!(
            case.shell.counter("Reduce input groups"),
            lines.iter().map(key).unique().count() as u64,
            "{job}"
        );
    });
}

#[test]
fn ops_after_a_program_in_parts_and_from_a_cache() {
    for_each_seed(60, |case| {
        let key_fields = case.rng.usize(..3);
        let lines = case.lines(key_fields, 0);
        let reduce = case.reduce(key_fields, 2);
        case.shell.write("in", text(&lines));
        let expected = text(&reduce.rows(&lines));
        let size = case.pick(&["2K", "9K", "1M"]);
        let job = format!("--reduce {} --split-size {size} {} in", reduce.flags(), case.settings());
        assert_eq!(case.shell.ok(&format!("mr-run --map-exec cat {job}")), expected, "{job}");
        let parts = format!(
            "mr-run --map-exec cat {job} -R 3 --output-dir out; mr-sort -m -K {key_fields} out"
        );
        assert_eq!(case.shell.ok(&parts), expected, "{job}");
        compare(&case.shell, &job);
        assert_eq!(compare(&case.shell, &job).1, 0, "{job}");
    });
}
