//! A failure anywhere in a pipe is named, and leaves the earlier output and nothing else.

use super::cases::for_each_seed;
use super::model::text;
use crate::shell::{CODECS, compress};

#[test]
fn a_fault_at_any_stage_and_place() {
    for_each_seed(150, |case| {
        let mut lines = case.lines(1, 0);
        let at = case.rng.usize(..=lines.len());
        let mut first = case.pick(&["mr-split in", "mr-sort -K 0 in"]).to_owned();
        let mut map = "--tsv -e '$1, $2 + 0'";
        let mut input = None;
        let cause = match case.rng.u8(..5) {
            0 => {
                // Of two bad lines, the first is named, whichever thread meets it.
                lines.insert(at, b"k\t12ms".to_vec());
                lines.push(b"k\tlater".to_vec());
                format!("standard input:{}: '12ms' is not a number", at + 1)
            }
            1 => {
                lines.insert(at, b"x".repeat(3000));
                first += " --max-line 2000";
                format!("in:{}: the line is longer", at + 1)
            }
            2 => {
                let whole = compress(case.pick(&CODECS), &text(&lines));
                input = Some(whole[..case.rng.usize(10..whole.len())].to_vec());
                "data is truncated or corrupt".to_owned()
            }
            3 => {
                first += " absent";
                "cannot read absent: No such file".to_owned()
            }
            _ => {
                map = case.pick(&["--tsvv", "-e '$1 +'"]);
                "mr-map: ".to_owned()
            }
        };
        case.shell.write("in", input.unwrap_or_else(|| text(&lines).into()));
        case.shell.write("out", "earlier\n");
        let mut pipe = format!("{first} {} | mr-map {map} {}", case.settings(), case.settings());
        for _ in 0..case.rng.usize(..3) {
            let stage =
                case.pick(&["mr-split", "mr-sort", "mr-combine median", "mr-map --tsv", "cat"]);
            pipe += &if stage == "cat" {
                " | cat".into()
            } else {
                format!(" | {stage} --bad skip {}", case.settings())
            };
        }
        let last = case.pick(&[
            "-o out",
            "-o new.gz",
            "--output-dir dir",
            "-o out --bad-file bad --stats-json stats",
        ]);
        pipe += &format!(" | mr-reduce median --bad skip {last} {}", case.settings());
        case.shell.fails(&pipe, &[&cause, "mr-reduce: standard input is incomplete"]);
        assert_eq!(case.shell.read("out"), "earlier\n");
        assert_eq!(case.shell.files(), ["in", "out"], "{pipe}");
    });
}
